"""--slurm and "jobs recent", against stand-ins for Slurm's commands."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

HOUR, DAY = 3600, 86400
NOW = int(time.time())
START = NOW - 20 * DAY
JOBS = Path(__file__).parents[2] / "jobs"


class MockSlurm:
    """Four nodes, registered 20 days ago. n1 failed under job 2, and n2 is still drained."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        source = (Path(__file__).parent / "mock_slurm.py").read_text()
        for name in ("sacct", "sacctmgr", "scontrol"):
            (folder / name).write_text(f"#!{sys.executable} -S\n{source}")
            (folder / name).chmod(0o755)
        failure = START + 2 * DAY
        self.site = dict(
            cluster="alpha", limit=400 * DAY, faults={}, slurmdbd={"PurgeEventAfter": "NONE"},
            events=[["", "", START, None, "Cluster Registered TRES", ""],
                    ["n1", "DOWN*", failure, failure + 2 * HOUR, "Not responding", "slurm(64)"],
                    ["n2", "DRAIN", NOW - 10 * DAY, None, '"fan" 2|3\nfailed', "root(0)"]],
            reservations=[["pm", "MAINT", NOW - 5 * HOUR, NOW + DAY, "n4"]],
            jobs=[["1", "COMPLETED", START + HOUR, START + 2 * HOUR, "n3"],
                  ["2", "NODE_FAIL", failure - HOUR, failure, "n1"],
                  ["2", "FAILED", failure + 60, failure + HOUR, "n3"],
                  ["3", "RUNNING", NOW - 9 * DAY, None, "n3"]])

    def env(self, **more):
        (self.folder / "site.json").write_text(json.dumps(self.site))
        return {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}", "TZ": "UTC", **more}

    def calls(self, part):
        return [call for call in (self.folder / "calls.txt").read_text().splitlines()
                if part in call]


@pytest.fixture
def slurm(tmp_path):
    return MockSlurm(tmp_path / "bin")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def run(rasmine, slurm, store):
    def run_slurm(*options, env=None, **more):
        return rasmine("run", "--slurm", "-o", store, *options, env=slurm.env(**env or {}), **more)
    return run_slurm


def seconds(text):
    return text and int(datetime.fromisoformat(text).timestamp())


def outages(rasmine, store):
    return [(row["node"], seconds(row["start"]), seconds(row["end"]))
            for row in rasmine.rows("export", store, "outages")]


def jobs(rasmine, store):
    return [(row["job_id"], row["state"]) for row in rasmine.rows("export", store, "jobs")]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")
            if "bin" not in path.relative_to(folder).parts}


def assert_whole_site(rasmine, store):
    assert outages(rasmine, store) == [("n1", START + 2 * DAY, START + 2 * DAY + 2 * HOUR),
                                       ("n2", NOW - 10 * DAY, "")]
    assert jobs(rasmine, store) == [("1", "COMPLETED"), ("2", "NODE_FAIL"), ("2", "FAILED"),
                                    ("3", "RUNNING")]
    summary = rasmine.json("outages", store, "--by", "switch")
    assert summary["availability"] == pytest.approx(1 - 242 / (4 * 480), abs=1e-3)
    assert summary["victims"] == 1
    assert {group["name"] for group in summary["groups"]} == {"left", "right"}


def test_one_command_reads_the_site_for_its_owner_only(rasmine, run, store):
    assert "--column" not in run().stderr
    assert_whole_site(rasmine, store)
    assert rasmine.rows("export", store, "outages")[1]["reason"] == '"fan" 2|3 failed'
    assert [path.name for path in store.rglob("*") if path.is_file()
            and path.stat().st_mode & 0o077 and path.name != ".lock"] == []
    assert not list(store.parent.rglob(".rasmine-*"))
    assert not rasmine.json("verify", store)["unaccounted"]

    subprocess.run(["chmod", "-R", "g+rX", store], check=True)
    run()
    assert all(path.stat().st_mode & 0o040 for path in store.rglob("*"))


