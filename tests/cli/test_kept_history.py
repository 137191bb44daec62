"""No command shortens what a store holds, and the advice of its messages loses nothing."""

import gzip
import shutil

import h5py
import pytest
from made_up_jobs import BEGIN, DAY, as_sacct, job
from ras_logs import content, line, write

WEEKS = [[line(week * 7 * DAY + hour * 3600, severity="FATAL" if hour % 50 == 7 else "INFO")
          for hour in range(7 * 24)] for week in range(3)]
OTHER_HOST = [line(day * DAY + 30, "R01-M0-N0") for day in range(1, 4)]
BUSY = [line(DAY + i * 400, "R02-M0-N0") for i in range(3000)]
TABLE = ["time,host,rack,severity,message\n",
         *(f"2005-05-2{day}T10:00:00Z,cn01,r1,WARN,ECC error\n" for day in range(6, 9))]
JOBS = [job(number, BEGIN + number * 3000) for number in range(1, 600)]


def files_of(store):
    return {path: path.read_bytes() for path in store.rglob("*")
            if path.is_file() and path.name != ".lock"}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def logs(rasmine, tmp_path, store):
    paths = [write(tmp_path / f"log{i}", lines) for i, lines in enumerate([*WEEKS, OTHER_HOST])]
    rasmine("ingest", *paths, "-o", store)
    return paths


@pytest.fixture
def dump(tmp_path):
    return lambda jobs: write(tmp_path / "dump", [as_sacct(jobs)])


@pytest.mark.parametrize("command, given, ranks", [
    ("ingest", [2], None), ("ingest", [0, 3], None), ("ingest", [0, 2, 3], 2),
    ("ingest", [0, 1, 2], 2), ("run", [2], None)])
def test_force_refuses_logs_that_lack_records(rasmine, logs, store, command, given, ranks):
    before = files_of(store)
    error = rasmine.error(command, *(logs[i] for i in given), "-o", store, "--force",
                          "--memory", "1M", ranks=ranks)
    assert "shorten the history" in error and "remove the store" in error
    assert files_of(store) == before


def test_newer_lines_under_the_old_name_make_up_for_none(rasmine, logs, store):
    write(logs[3], [line(day * DAY + 30, "R01-M0-N0") for day in range(4, 20)])
    assert "log3" in rasmine.error("ingest", *logs, "-o", store, "--force")


def test_force_takes_the_same_history_in_any_form(rasmine, logs, store, tmp_path):
    before = content(rasmine, store)
    joined = tmp_path / "all.gz"
    joined.write_bytes(gzip.compress("".join(sum(WEEKS, OTHER_HOST)).encode()))
    rasmine("ingest", joined, "-o", store, "--force")
    assert content(rasmine, store) == before
    rasmine("ingest", *logs, "-o", store, "--force", "--fatal", "hello", ranks=2)
    write(logs[1], WEEKS[1][:80] + WEEKS[1][81:])
    again = rasmine.json("ingest", *logs, "-o", store, "--force", "--fatal", "hello")
    assert again["lines"] == before[0]["lines"] - 1


@pytest.mark.parametrize("left", [BUSY[3:], BUSY[:-3], BUSY[3:] + [line(40 * DAY)],
                                  BUSY[:1000] + BUSY[1120:]], ids=range(4))
def test_a_log_that_was_cut_is_not_taken_for_edited(rasmine, logs, store, tmp_path, left):
    rasmine("ingest", write(tmp_path / "busy", BUSY), "-o", store, "--append")
    before = files_of(store)
    assert "shorten the history" in rasmine.error("ingest", *logs, write(tmp_path / "busy", left),
                                                  "-o", store, "--force")
    assert files_of(store) == before


@pytest.mark.parametrize("option, value, ranks", [
    ("--fatal", "ECC", 2), ("--fatal-severity", "WARN", None), ("--profile", "csv", None),
    ("--column", "location=rack", None), ("--incident-gap", "1h", None)])
