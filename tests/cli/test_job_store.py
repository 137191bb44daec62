"""Job files divided among ranks, and appends to a job store."""

import gzip
import json
import random
import shutil

import h5py
import pytest


@pytest.fixture(scope="module")
def trace(rasmine, tmp_path_factory):
    """The header, and rows enough for several blocks."""
    path = tmp_path_factory.mktemp("job-store") / "trace"
    rasmine("simulate", "jobs", "-o", path, "--jobs", 40_000, "--days", 20)
    header, *rows = path.read_text().splitlines(keepends=True)
    return header, rows


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def append(rasmine, trace, store):
    def append(rows, *options, ranks=None):
        """Gives the number of jobs that were written."""
        dump = store.parent / "dump"
        dump.write_text("".join([trace[0], *rows]))
        timings = rasmine.json("jobs", "ingest", dump, "-o", store, "--append", "--timings",
                               *options, ranks=ranks)["timings"]
        return timings["jobs ingest"]["work"]["max"]
    return append


def held(rasmine, store):
    with h5py.File(store / "jobs.h5") as file:
        info = json.loads(file["info"][:].tobytes())
    # These tell how the jobs came, and not what they are.
    del info["origin"], info["is_one_clock"]
    return info, rasmine("export", store, "jobs").stdout


def held_at_once(rasmine, trace, rows, store):
    rasmine("jobs", "ingest", "-", "-o", store, stdin="".join([trace[0], *rows]))
    return held(rasmine, store)


def segments(store):
    return sorted(path.name for path in store.glob("job-segments/*"))


def running(row):
    return row.replace("COMPLETED", "RUNNING").replace("FAILED", "RUNNING")


@pytest.mark.parametrize("ranks", [2, 3, 7])
def test_ranks_divide_plain_files(rasmine, trace, tmp_path, ranks):
    header, rows = trace[0], trace[1][:12_000]
    random.Random(ranks).shuffle(rows)
    rows[::50] = [row.replace("_", "|\n", 1) for row in rows[::50]]
    rows[7000::2000] = ["not|a|job\n"] * 3
    (tmp_path / "plain").write_text("".join([header, *rows[:10_000]]))
    (tmp_path / "packed").write_bytes(gzip.compress("".join([header, *rows[9000:]]).encode()))
    alone, shared = (
        rasmine("jobs", "ingest", tmp_path / "plain", tmp_path / "packed", "-o",
                tmp_path / str(count), "--memory", "1M", ranks=count) for count in (None, ranks))
    assert "plain:7142: " in alone.stderr
    assert alone.stderr == shared.stderr
    assert held(rasmine, tmp_path / "None") == held(rasmine, tmp_path / str(ranks))


def test_a_file_whose_header_changes_is_read_whole(rasmine, trace, tmp_path):
    header, rows = trace[0], trace[1][:3000]
    other = header.replace("User|JobName", "JobName|User")
    (tmp_path / "both").write_text("".join([header, *rows[:1500], other, *rows[1500:2900]]))
    for count in (None, 3):
        rasmine("jobs", "ingest", "-", tmp_path / "both", "-o", tmp_path / str(count), ranks=count,
                stdin="".join([header, *rows[2900:]]))
    assert held(rasmine, tmp_path / "None") == held(rasmine, tmp_path / "3")


@pytest.mark.parametrize("fault", ["x" * 1_100_000 + "\n", "not|a|job\n" * 200], ids=range(2))
def test_a_fault_in_a_range_names_the_line_of_the_file(rasmine, trace, tmp_path, fault):
    header, rows = trace
    (tmp_path / "bad").write_text("".join([header, *rows[:2000], fault, *rows[2000:3000]]))
    assert "bad:2002: " in rasmine.error("jobs", "ingest", tmp_path / "bad", "-o", tmp_path / "s",
                                         ranks=3)
    assert not list(tmp_path.glob("s/*.partial"))


def test_the_tasks_of_one_second_are_divided(rasmine, store):
    array = "JobID,User,Submit,End,State\n9_[1-40000],ann,2021-01-20,,PENDING\n"
    timings = rasmine.json("jobs", "ingest", "-", "-o", store, "--timings", stdin=array,
                           ranks=3)["timings"]
    assert timings["jobs ingest"]["work"]["max"] < 15_000
    ended = array.replace("[1-40000]", "20000").replace(",,PENDING", ",2021-01-21,FAILED")
    summary = rasmine.json("jobs", "ingest", "-", "-o", store, "--append", "--timings", stdin=ended)
    assert summary["states"] == {"FAILED": 1, "PENDING": 39_999}
    assert summary["timings"]["jobs ingest"]["work"]["max"] < 8500
    assert [row["job_id"] for row in rasmine.rows("export", store, "jobs")] == [
        f"9_{task}" for task in range(1, 40_001)]


def test_an_append_writes_only_the_blocks_that_change(rasmine, trace, append, store, tmp_path):
    rows = trace[1]
    append([*rows[100:20_000], running(rows[20_000]), *rows[20_001:39_000]])
    first = (store / "jobs.h5").read_bytes()
    assert append(rows[39_000:39_500]) < 8000
    assert (store / "job-segments" / "jobs-000001.h5").read_bytes() == first
    assert append(rows[39_400:-2]) < 8500
    append(rows[-2:-1])
    kept = segments(store)
    append(rows[-1:])
    assert segments(store) == kept
    assert append(rows[39_000:]) == 0
    append([rows[20_000]], ranks=3)
    append(rows[:100], ranks=2)
    assert len(segments(store)) > len(kept)
    assert held(rasmine, store) == held_at_once(rasmine, trace, rows, tmp_path / "whole")
    assert rasmine.json("verify", store)["unaccounted"] == []

    options = ["--models", "last-outcome,tree", "--train-window", "15d"]
    assert rasmine.json("jobs", "evaluate", store, *options, ranks=3) == rasmine.json(
        "jobs", "evaluate", tmp_path / "whole", *options)


