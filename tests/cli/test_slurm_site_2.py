"""A simulated Slurm site's stores and models of format 2 keep working.

The second release made the fixture, with:
    simulate site --nodes 40 --days 60 --jobs 500 --routine-lines 300 --no-job-lines --seed 3
    run syslog.log slurmctld.log events.txt --jobs jobs.sacct --nodes nodes.csv -o store
    train store --model store/ras.model --predictor rules
    ingest slurmctld.log --store chicago --timezone America/Chicago
    jobs ingest jobs.sacct --store chicago --timezone America/Chicago
It also wrote the exports and predictions that lie beside them.
"""

import json
import shutil

import pytest

LINE = "[2025-03-20T10:00:00.000] error: Nodes cn07 not responding, setting DOWN\n"
JOB = "JobID|User|Submit|End|State\n9|ann|2025-03-20T10:00:00|2025-03-20T11:00:00|FAILED\n"


@pytest.fixture
def site(fixtures, tmp_path, monkeypatch):
    shutil.unpack_archive(fixtures / "slurm-site-2.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_stores_open_whole(rasmine, site):
    for store, table, file in (("store", "events", "events.csv"), ("store", "jobs", "jobs.csv"),
                               ("chicago", "events", "chicago-events.csv")):
        assert rasmine("export", store, table).stdout == (site / file).read_text()
    assert rasmine.json("verify", "store")["sound"]
    assert rasmine.json("outages", "store")["victims"] >= 8


def test_the_models_predict_as_they_did(rasmine, site):
    warnings = rasmine("predict", "--model", "store/ras.model", "syslog.log", "slurmctld.log")
    assert warnings.stdout == (site / "warnings.jsonl").read_text()
    predicted = rasmine.json("jobs", "predict", "--model", "store/jobs.model", "--user", "user005",
                             "--name", "lovima_0", "--submit", "2025-03-08T10:00:00")
    # That release rounded durations down.
    before = (site / "prediction.json").read_text().replace("37 hours", "38 hours")
    assert json.loads(before).items() <= predicted.items()


@pytest.mark.parametrize("store, options, hour", [
    ("store", [], 10), ("chicago", ["--timezone", "America/Chicago"], 15), ("chicago", [], 15)])
def test_appends_go_on_in_the_stores_zone(rasmine, site, store, options, hour):
    with open("slurmctld.log", "a") as log:
        log.write(LINE)
    rasmine("ingest", "slurmctld.log", "--store", store, "--append", *options)
    rasmine("jobs", "ingest", "jobs.sacct", "-", "--store", store, "--append", *options, stdin=JOB)
    jobs = rasmine.rows("export", store, "jobs")
    time = f"2025-03-20T{hour}:00:00.000000Z"
    assert (len(jobs), jobs[-1]["submit"]) == (501, time)
    assert rasmine.rows("export", store, "events")[-1]["time"] == time
    assert rasmine.json("verify", store)["sound"]


def test_offsets_that_show_the_stored_times_to_be_wrong_stop_an_append(rasmine, site, write):
    log = write("2025-03-07T10:00:00-06:00 cn01 kernel: Kernel panic - not syncing\n")
    append = ["ingest", log, "--store", "store", "--append"]
    assert "give --timezone UTC" in rasmine.error(*append)
    assert rasmine("export", "store", "events").stdout == (site / "events.csv").read_text()
    rasmine(*append, "--timezone", "UTC")