def test_force_forgets_an_option_only_on_purpose(rasmine, store, tmp_path, option, value, ranks):
    ingest = ["ingest", write(tmp_path / "log.csv", TABLE), "-o", store]
    given = rasmine.json(*ingest, option, value)
    before = files_of(store)
    error = rasmine.error(*ingest, "--force", ranks=ranks)
    assert f"{option} '{value}'" in error and "--drop-options" in error
    assert files_of(store) == before
    assert rasmine.json(*ingest, "--force", option, value)["incidents"] == given["incidents"]
    assert rasmine.json(*ingest, "--force", "--drop-options")["incidents"] == 0
    rasmine(*ingest, "--force")


def test_force_minds_the_options_of_an_earlier_append(rasmine, logs, store, tmp_path):
    table = write(tmp_path / "log.csv", TABLE)
    rasmine("ingest", table, "-o", store, "--append", "--fatal", "ECC")
    later = write(tmp_path / "new", [line(22 * DAY)])
    rasmine("ingest", later, "-o", store, "--append")
    error = rasmine.error("ingest", *logs, table, later, "-o", store, "--force")
    assert "log.csv" in error and "--drop-options" in error


def test_force_moves_a_grown_log_to_another_year(rasmine, store, tmp_path):
    lines = [f"Mar  {day} 10:00:00 cn01 kernel: hello\n" for day in range(1, 9)]
    rasmine("ingest", write(tmp_path / "log", lines[:6]), "-o", store, "--year", 2021)
    again = ["ingest", write(tmp_path / "log", lines), "-o", store, "--year", 2022, "--force"]
    assert rasmine.json(*again)["start"].startswith("2022")


def test_force_keeps_the_inventory_and_the_maintenance(rasmine, logs, store, tmp_path):
    nodes = write(tmp_path / "nodes.csv", ["node,rack\n", "a,r1\n", "b,r2\n"])
    periods = write(tmp_path / "periods", ["2005-05-26T00:00 2005-05-28T00:00\n"])
    rasmine("ingest", *logs, "-o", store, "--nodes", nodes, "--exclude", periods)
    before = rasmine.json("info", store), rasmine.json("outages", store, "--by", "rack")
    assert before[0]["excluded"]
    rasmine("ingest", *logs, "-o", store, "--force")
    assert (rasmine.json("info", store), rasmine.json("outages", store, "--by", "rack")) == before


@pytest.mark.parametrize("lost", ["manifest.h5", "segments/runs-*"])
def test_a_store_that_lacks_a_file_is_mended_only_by_all_logs(rasmine, logs, store, lost):
    before = content(rasmine, store)
    next(store.glob(lost)).unlink()
    left = files_of(store)
    assert "--force" in rasmine.error("info", store)
    assert "shorten" in rasmine.error("ingest", logs[2], "-o", store, "--force")
    assert files_of(store) == left
    rasmine("ingest", *logs, "-o", store, "--force")
    assert content(rasmine, store) == before


def test_other_data_is_met_with_advice_to_append(rasmine, logs, store, tmp_path, dump):
    rasmine("jobs", "ingest", dump(JOBS[:-9]), "-o", store)
    for command in (["ingest", write(tmp_path / "new", [line(22 * DAY)])],
                    ["jobs", "ingest", dump(JOBS[-9:])]):
        error = rasmine.error(*command, "-o", store)
        assert "--append" in error and "--force" not in error
        rasmine(*command, "-o", store, "--append")
    info = rasmine.json("info", store)
    assert (info["records"], info["job_store"]["jobs"]) == (3 * 7 * 24 + 4, len(JOBS))


@pytest.mark.parametrize("command, given, ranks", [
    ("ingest", JOBS[-200:], None), ("run", JOBS[:200], None), ("ingest", JOBS[:99] + JOBS[100:], 3),
    ("ingest", [{**row, "JobID": row["JobID"] + 1000} for row in JOBS], None)])