def test_scattered_appends_at_most_double_the_space(rasmine, trace, append, store, tmp_path):
    rows, rng = trace[1], random.Random(1)
    late = rng.sample(range(len(rows)), 12)
    append([row for i, row in enumerate(rows) if i not in late])
    size = (store / "jobs.h5").stat().st_size
    for i, ranks in zip(range(0, 12, 2), [None, 7, None, 2, None, 3]):
        append([rows[late[i]], rows[late[i + 1]]], "--memory", "2M", ranks=ranks)
        assert sum(path.stat().st_size for path in store.rglob("*.h5")) < 2.2 * size
    assert held(rasmine, store) == held_at_once(rasmine, trace, rows, tmp_path / "whole")


@pytest.fixture
def segment(trace, append, store):
    append(trace[1][:20_000])
    append(trace[1][20_000:20_100])
    return store / "job-segments" / "jobs-000001.h5"


@pytest.mark.parametrize("name", ["jobs.h5", "job-segments/jobs-000001.h5"])
def test_a_missing_file_is_named_and_all_jobs_mend_it(rasmine, trace, segment, store, name):
    (store / name).unlink()
    assert rasmine.json("verify", store, status=2)["missing"] == [name]
    ingest = ["jobs", "ingest", store.parent / "dump", "-o", store]
    for command in (["info", store], ingest, [*ingest, "--append"]):
        assert f"{name} is missing" in rasmine.error(*command)
    (segment.parent / "jobs-000007.h5").write_text("someone's notes")
    assert "shorten" in rasmine.error(*ingest, "--force")
    (store.parent / "dump").write_text("".join([trace[0], *trace[1][:20_100]]))
    assert rasmine.json(*ingest, "--force")["jobs"] == 20_100
    assert segments(store) == ["jobs-000007.h5"]


def test_a_damaged_or_foreign_segment_is_found(rasmine, fixtures, segment, store):
    segment.write_bytes(segment.read_bytes().replace(b"/work/", b"/fork/", 1))
    assert list(rasmine.json("verify", store, status=2, ranks=2)["damaged"]) == [
        "job-segments/jobs-000001.h5"]
    assert "damaged" in rasmine.error("export", store, "jobs")
    shutil.copy(fixtures / "jobs-v1" / "jobs.h5", segment)
    assert "holds other jobs" in rasmine("verify", store, status=2).stdout
    assert "holds other jobs" in rasmine.error("jobs", "evaluate", store, ranks=2)


@pytest.mark.parametrize("ranks", [None, 3])
def test_an_append_names_a_cut_segment_that_it_does_not_need(rasmine, trace, segment, store, ranks):
    segment.write_bytes(segment.read_bytes()[:100_000])
    before = (store / "jobs.h5").read_bytes()
    error = rasmine.error("jobs", "ingest", "-", "-o", store, "--append", ranks=ranks,
                          stdin=trace[0] + trace[1][20_100])
    assert "jobs-000001.h5 is damaged" in error
    assert (store / "jobs.h5").read_bytes() == before


def test_an_append_goes_on_from_one_that_was_killed(rasmine, trace, append, store):
    append(trace[1][:20_000])
    (store / "job-segments").mkdir()
    (store / "job-segments" / "jobs-000001.h5").hardlink_to(store / "jobs.h5")
    (store / "spill-sorted-5.partial").touch()
    assert rasmine.json("info", store)["jobs"] == 20_000
    append(trace[1][20_000:20_100])
    assert rasmine.json("verify", store)["unaccounted"] == []


@pytest.mark.parametrize("name, jobs", [("jobs-v1", 200), ("jobs-v2.tar.xz", 400)])
def test_released_stores_take_appends(rasmine, fixtures, store, name, jobs):
    if name.endswith(".xz"):
        shutil.unpack_archive(fixtures / name, store)
    else:
        shutil.copytree(fixtures / name, store)
    before = rasmine.rows("export", store, "jobs")
    assert len(before) == jobs and rasmine.json("verify", store)["sound"]
    rasmine("jobs", "ingest", "-", "-o", store, "--append", ranks=2,
            stdin="JobID,User,Submit,End,State\n0,ann,2030-01-20,2030-01-21,TIMEOUT\n")
    *kept, added = rasmine.rows("export", store, "jobs")
    assert (kept, added["user"]) == (before, "ann")
    rasmine("verify", store)


def test_optional_columns_may_be_absent_and_others_present(rasmine, trace, append, store):
    append(trace[1][:100])
    before = rasmine.rows("export", store, "jobs")
    with h5py.File(store / "jobs.h5", "r+") as file:
        for group in ("parts/0", "checksums/parts/0"):
            file[group].move("cpus", "watts")
    assert rasmine.rows("export", store, "jobs") == [{**job, "cpus": ""} for job in before]
    with h5py.File(store / "jobs.h5", "r+") as file:
        del file["parts/0/nodes"]
    assert "damaged" in rasmine.error("export", store, "jobs")


def test_the_number_of_states_is_limited(rasmine, store):
    rows = "".join(f"{i},ann,2021-01-20,2021-01-21,S{i}\n" for i in range(10_001))
    assert "different states" in rasmine.error("jobs", "ingest", "-", "-o", store,
                                               stdin="JobID,User,Submit,End,State\n" + rows)