def test_one_rank_asks_whatever_the_users_environment(rasmine, run, slurm, store):
    run(ranks=2, env=dict(SLURM_TIME_FORMAT="%H:%M", SLURM_TOPO_LEN="5", TZ="America/Chicago"))
    assert_whole_site(rasmine, store)
    assert len(slurm.calls("show event")) == 1


def test_a_later_run_ends_what_was_going_on_and_repeats_nothing(rasmine, run, slurm, store):
    run()
    slurm.site["events"][2][3] = slurm.site["jobs"][3][3] = ended = int(time.time())
    slurm.site["jobs"][3][1] = "COMPLETED"
    slurm.site["reservations"][0][3] = ended
    time.sleep(1)
    run("--since", "1s")
    run()
    assert outages(rasmine, store)[1:] == [("n2", NOW - 10 * DAY, ended)]
    assert jobs(rasmine, store)[3:] == [("3", "COMPLETED")]
    assert (store / "from-slurm/events.txt").read_text().count("Not responding") == 1
    assert [row["records"] for row in rasmine.rows("search", store, "--location", "n1")] == ["1"]
    asked_from = slurm.calls("show event")[-1].split("start=")[1].split()[0]
    assert seconds(asked_from + "Z") > NOW - 4 * DAY
    reserved = (store / "from-slurm/reservations.txt").read_text().splitlines()[2:]
    assert max(seconds(row.split("|")[3]) for row in reserved) == ended


def test_an_earlier_since_adds_the_past(rasmine, run, store):
    run("--since", "now-5days")
    assert jobs(rasmine, store) == [("3", "RUNNING")]
    assert rasmine.json("outages", store)["availability"] == pytest.approx(0.75, abs=1e-3)
    run("--since", "2020-01-01")
    assert_whole_site(rasmine, store)


def test_purged_events_are_not_taken_for_quiet_time(rasmine, run, slurm, store):
    slurm.site["slurmdbd"]["PurgeEventAfter"] = "8 days*"
    del slurm.site["events"][1]
    run()
    assert rasmine.json("outages", store)["availability"] == pytest.approx(0.75, abs=1e-3)


@pytest.mark.parametrize("has_jobs", [True, False])
def test_a_site_with_no_events_was_available(rasmine, run, slurm, store, has_jobs):
    slurm.site.update(events=slurm.site["events"][:1], reservations=[],
                      jobs=slurm.site["jobs"][:has_jobs])
    assert "--fatal" not in run().stdout
    summary = rasmine.json("outages", store)
    assert (summary["outages"], summary["availability"]) == (0, 1)


def test_a_period_past_slurmdbds_limit_is_asked_for_in_parts(rasmine, run, slurm, store):
    slurm.site["limit"] = 2 * DAY
    run()
    assert_whole_site(rasmine, store)
    assert len(slurm.calls("sacct ")) < 25
    slurm.site["limit"] = 0
    assert "Too wide" in run(status=2).stderr


def test_a_failed_call_changes_nothing(run, slurm, tmp_path):
    refused = [1, "error: Connection refused"]
    faults = [(call, refused) for call in ("scontrol show config", "show event", "show reservation",
                                           "show node", "show partition", "topology", "sacct ")]
    faults += [(call, [0, "Welcome to alpha", "stdout"]) for call in ("show event", "sacct ")]
    faults += [("topology", [0, "slurm_load_topo error: Unable to contact slurm controller"])]
    for tried in (faults[6:7], faults):
        before = contents(tmp_path)
        for call, fault in tried:
            slurm.site["faults"] = {call: fault}
            assert fault[1] in run(status=2).stderr
            assert contents(tmp_path) == before
        slurm.site["faults"] = {}
        run()