def test_force_refuses_files_that_lack_jobs(rasmine, store, dump, command, given, ranks):
    rasmine("jobs", "ingest", dump(JOBS), "-o", store)
    before = files_of(store)
    assert "shorten the history" in rasmine.error("jobs", command, dump(given), "-o", store,
                                                  "--force", ranks=ranks)
    assert files_of(store) == before


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_run_that_is_refused_for_its_jobs_leaves_the_log_too(rasmine, logs, store, dump, ranks):
    rasmine("jobs", "ingest", dump(JOBS), "-o", store)
    before = files_of(store)
    assert "shorten the history" in rasmine.error("run", *logs, "--jobs", dump(JOBS[-200:]), "-o",
                                                  store, "--force", ranks=ranks)
    assert files_of(store) == before


@pytest.mark.parametrize("lost, change, ranks", [
    ("end", {"End": "Unknown", "State": "RUNNING"}, 2), ("node_list", {"NodeList": ""}, None),
    ("name", {"JobName": ""}, None), ("memory_asked_mib", {"ReqMem": ""}, None)])
def test_force_refuses_files_that_say_less_of_a_job(rasmine, store, dump, lost, change, ranks):
    poorer = JOBS[:-9] + [{**row, **change} for row in JOBS[-9:]]
    rasmine("jobs", "ingest", dump(poorer), "-o", store)
    rasmine("jobs", "ingest", dump(JOBS), "-o", store, "--force")
    before = files_of(store)
    assert f"lose the {lost} of 9 jobs" in rasmine.error("jobs", "ingest", dump(poorer), "-o",
                                                         store, "--force", ranks=ranks)
    assert files_of(store) == before


def test_a_forced_run_takes_no_jobs_from_a_pipe(rasmine, logs, store, dump):
    rasmine("jobs", "ingest", dump(JOBS), "-o", store)
    before = files_of(store)
    assert "in a file" in rasmine.error("run", *logs, "--jobs", "-", "-o", store, "--force",
                                        stdin=as_sacct(JOBS[-200:]))
    assert files_of(store) == before


def test_a_forced_run_keeps_a_foreign_page(rasmine, logs, store):
    (store / "report.html").write_text("<html>mine</html>")
    before = files_of(store)
    assert "is no report" in rasmine.error("run", *logs, "-o", store, "--force")
    assert files_of(store) == before


def test_force_moves_jobs_to_another_zone(rasmine, store, dump):
    jobs = [{**job(number, 0), "Submit": f"2025-03-0{number}T10:00:07",
             "Start": f"2025-03-0{number}T11:00:00", "End": f"2025-03-0{number}T12:00:00"}
            for number in range(1, 6)]
    rasmine("jobs", "ingest", dump(jobs[:4]), "-o", store)
    again = rasmine.json("jobs", "ingest", dump(jobs), "-o", store, "--force",
                         "--timezone", "Asia/Kolkata")
    assert again["jobs"] == 5 and again["first_submit"].startswith("2025-03-01T04:30")


def test_force_keeps_a_store_of_a_newer_release(rasmine, logs, store, dump):
    rasmine("jobs", "ingest", dump(JOBS), "-o", store)
    for name, command in {"jobs.h5": ["jobs", "ingest", dump(JOBS)],
                          "manifest.h5": ["ingest", *logs]}.items():
        with h5py.File(store / name, "r+") as file:
            file.attrs.modify("format_version", 99)
        before = files_of(store)
        assert "newer rasmine" in rasmine.error(*command, "-o", store, "--force")
        assert files_of(store) == before


@pytest.mark.parametrize("model", ["ras-model-v1/ras.model", "jobs-v1/jobs.model"])
@pytest.mark.parametrize("how", ["--append", "--force"])
def test_run_keeps_another_stores_model(rasmine, logs, store, dump, fixtures, tmp_path, model, how):
    shutil.copy(fixtures / model, store)
    before = files_of(store)
    later = write(tmp_path / "new", [line(22 * DAY)])
    assert "a model of other data" in rasmine.error("run", *logs, later, "--jobs", dump(JOBS),
                                                    "-o", store, how)
    assert files_of(store) == before


def test_a_model_is_still_the_stores_own_after_force(rasmine, logs, store, tmp_path):
    rasmine("train", store, "--model", store / "ras.model")
    earlier = write(tmp_path / "earlier", [line(-DAY // 2)])
    rasmine("ingest", earlier, *logs, "-o", store, "--force")
    rasmine("train", store, "--model", store / "ras.model")
