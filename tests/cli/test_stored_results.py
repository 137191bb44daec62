"""What one stage leaves in a store for the next, and for later releases."""

import json
import re
import tarfile

import pytest

RESULTS = {"mine": "rules.h5", "evaluate": "evaluation.h5", "train": "model.h5"}
OPTIONS = ["--min-support", "20%"]


@pytest.fixture
def released(fixtures, tmp_path):
    """The store of a whole run with OPTIONS, and its outputs, as format 1 was released."""
    with tarfile.open(fixtures / "ras-results-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def stage(rasmine, folder, name, *options):
    model = ["--model", folder / "store/ras.model"] if name == "train" else []
    return rasmine(name, folder / "store", *model, *OPTIONS, *options, "--json")


def test_released_results_export_and_report_whole(rasmine, released):
    for table in ("rules", "warnings"):
        exported = rasmine("export", released / "store", table).stdout
        assert exported == (released / f"{table}.csv").read_text()
    rasmine("report", released / "store")
    page = (released / "store/report.html").read_text()
    data = re.search(r'id="data">(.*?)</script>', page, re.S)
    before = json.loads((released / "report-data.json").read_text())
    figures = json.loads(data[1])["ras"]
    assert figures.pop("rules")["rows"] == before["ras"].pop("rules")["rows"]
    assert figures == before["ras"]


def test_a_released_job_evaluation_opens_in_a_store_with_a_zone(rasmine, fixtures, tmp_path):
    """The second release made the fixture, and counted its weekdays and hours in UTC:
        simulate jobs -o jobs.sacct --jobs 150 --days 35
        jobs ingest jobs.sacct --store store --timezone America/Chicago
        jobs evaluate store --trees 2
        export store job-predictions > job-predictions.csv
    """
    def zone_of_hours():
        rasmine("report", store)
        data = re.search(r'id="data">(.*?)</script>', (store / "report.html").read_text(), re.S)
        return json.loads(data[1])["jobs"]["workload"]["timezone"]

    with tarfile.open(fixtures / "zoned-job-results-2.tar.xz") as archive:
        archive.extractall(tmp_path)
    store = tmp_path / "store"
    exported = rasmine("export", store, "job-predictions").stdout
    assert exported == (tmp_path / "job-predictions.csv").read_text()
    assert zone_of_hours() == "UTC"
    rasmine("jobs", "evaluate", store, "--trees", 2)
    assert zone_of_hours() == "America/Chicago"


@pytest.mark.parametrize("name", RESULTS)
def test_a_stage_computes_a_released_result_anew_once(rasmine, released, name):
    file = released / "store" / RESULTS[name]
    versions = [file.stat().st_ino]
    for _ in range(2):
        summary = json.loads(stage(rasmine, released, name).stdout)
        versions.append(file.stat().st_ino)
    assert versions[0] != versions[1] == versions[2]
    assert summary.keys() >= json.loads((released / "run.json").read_text())[name].keys()


def test_train_does_not_trust_an_evaluation_by_an_older_method(rasmine, released):
    def work():
        (released / "store/model.h5").unlink()
        summary = json.loads(stage(rasmine, released, "train", "--timings").stdout)
        return summary["timings"]["train"]["work"]["max"]

    validating = work()
    stage(rasmine, released, "evaluate")
    assert work() < validating


def test_a_stage_says_when_an_earlier_one_had_other_options(rasmine, released):
    assert stage(rasmine, released, "evaluate", "--min-precision", "0.5").stderr == ""
    said = stage(rasmine, released, "evaluate", "--lead", "10m").stderr
    assert "'mine' ran on this store with --lead 5m, and this stage has --lead 10m" in said
    said = stage(rasmine, released, "train", "--rule-window", "20m").stderr
    assert ("'evaluate' ran on this store with --lead 10m, no --rule-window, and this stage has "
            "--lead 5m, --rule-window 20m") in said
    assert stage(rasmine, released, "train", "--lead", "10m").stderr == ""


def test_jobs_train_says_when_the_evaluation_had_other_options(rasmine, tmp_path):
    rasmine("simulate", "jobs", "-o", tmp_path / "trace", "--jobs", 1000, "--days", 40)
    run = ["jobs", "run", tmp_path / "trace", "-o", tmp_path / "s", "--trees", 2]
    assert "ran on this store" not in rasmine(*run).stderr
    train = ["jobs", "train", tmp_path / "s", "--model", tmp_path / "model", "--trees", 2]
    assert rasmine(*train).stderr == ""
    said = rasmine(*train, "--failed-states", "FAILED,TIMEOUT").stderr
    assert "--failed-states FAILED, and this stage has --failed-states FAILED,TIMEOUT" in said
