"""The many names of one node, and the files that list nodes."""

import shutil

import pytest
from log_samples import column

CRASH = ("2025-03-03T10:00:00Z {0} kernel: Kernel panic - not syncing\n"
         "2025-03-03T10:05:00Z ctl slurmctld[8]: error: Nodes {1} not responding, setting DOWN\n"
         "2025-03-03T12:00:00Z ctl slurmctld[8]: node {1} returned to service\n")
JOB = ("JobID|User|Submit|Start|End|State|NodeList\n"
       "7|ann|2025-03-03T09:00:00|2025-03-03T09:00:00|2025-03-03T10:01:00|FAILED|{}\n")
SHOWN_NODE = """NodeName=n{0} Arch=x86_64 CoresPerSocket=1
   CPUAlloc=0 CPUEfctv=4 CPUTot=4 CPULoad=0.00
   AvailableFeatures=f{0}
   NodeAddr=10.0.0.{0} NodeHostName=cn0{0} Version=22.05.8
   OS=Linux 6.1.0-18-amd64 #1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)
   State=IDLE+DRAIN ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   Partitions=all,p{0}
   AllocTRES=
   Reason=NHC: state=future features=odd [root@2025-03-03T10:00:00]"""
SHOWN_NODES = [SHOWN_NODE.format(number) for number in (1, 2)]


@pytest.fixture
def ingest(rasmine, write, tmp_path):
    def into_store(log, inventory=None, ranks=None):
        nodes = ["--nodes", write(inventory, "nodes")] if inventory else []
        rasmine("ingest", write(log), "--store", tmp_path / "store", *nodes, ranks=ranks)
        return tmp_path / "store"
    return into_store


@pytest.mark.parametrize("host, slurms, inventory, shown, typed", [
    ("gpu01", "GPU01", None, "GPU01", "Gpu01."),
    ("gpu01.", "gpu01", None, "gpu01", "GPU01"),
    ("Gpu01.HPC.example.org.", "gpu01.hpc.example.org", None, "Gpu01", "gpu01"),
    ("GPU01", "GPU01", "node\ngpu01\n", "gpu01", "GPU01"),
    ("cn02.hpc.org", "n2", "NodeName=n[1-4] NodeHostname=CN[01-04]\n", "n2", "cn02"),
    ("cn02", "n2", "NodeName=n[1-4] NodeHostname=cn01.a.org,cn02.a.org,c,d\n", "n2", "cn02.a.org"),
    ("10.0.0.2", "n2", "NodeName=n[1-4] NodeAddr=10.0.0.[1-4]\n", "n2", "10.0.0.2"),
    ("cn02", "n2", "\n\n".join(SHOWN_NODES), "n2", "10.0.0.2"),
])
def test_one_node_under_several_names(rasmine, write, ingest, host, slurms, inventory, shown,
                                      typed):
    store = ingest(CRASH.format(host, slurms), inventory, ranks=2 if host == "gpu01" else None)
    rasmine("jobs", "ingest", write(JOB.format(typed), "jobs"), "--store", store)
    [outage] = rasmine.rows("export", store, "outages")
    assert [outage[key] for key in ("node", "hours", "victims")] == [shown, "2", "1"]
    assert len(rasmine.rows("search", store, "--location", typed)) == 3
    assert "had 1 outage" in rasmine("explain", store, "--node", typed).stdout


@pytest.mark.parametrize("host, slurms, inventory", [
    ("localhost", "n2", "NodeName=n[1-4] NodeHostname=localhost\n"),
    ("localhost", "n2", "NodeName=n1 NodeAddr=localhost\nNodeName=n2 NodeAddr=LOCALHOST\n"),
    ("n1", "n2", "NodeName=n1 NodeHostname=a\nNodeName=n2 NodeHostname=n1\n"),
    ("CN01.a.org", "cn01.b.org", None),
])
def test_names_that_are_not_one_node(rasmine, ingest, host, slurms, inventory):
    store = ingest(CRASH.format(host, slurms), inventory)
    assert column(rasmine.rows("export", store, "outages"), "node") == [host, slurms]


@pytest.mark.parametrize("line_break", ["\n  ", ""])
def test_scontrol_show_node_gives_levels(rasmine, ingest, line_break):
    inventory = "\n".join(node.replace("\n  ", line_break) for node in SHOWN_NODES)
    store = ingest(CRASH.format("cn02", "n2"), inventory)
    for level, place in (("partition", "p2"), ("features", "f2")):
        summary = rasmine.json("outages", store, "--by", level)
        assert summary["nodes"] == 2
        assert [group["name"] for group in summary["groups"] if group["outages"]] == [place]


