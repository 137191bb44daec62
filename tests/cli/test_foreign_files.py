"""No command overwrites or deletes a file that it cannot account for."""

import shutil

import pytest
from ras_logs import content, line, random_lines, write

LINES = random_lines(3000)
NOTES = "notes that exist nowhere else\n"
# A year on, so that an append leaves the first segment in use.
LATER = [line(31_000_000 + second) for second in range(5)]


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and path.name != ".lock"}


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "log", LINES[:1000] + ["no record\n"] + LINES[1000:])


@pytest.fixture
def store(rasmine, log, tmp_path):
    rasmine("ingest", log, "--store", tmp_path / "store")
    return tmp_path / "store"


@pytest.mark.parametrize("pattern", ["manifest.h5", "segments/runs-*", "segments/rejected-*"])
def test_a_store_that_lacks_a_file_is_refused_until_forced(rasmine, log, store, pattern):
    before = content(rasmine, store)
    lost = next(store.glob(pattern))
    lost.unlink()
    left = files_of(store)
    for command in (["ingest", log, "-o", store, "--append"], ["ingest", log, "-o", store],
                    ["run", log, "-o", store], ["info", store], ["mine", store],
                    ["report", store], ["export", store, "types"]):
        assert f"{lost} is missing" in rasmine.error(*command)
    assert f"{lost} is missing" in rasmine.error("ingest", log, "-o", store, "--append", ranks=3)
    assert files_of(store) == left

    rasmine("ingest", log, "--store", store, "--force")
    assert content(rasmine, store) == before
    assert rasmine.json("verify", store)["unaccounted"] == []


def test_jobs_do_not_hide_a_missing_manifest(rasmine, store, fixtures):
    shutil.copy(fixtures / "jobs-v1" / "jobs.h5", store)
    (store / "manifest.h5").unlink()
    for command in ("info", "report"):
        assert "manifest.h5 is missing" in rasmine.error(command, store)


def test_a_forced_ingest_that_fails_destroys_nothing(rasmine, store, tmp_path):
    (store / "manifest.h5").unlink()
    segments = files_of(store)
    rasmine.error("ingest", write(tmp_path / "bad", LINES[:50] + ["no record\n"] * 9),
                  "--store", store, "--force")
    rasmine("ingest", write(tmp_path / "new", LATER), "--store", store, "--append")
    assert segments.items() <= files_of(store).items()


@pytest.mark.parametrize("ranks", [None, 3])
def test_segments_outlive_a_manifest_from_an_older_backup(rasmine, store, tmp_path, ranks):
    backup = files_of(store)
    rasmine("ingest", write(tmp_path / "later", LATER), "--store", store, "--append")
    newer = {path: data for path, data in files_of(store).items() if path not in backup}
    assert newer
    for path, data in backup.items():
        path.write_bytes(data)
    for name in ("other", "another"):
        rasmine("ingest", write(tmp_path / name, [line(9, message=name)]), "--store", store,
                "--append", ranks=ranks)
    assert newer.items() <= files_of(store).items()
    assert rasmine.json("info", store)["records"] == len(LINES) + 2
    assert rasmine.json("verify", store)["unaccounted"] == [
        str(path.relative_to(store)) for path in newer]


def test_only_the_stores_own_leftovers_are_removed(rasmine, log, store, tmp_path):
    names = ["jobs-spill-notes", "segments/input-000001", "segments/runs-000001.h5.bak",
             "segments/runs-000090.h5"]
    for name in names:
        (store / name).write_text(NOTES)
    rasmine("mine", store)
    rasmine("ingest", log, "--store", store, "--append")
    rasmine("export", store, "rules")
    rasmine.error("ingest", "-", "--store", store, "--append",
                  stdin="".join(LATER * 9) + "no record\n" * 9)
    rasmine("ingest", "-", "--store", store, "--append", stdin="".join(LATER))
    rasmine("ingest", log, write(tmp_path / "later", LATER), "--store", store, "--force")
    rasmine("simulate", "jobs", "-o", tmp_path / "trace", "--jobs", 50)
    rasmine("jobs", "ingest", tmp_path / "trace", "--store", store)
    assert rasmine.json("verify", store)["unaccounted"] == names
    assert {(store / name).read_text() for name in names} == {NOTES}


@pytest.fixture(scope="module")
def inputs(rasmine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    rasmine("simulate", "ras", "-o", folder / "log", "--records", 20_000)
    rasmine("simulate", "jobs", "-o", folder / "trace", "--jobs", 600, "--days", 8)
    return {"ras": ["run", folder / "log"],
            "jobs": ["jobs", "run", folder / "trace", "--trees", 2, "--train-window", "4d"]}


@pytest.mark.parametrize("subject, name", [
    *(("ras", name) for name in (".lock", "manifest.h5", "checkpoint.h5", "rules.h5",
                                 "evaluation.h5", "model.h5", "ras.model", "report.html")),
    *(("jobs", name) for name in ("jobs.h5", "job-evaluation.h5", "jobs.model", "report.html"))])
def test_a_run_keeps_a_foreign_file_under_one_of_its_names(
        rasmine, inputs, tmp_path, subject, name):
    if name == "ras.model":
        rasmine("ingest", inputs["ras"][1], "-o", tmp_path)
    (tmp_path / name).write_text("<!DOCTYPE html>" + NOTES)
    assert name in rasmine.error(*inputs[subject], "-o", tmp_path)
    assert (tmp_path / name).read_text() == "<!DOCTYPE html>" + NOTES


def test_a_damaged_result_is_made_anew_but_other_hdf5_is_kept(rasmine, store):
    h5py = pytest.importorskip("h5py")
    result = store / "rules.h5"
    rasmine("mine", store)
    result.write_bytes(result.read_bytes()[:1000])
    rasmine("mine", store)
    rasmine("verify", store)
    with h5py.File(result, "w") as other:
        other["weights"] = [1, 2, 3]
    foreign = result.read_bytes()
    assert "is no result" in rasmine.error("mine", store, ranks=2)
    assert result.read_bytes() == foreign


def test_a_report_replaces_only_a_report(rasmine, store, tmp_path):
    page = write(tmp_path / "index.html", ["<!DOCTYPE html>\n", NOTES])
    assert "is no report" in rasmine.error("report", store, "-o", page, ranks=2)
    assert NOTES in page.read_text()
    rasmine("report", store, "-o", page, "--force")
    rasmine("report", store, "-o", page)


@pytest.mark.parametrize("name", ["state", "state.sent"])
def test_following_keeps_a_foreign_state(rasmine, fixtures, tmp_path, name):
    write(tmp_path / name, [NOTES])
    assert "is no state" in rasmine.error(
        "predict", "--model", fixtures / "ras-model-v1" / "ras.model", "--follow", "-",
        "--state", tmp_path / "state")
    assert (tmp_path / name).read_text() == NOTES


@pytest.mark.parametrize("subject, name", [("ras", "out"), ("ras", "out.truth.json"),
                                           ("jobs", "out")])
def test_a_simulation_replaces_only_a_simulation(rasmine, tmp_path, subject, name):
    size = {"ras": "--records", "jobs": "--jobs"}[subject]
    simulate = ["simulate", subject, "-o", tmp_path / "out", size, 100]
    write(tmp_path / name, LINES)
    assert f"{name} exists" in rasmine.error(*simulate)
    assert files_of(tmp_path) == {tmp_path / name: "".join(LINES).encode()}
    rasmine(*simulate, "--force")
    first = (tmp_path / name).read_bytes()
    rasmine(*simulate, "--seed", 2)
    assert (tmp_path / name).read_bytes() != first
