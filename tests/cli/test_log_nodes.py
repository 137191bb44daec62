"""What logs say of nodes: host lists, ends and signals."""

import json
import os

import pytest
from log_samples import LINES, SAVINGS, column, history, sample

LIST = "cn[08-10,12],gpu[1-2]n[1-2],login"
HOSTS = ["cn08", "cn09", "cn10", "cn12", "gpu1n1", "gpu1n2", "gpu2n1", "gpu2n2", "login"]


def slurmctld(*messages):
    return "".join(f"[2025-03-04T10:00:00.123] {message}\n" for message in messages)


@pytest.mark.parametrize("form", LINES)
def test_a_host_list_is_a_record_for_each_node(rasmine, write, form):
    records = [(time, LIST, *rest) for time, _, *rest in history(40)]
    profile = ["--profile", "syslog"] if form == "rsyslog" else []
    rows = rasmine.rows("parse", write(sample(form, records)), "--year", 2025, *profile)
    assert column(rows, "location") == HOSTS * 40
    assert all(row["message"].startswith(records[i // 9][4]) for i, row in enumerate(rows))


def test_a_long_list_counts_once_for_each_node(rasmine, write, tmp_path):
    odd = ",".join(str(number) for number in range(1001, 5000, 2))
    path = write(slurmctld(f"error: Nodes cn[{odd}] not responding, setting DOWN", "idle") + "\n")
    summary = rasmine.json("ingest", path, "--store", tmp_path / "store", ranks=2)
    assert [summary[key] for key in ("lines", "records", "fatal_records")] == [2002, 2001, 2000]


@pytest.mark.parametrize("hosts, cause", [
    ("cn[3-1]", "runs backwards"), ("cn[1-", "leaves a bracket open"),
    ("cn[1-999999999999]", "limit of 262,144")])
def test_a_bad_host_list_rejects_its_line(rasmine, write, hosts, cause):
    path = write(slurmctld("idle", f"error: Nodes {hosts} not responding"))
    stderr = rasmine("parse", path, status=2).stderr
    assert f"{path}:2: the host list" in stderr and cause in stderr


def test_a_profile_can_keep_lists_whole(rasmine, write):
    profile = write('extends = "csv"\nformat.host_lists = false', "site.toml")
    path = write("time,device,message\n2025-03-04 10:00,DIMM[0],a\n")
    assert column(rasmine.rows("parse", path, "--profile", profile), "location") == ["DIMM[0]"]


@pytest.mark.parametrize("cut", ["cn[1-300]", "cn[1-300],gp", "cn[1-3", "cn"])
def test_a_cut_off_list_is_withdrawn_when_the_line_is_whole(rasmine, write, tmp_path, cut):
    front = slurmctld(*["idle"] * 200, "sched: Allocate JobId=1 NodeList=")[:-1]
    os.utime(write(front + cut), (0, 0))
    rasmine("ingest", tmp_path / "log", "--store", tmp_path / "grown")
    write(front + "cn[1-300],gpu1 #CPUs=4\n")
    grown = rasmine.json("ingest", tmp_path / "log", "--store", tmp_path / "grown", "--append")
    clean = rasmine.json("ingest", tmp_path / "log", "--store", tmp_path / "clean")
    assert [grown[key] for key in ("lines", "runs")] == [501, clean["runs"]]
    assert (rasmine.rows("export", tmp_path / "grown", "events")
            == rasmine.rows("export", tmp_path / "clean", "events"))


SLURM = [
    ("error: Nodes big not responding, setting DOWN", "big", "", 1, "down"),
    ("error: Nodes c1 not responding", "c1", "", 0, ""),
    ("node c1 not resumed by ResumeTimeout(600), setting DOWN and POWERED_DOWN",
     "c1", "", 1, "down"),
    ("validate_node_specs: Node c1.hpc.example unexpectedly rebooted boot_time=9 last response=8",
     "c1.hpc.example", "", 1, "rebooted"),
    ("Killing JobId=123_4(130) on failed node big", "big", "123_4", 1, "kill"),
    ("Killing job_id 12 on failed node c1", "c1", "12", 1, "kill"),
    ("Killing JobId=12 on DOWN node c1", "c1", "12", 1, "kill"),
    ("requeue job JobId=123+1(124) due to failure of node c1", "c1", "123+1", 1, "kill"),
    ("_job_complete: requeue JobId=7 due to node failure", "", "7", 1, "kill"),
    ("error: Removing failed node c1 from JobId=7", "c1", "7", 0, ""),
    ("Killing JobId=7 StepId=0 on failed node c1", "c1", "7", 0, ""),
    ("Node c1 now responding", "c1", "", 0, "responding"),
    ("node_did_resp: node big returned to service", "big", "", 0, "return"),
    ("update_node: node c1 state set to IDLE", "c1", "", 0, "return"),
    ("update_node: node c1 state set to DOWN", "c1", "", 0, "set_down"),
    ("reboot request queued for nodes big", "big", "", 0, "planned"),
    ("update_node: node c1 state set to DRAINING", "c1", "", 0, "drain"),
    ("error: Setting node c1 state to INVAL with reason:Low CPUs", "c1", "", 0, "drain"),
    ("update_node: node big reason set to: Nodes c2 not responding, setting DOWN",
     "big", "", 0, "state"),
    ("error: _slurm_rpc_node_registration node=big: Invalid argument", "big", "", 0, ""),
]


@pytest.mark.parametrize("prefix", ["[2025-03-04T10:00:00.123]",
                                    "2025-03-04T10:00:00Z head slurmctld[5]:",
                                    "2025-03-04T10:00:00Z head slurmctld[5]: slurmctld:"])
def test_slurmctld_gives_nodes_jobs_and_signals(rasmine, prefix):
    rows = rasmine.rows("parse", "-", stdin="".join(f"{prefix} {line[0]}\n" for line in SLURM))
    assert [(line[0], row["location"], row["job"], int(row["fatal"]), row["signal"])
            for line, row in zip(SLURM, rows)] == SLURM
    assert set(column(rows, "category")) == {"scheduler"}


def test_the_first_rule_with_a_signal_decides(rasmine, write):
    profile = write("""extends = "syslog"
        rule = [{ facility = '^bmc$', rule = [{ template = 'on', signal = "boot" }] },
                { message = 'version 2', signal = "none" }]""", "site.toml")
    lines = ["bmc: on", "fan: on", "kernel: Linux version 6.1", "kernel: Linux version 2.6"]
    log = write("".join(f"2025-03-04T10:00:00Z n1 {line}\n" for line in lines))
    rows = rasmine.rows("parse", log, "--profile", profile)
    assert column(rows, "signal") == ["boot", "", "boot", ""]
    write("[[rule]]\nsignal = 'up'", "site.toml")
    assert "site.toml:2: there is no signal" in rasmine.error("parse", log, "--profile", profile)


def test_ends_known_and_unknown(rasmine, write):
    ends = ["2025-03-05 11:00", "", "Unknown", "None", "NULL", "NaT", "-"] * 30
    table = "Resolved At,Start,node,message\n" + "".join(
        f"{end},2025-03-04 10:00,n1,a\n" for end in ends)
    objects = "".join(json.dumps({"time": "2025-03-04 10:00", "until": end or None, "msg": "a"})
                      + "\n" for end in ends)
    for text in (table, objects):
        rows = rasmine.rows("parse", write(text), "--timezone", "+01:00")
        assert column(rows, "end") == (["2025-03-05T10:00:00.000000Z"] + [""] * 6) * 30


@pytest.mark.parametrize("header, row, options, end", [
    ("time,end", "25/03/2025 10:00,01/04/2025 10:00", [], "2025-04-01T10:00"),
    ("time,end", "Dec 30 10:00:00,Mar  2 10:00:00", ["--year", 2024], "2025-03-02T10:00"),
    ("time,end", "2025-10-26 02:50,2025-10-26 02:10", ["--timezone", "Europe/Berlin"],
     "2025-10-26T01:10"),
    ("time,end", "1741082400,1741086000", [], "2025-03-04T11:00"),
    ("date,time,end", "2025-03-04,10:00,11:00", [], "2025-03-04T11:00"),
    ("start_date,start_time,end_date,end_time", "2025-03-04,10:00,2025-03-06,09:00", [],
     "2025-03-06T09:00"),
    ("time,end", "2025-03-04 10:00,1", [], ""),
    ("time,end", "2025-03-04 10:00,soon", ["--column", "end=-"], ""),
    ("end_time", "2025-03-04 10:00", [], ""),
])
def test_an_end_is_read_as_its_file_is(rasmine, write, header, row, options, end):
    [record] = rasmine.rows("parse", write(f"{header},message\n{row},a\n"), *options)
    assert record["end"][:16] == end


@pytest.mark.parametrize("end, cause", [
    ("2025-03-04 09:59", "is before its start"), ("soon", "is in no known form"),
    ("2025-04-31 10:00", "has a date that does not exist")])
def test_a_bad_end_rejects_its_line(rasmine, write, tmp_path, end, cause):
    path = write(f"time,end,message\n2025-03-04 10:00,,a\n2025-03-04 10:00,{end},a\n")
    stderr = rasmine("ingest", path, "--store", tmp_path / "store", status=2).stderr
    assert f"{path}:3: rejected, the end {cause}" in stderr


EVENTS = [
    ("DOWN*", "Not responding", "slurm(64030)", 1, "down"),
    ("DOWN*", "Not responding", "root(0)", 1, "down"),
    ("DOWN", "Node unexpectedly rebooted", "slurm(64030)", 1, "rebooted"),
    ("DOWN~", "ResumeTimeout reached", "slurm(64030)", 1, "down"),
    ("DOWN", "Epilog error", "slurm(64030)", 1, "down"),
    ("DOWN", "new BIOS | ticket 7", "root(0)", 0, "set_down"),
    ("DOWN", "Not responding", "ann(1000)", 0, "set_down"),
    ("DOWN", "Reboot ASAP : reboot issued", "slurm(64030)", 0, "planned"),
    ("MAINT", "", "root(0)", 0, "planned"),
    ("DRAIN", "Kill task failed", "slurm(64030)", 0, "drain"),
    ("IDLE+DRAIN", "Kernel panic last week", "root(0)", 0, "drain"),
    ("IDLE~", "Powered down", "slurm(64030)", 0, "planned"),
]


@pytest.mark.parametrize("order", [range(7), (6, 3, 1, 5, 4, 2)])
def test_sacctmgr_events(rasmine, write, order):
    cells = [["Cluster", "NodeName", "TimeStart", "TimeEnd", "State", "Reason", "User"],
             ["hpc", "", "2025-03-01T00:00:00", "Unknown", "", "Cluster Registered TRES", ""]]
    cells += [["hpc", f"n{i}", "2025-03-04T10:00:00", "2025-03-04T12:00:00" if i else "Unknown",
               *event[:3]] for i, event in enumerate(EVENTS)]
    text = "".join("|".join(row[i] for i in order) + "\n" for row in cells)
    rows = rasmine.rows("parse", write(text))
    assert [(row["severity"], row["message"], row["facility"], int(row["fatal"]), row["signal"])
            for row in rows] == EVENTS
    assert column(rows, "end") == [""] + ["2025-03-04T12:00:00.000000Z"] * (len(EVENTS) - 1)
    forms = [save(text) for save in SAVINGS] + [text.replace("\n", "|\n")]
    if len(order) == 7:
        forms.append(text.partition("\n")[2])
    saved = [write(form, f"saved{i}") for i, form in enumerate(forms)]
    assert rasmine.rows("parse", *saved) == rows * len(saved)
