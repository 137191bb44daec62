"""What --anonymize lets through, and what users' text can do to a terminal."""

import json
import random
import re
import unicodedata
from datetime import datetime, timedelta

import pytest

START = datetime(2025, 1, 1)
PROFILE = """
extends = "csv"
[[level]]
name = "{m}profilelevel"
pattern = '^.*node\\d'
[[rule]]
message = "typed"
type = "{m}profiletype"
category = "{m}profilecategory"
"""


def stamp(hours):
    return (START + timedelta(hours=hours)).isoformat(timespec="seconds")


def write_site(folder, m="canary"):
    """Ninety days of a site in which every text begins with the mark `m`. Gives its files."""
    rng = random.Random(1)
    nodes = [f"{m}node{n:02}" for n in range(40)]
    faults = [f"time,end,node,job,program,severity,msg_id,category,message,{m}column"]
    events = ["Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User"]
    syslog, controller = [], []
    jobs = ["JobID|User|Account|Partition|QOS|Cluster|JobName|WorkDir|Submit|Start|End|State|"
            "NNodes|NCPUS|Timelimit|NodeList"]
    for index in range(180):
        hour, node = 12 * index + rng.randrange(6), nodes[int(40 * rng.random() ** 3)]
        late = "late" * (index > 170)
        sign, text = [(f"{m}id,{m}category", f"{m}word{late}"), (",", f"{m}typed {m}message"),
                      (",", f"{m}word{late}")][index % 3]
        program = [f"/home/{m}program/solver", f"{m}program", ""][index // 3 % 3]
        faults += [f"{stamp(hour)},,{node},{m}job,{program},{m}severity,{sign},{text},{m}cell",
                   f"{stamp(hour + 0.3)},{stamp(hour + 2)},{node},{m}job,{program},FATAL,{sign},"
                   f"{text},{m}cell"]
        syslog.append(f"{stamp(hour)}+00:00 {node} {m}tag[7]: {m}syslog{late}")
        for job in range(4):
            state = ["FAILED", "COMPLETED", "COMPLETED", f"{m}state"][job]
            jobs.append(f"{4 * index + job + 7654000}|{m}user{job}|{m}account|{m}partition|{m}qos|"
                        f"{m}cluster|{m}name{'abcd'[job]}|/{m}dir|{stamp(hour - 1)}|"
                        f"{stamp(hour - 1)}|{stamp(hour + job * 0.31 / 3)}|{state}|1|4|1:00:00|"
                        f"{node}")
        if index % 20 == 19:
            events.append(f"{m}cluster|{nodes[-1]}|{stamp(hour)}|{stamp(hour + 3)}|DRAIN|"
                          f"{m}reason|{m}admin(7)")
            controller += [f"[{stamp(hour + at)}.000] {line}" for at, line in [
                (0, f"update_node: node {nodes[-2]} reason set to: {m}drain {m}why"),
                (0, f"update_node: node {nodes[-2]} state set to DRAINED"),
                (1, f"sched: Created reservation={m}maint accounts={m}account nodes={nodes[-3]} "
                    f"cores=4 start={stamp(hour + 2)} end={stamp(hour + 3)} flags=MAINT"),
                (4, f"update_node: node {nodes[-2]} state set to IDLE")]]
    files = {"faults.csv": faults + [f"{m}rejected,,,,,,,,,"], "events.txt": events,
             "syslog": syslog, "slurmctld.log": controller, "jobs.txt": jobs,
             "nodes.csv": [f"node,{m}level,rack"] + [
                 f"{node},{m}place{n // 4},{m}rack{n // 8}" for n, node in enumerate(nodes)],
             "site.toml": [PROFILE.format(m=m)]}
    paths = {name: folder / f"{m}{name}" for name in files}
    for name, lines in files.items():
        paths[name].write_text("\n".join(lines) + "\n")
    return paths


@pytest.fixture(scope="module")
def marked(rasmine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marked")
    paths, store = write_site(folder), folder / "store"
    rasmine("ingest", paths["faults.csv"], paths["events.txt"], paths["syslog"],
            paths["slurmctld.log"], "--profile", paths["site.toml"], "--nodes", paths["nodes.csv"],
            "--store", store)
    rasmine("jobs", "run", paths["jobs.txt"], "-o", store, "--trees", 2)
    rasmine("mine", store)
    rasmine("evaluate", store, "--scope", "canarylevel")
    return store


@pytest.mark.parametrize("by", ["canarylevel", "canaryprofilelevel", "rack"])
def test_no_field_of_any_input_reaches_an_anonymous_page(rasmine, marked, tmp_path, by):
    plain, hidden = tmp_path / "plain.html", tmp_path / "hidden.html"
    rasmine("report", marked, "-o", plain, "--by", by)
    page = plain.read_text().lower()
    assert not [field for field in [
        "node", "program", "id", "category", "word", "wordlate", "message", "tag", "syslog",
        "level", "place", "rack", "profilelevel", "profiletype", "profilecategory", "rejected",
        "faults", "user", "name", "dir", "state"] if f"canary{field}" not in page]
    summary = rasmine.json("report", marked, "-o", hidden, "--by", by, "--anonymize")
    assert not re.findall(r"(?i).{0,30}(?:canary|\b7654\d{3}\b).{0,30}",
                          hidden.read_text() + json.dumps(summary))
    assert all(node["reasons"] for node in summary["repair_list"])


def test_names_that_rasmine_knows_stay(rasmine, write, tmp_path):
    log = write("".join(f"{stamp(hour)}+00:00 n1 kernel: Kernel panic - not syncing: ann\n"
                        for hour in range(3)))
    rasmine("run", log, "-o", tmp_path / "out", "--anonymize")
    assert '"type":"kernelPanic","category":"kernel"' in (tmp_path / "out/report.html").read_text()


def controls_in(text):
    return {c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")} - {"\n"}


def test_no_command_passes_on_a_control_character(rasmine, tmp_path):
    mark = "c\u202e\u2066\u200f\u061c\u2028\x9b\x07\x1bc"
    log = ["time,end,node,severity,category,message"]
    for index in range(60):
        node = f"{mark}{index % 3 * index % 7}"
        log += [f"{stamp(9 * index)},,{node},INFO,{mark},{mark} sign",
                f"{stamp(9 * index + 0.3)},{stamp(9 * index + 1)},{node},FATAL,{mark},{mark} halt"]
    jobs = ["JobID|User|JobName|WorkDir|Submit|Start|End|State|NNodes|NCPUS|Timelimit|NodeList"] + [
        f"{n + 1}|{mark}|{mark}{'ab'[n % 2]}|/{mark}|{stamp(9 * n)}|{stamp(9 * n)}|"
        f"{stamp(9 * n + 0.31)}|{['FAILED', 'COMPLETED'][n % 2]}|1|1|1:00:00|{mark}0"
        for n in range(200)]
    log_path, jobs_path = tmp_path / f"{mark}.csv", tmp_path / f"{mark}.txt"
    log_path.write_text("\n".join(log + [mark]) + "\n")
    jobs_path.write_text("\n".join(jobs + [mark]) + "\n")
    store, metrics = tmp_path / mark, tmp_path / "nodes.prom"
    for command in [
            ["run", log_path, "--jobs", jobs_path, "-o", store, "--verbose"], ["parse", log_path],
            ["run", log_path, "--jobs", jobs_path, "-o", store], ["info", store], ["search", store],
            ["outages", store, "--by", "category"], ["nodes", store, "--metrics", metrics],
            ["nodes", store, "--json"], ["explain", store, "--node", f"{mark}0"],
            ["explain", store, "--job", 1], ["export", store, "outages"], ["verify", store],
            ["predict", "--model", store / "ras.model", log_path],
            ["jobs", "predict", "--model", store / "jobs.model", "--user", mark, "--name",
             f"{mark}a", "--workdir", f"/{mark}"]]:
        result = rasmine(*command)
        assert not controls_in(result.stdout + result.stderr), command
    for command in [["info", tmp_path / f"no{mark}"], [mark], ["outages", store, "--by", mark]]:
        assert not controls_in(rasmine.error(*command)), command
    assert r'node="c\\u202e\\u2066\\u200f\\u061c\\u2028\\x9b\\x07\\x1bc0"' in metrics.read_text()
    assert not controls_in(metrics.read_text())