def test_refusals_name_their_cause(rasmine, run, slurm, store, write):
    assert "cannot run scontrol" in run(status=2, env={"PATH": "/nowhere"}).stderr
    assert "not in the past" in run("--since", "2999-01-01", status=2).stderr
    assert "yesterday-ish" in run("--since", "yesterday-ish", status=2).stderr
    assert "no.log" in run("no.log", status=2).stderr
    assert "--slurm" in rasmine.error("run", "-o", store)
    slurm.site["faults"] = {"show event": [1, " Error with request: Access/permission denied"]}
    assert "PrivateData" in run(status=2, ranks=2).stderr
    assert not store.exists()

    slurm.site["faults"] = {}
    rasmine("ingest", write("[2025-03-03T01:00:00.000] Node n3 now responding\n"), "--store", store)
    assert "were read as UTC" in run(status=2, env={"TZ": "Asia/Tokyo"}).stderr
    run("--timezone", "UTC", env={"TZ": "Asia/Tokyo"})
    slurm.site["cluster"] = "beta"
    assert "holds the cluster alpha" in run(status=2).stderr


def test_logs_in_local_time_and_by_host_name_join_the_events(rasmine, run, store, write):
    crash = START + 2 * DAY - 200
    local = datetime.fromtimestamp(crash, ZoneInfo("Asia/Tokyo"))
    log = write(f"{local:%FT%T} host1 kernel: Kernel panic - not syncing: Fatal exception\n")
    run(log, "--profile", "syslog", env={"TZ": "Asia/Tokyo"})
    run(log, "--profile", "syslog", env={"TZ": "America/Chicago"})
    assert outages(rasmine, store) == [("n1", crash, START + 2 * DAY + 2 * HOUR),
                                       ("n2", NOW - 10 * DAY, "")]


def test_force_keeps_what_slurm_has_since_purged(rasmine, run, slurm, store):
    run()
    del slurm.site["events"][1]
    run("--force")
    assert_whole_site(rasmine, store)


def publish_recent_jobs(rasmine, slurm, folder, setting=""):
    defaults = (JOBS / "site.conf").read_text()
    (folder / "site.conf").write_text(f"{defaults}RASMINE={rasmine.path}\n{setting}\n")
    return subprocess.run([JOBS / "recent-jobs.sh"], capture_output=True, text=True,
                          env=slurm.env(HOME=str(folder), RASMINE_SITE=str(folder / "site.conf")))


def test_recent_jobs_give_advice_and_name_nothing(rasmine, slurm, store, tmp_path, write):
    rasmine("jobs", "run", "--slurm", "-o", store, env=slurm.env())
    slurm.site["jobs"] += [[str(10 + i), "TIMEOUT", NOW - 2 * HOUR + i, NOW - HOUR + i, "n3"]
                           for i in range(4)]
    assert publish_recent_jobs(rasmine, slurm, tmp_path).returncode == 0
    recent = tmp_path / "rasmine/published/recent-jobs.txt"
    assert not any(letter.isalpha() for letter in recent.read_text().partition("\n")[2])

    ask = ["jobs", "predict", "--model", store / "jobs.model", "--advice-only", "--name",
           "merger_8", "--time-limit", "60", "--recent"]
    assert "Your last 4 `merger_*` jobs hit their 1:00:00 limit" in rasmine(
        *ask, recent, "--user", "annika").stdout
    assert rasmine(*ask, recent, "--user", "bob").stdout == ""
    assert ":5: " in rasmine.error(*ask, write(recent.read_text()[:-30]), "--user", "bob")


def test_private_jobs_are_published_only_by_choice(rasmine, slurm, tmp_path):
    slurm.site["slurmdbd"]["PrivateData"] = "jobs,usage"
    refused = publish_recent_jobs(rasmine, slurm, tmp_path)
    assert refused.returncode == 2 and "PUBLISH_PRIVATE_JOBS" in refused.stderr
    assert not list((tmp_path / "rasmine/published").iterdir())
    assert publish_recent_jobs(rasmine, slurm, tmp_path, "PUBLISH_PRIVATE_JOBS=yes").returncode == 0
    assert (tmp_path / "rasmine/published/recent-jobs.txt").exists()