def test_a_store_of_format_2_joins_the_spellings(rasmine, fixtures, tmp_path):
    """The release of that format made it with `ingest cases/downtime/host-letter-case.log`."""
    shutil.unpack_archive(fixtures / "letter-case-store-2.tar.xz", tmp_path)
    outages = rasmine.rows("export", tmp_path / "store", "outages")
    assert [(row["node"], row["hours"]) for row in outages] == [("GPU01", "2"), ("hmem00", "1")]


@pytest.mark.parametrize("inventory", [
    "n1\nn2\n\nn3 # spare\nn2\n", "n[1,3]\r\nn2", "n1,n[2-3]\n", "n1 n2 n3\n", "Name\nn[1-3]\n"])
def test_a_plain_list_of_nodes(rasmine, ingest, inventory):
    summary = rasmine.json("outages", ingest(CRASH.format("n2", "n2"), inventory))
    assert (summary["nodes"], summary["failed_nodes_outside_inventory"]) == (3, 0)


TOPOLOGIES = """# The default comes second.
- topology: other
  tree: {switches: [{switch: x, nodes: "n[1-5]"}]}
- cluster_default: True
  topology: fabric
  tree:
    switches:
    - switch: top
      children: s[1-2]
    - switch: s1
      nodes: n[1,3]
    - switch: s2
      nodes: [n2, n4]
- topology: racks
  block:
    block_sizes: [2]
    blocks:
      - block: b1
        nodes: n[1-2]
- topology: all
  flat: true
"""


def test_topology_yaml(rasmine, ingest):
    store = ingest(CRASH.format("n2", "n2"), TOPOLOGIES)
    groups = rasmine.json("outages", store, "--by", "switch")["groups"]
    assert {group["name"]: group["nodes"] for group in groups} == {"s1": 2, "s2": 2, "x": 1}
    assert "switch s2, block b1, switch2 top" in rasmine("explain", store, "--node", "n2").stdout


@pytest.mark.parametrize("inventory, cause", [
    ("n1,r1\nn2,r1\n", ":1: there is no column 'node'"),
    ("n1\nn[3-2]\n", ":2: the host list has a range that runs backwards"),
    ("- topology: a\n  tree: [\n", ":3: this is not YAML"),
    ("- topology: a\n  flat: true\n", " lists no nodes"),
    ("NodeName=n[1-3] NodeHostname=a,b\n", ":1: NodeHostname= or NodeAddr= has fewer names"),
])
def test_a_bad_inventory(rasmine, write, tmp_path, inventory, cause):
    path = write(inventory, "nodes")
    assert f"{path}{cause}" in rasmine.error("ingest", write(CRASH.format("a", "a")), "--nodes",
                                             path, "--store", tmp_path / "store")


def test_lanls_switches_and_commands_are_no_nodes(rasmine, ingest):
    lines = ["node-1 node status {} 1 not responding", "node-2 node temperature {} 1 ambient=31",
             "gige6 gige temperature {} 1 warning", "4159 boot_cmd error {} 1 Failed subcommands"]
    store = ingest("".join(f"7 {line.format(1141000000 + 86400 * day)}\n"
                           for day in range(3) for line in lines))
    assert rasmine.json("outages", store)["nodes"] == 2
    assert rasmine.json("nodes", store)["known_nodes"] == 2
    assert len(rasmine.rows("search", store, "--location", "gige6")) == 3


def test_a_model_knows_the_names_of_its_store(rasmine, write, ingest, tmp_path):
    def log(host):
        return "".join(f"2025-03-{day:02}T10:{minute} {host} kernel: {message}\n"
                       for day in range(1, 29)
                       for minute, message in [("00:00Z", "fan slow"), ("20:00Z", "Kernel panic")])
    store = ingest(log("cn02"), "NodeName=GPU[1-2] NodeHostname=cn[01-02]\n")
    model = tmp_path / "model"
    rasmine("train", store, "--model", model, "--predictor", "rules", "--scope", "node")
    warnings = rasmine("predict", "--model", model, write(log("CN02"), "later")).stdout
    assert warnings and all('"GPU2"' in line for line in warnings.splitlines())
