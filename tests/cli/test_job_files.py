"""Reading job accounting, and the job store."""

import csv
import fcntl
import gzip
import io
import json
import random
import shutil

import pytest

HEADER = "JobID|User|JobName|Submit|Start|End|NNodes|ReqCPUS|Timelimit|Partition|State|WorkDir"
DEFAULTS = dict(zip(HEADER.split("|"), [
    "1", "ann", "wing", "2025-03-04T10:00:00", "2025-03-04T10:01:00", "2025-03-04T11:00:00",
    "1", "4", "02:00:00", "batch", "COMPLETED", "/proj/wing"]))
WAITING = dict(State="PENDING", Start="Unknown", End="Unknown")


def row(job_id, **changes):
    return "|".join({**DEFAULTS, "JobID": str(job_id), **changes}.values())


def table(*rows):
    return "\n".join([HEADER, *rows]) + "\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="jobs.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name
    return save


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def read(rasmine, save, store):
    def read(content, *options):
        shutil.rmtree(store, ignore_errors=True)
        summary = rasmine.json("jobs", "ingest", save(content), "--store", store, *options)
        return summary, rasmine.rows("export", store, "jobs", "--raw")
    return read


@pytest.fixture
def refusal(rasmine, save, store):
    return lambda content, *options: rasmine.error(
        "jobs", "ingest", save(content), "--store", store, *options)


@pytest.mark.parametrize("form, more", [
    ("all-fields.txt", {}), ("allocations.txt", {}), ("epoch-times.txt", {}),
    ("fixed-width.txt", {}), ("parsable-trailing-bar.txt", {}), ("parsable2.txt", {}),
    ("tab.txt", {}), ("duplicates.txt", {"REQUEUED": 1}), ("v22.05.json", {"REQUEUED": 1}),
    ("jobcomp-filetxt.txt", {"REQUEUED": 1, "CANCELLED": 2})])
def test_every_form_of_slurms_output(read, fixtures, form, more):
    summary, jobs = read((fixtures / "sacct-forms" / form).read_bytes())
    assert summary["states"] == {"COMPLETED": 10, "FAILED": 5, "TIMEOUT": 1, "CANCELLED": 1, **more}
    assert summary["rejected"] == 0
    by_id = {job["job_id"]: job for job in jobs}
    assert by_id["7"]["name"] == "mesh|solve"
    assert by_id["8"]["workdir"] == "/proj/ae/a|b"
    assert by_id["9"]["name"] == "two\nlines"
    assert by_id["12_2"]["state"] == "FAILED"
    assert by_id["13"]["time_limit_minutes"] == "1"
    assert by_id["3"]["submit"] == "2026-12-25T05:08:21.000000Z"


def test_all_forms_in_one_store_count_each_attempt_once(rasmine, fixtures, store):
    forms = [f for f in (fixtures / "sacct-forms").iterdir() if f.name != "default-columns.txt"]
    result = rasmine("jobs", "ingest", *forms, "--store", store, "--json")
    assert json.loads(result.stdout)["jobs"] == 19
    assert "fixed-width.txt: sacct cut some names" in result.stderr
    assert not any(job["workdir"].endswith("+") for job in rasmine.rows("export", store, "jobs"))
    assert "'=1+1" in rasmine("export", store, "jobs").stdout


def test_missing_columns(rasmine, refusal, fixtures, save, store):
    message = refusal((fixtures / "sacct-forms" / "default-columns.txt").read_bytes())
    assert "User, Submit" in message and "sacct -a" in message
    few = save("state,END,submit,uid,Job ID\nFAILED,1741086000,1741082400,7,1\n")
    assert "no JobName or WorkDir" in rasmine("jobs", "ingest", few, "--store", store).stderr


def test_ids_states_and_values(read):
    _, jobs = read(table(
        row("1+0", NNodes="1K", ReqCPUS="1.50K", Timelimit="1-00:00:00"), row("1+1"),
        row("1+0.batch"), row("1+1.0"), row("2_7.extern"),
        row(3, State="CANCELLED by 0", Start="None", Timelimit="Partition_Limit"),
        row(4, State="TELEPORTED", Timelimit="UNLIMITED"),
        row("15_[1-5:2,9%2]", **WAITING), row("15_3", State="FAILED"),
        row(4, Submit="2025-03-04T10:00:30")))
    assert [(job["job_id"], job["state"]) for job in jobs] == [
        ("3", "CANCELLED"), ("4", "TELEPORTED"), ("1+0", "COMPLETED"), ("1+1", "COMPLETED"),
        ("15_1", "PENDING"), ("15_3", "FAILED"), ("15_5", "PENDING"), ("15_9", "PENDING"),
        ("4", "COMPLETED")]
    assert [jobs[2][key] for key in ("nodes", "cpus", "time_limit_minutes")] == ["1024", "1536",
                                                                                 "1440"]
    assert jobs[0]["start"] == jobs[0]["time_limit_minutes"] == ""


@pytest.mark.parametrize("name, workdir", [
    ("a|b\nc|d", "/x|y"), ("a\n\nb", "/x"), ("7|ann|x", "/x\ny/z"), ('say "hi', "/x"),
    ("a|2025-03-04T10:00:00", "/x||y")])
def test_awkward_names_and_directories(read, name, workdir):
    summary, jobs = read(table(row(1), row(2, JobName=name, WorkDir=workdir), row(3)))
    assert summary["rejected"] == 0
    assert [(job["name"], job["workdir"]) for job in jobs] == [
        ("wing", "/proj/wing"), (name, workdir), ("wing", "/proj/wing")]


CLEAN = table(row(1, JobName="düse, 3"), row(2, State="FAILED"), row(3, **WAITING))


def as_csv(text, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(line.split("|") for line in text.splitlines())
    return out.getvalue()


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"), "bom": "\ufeff" + CLEAN, "utf-16": CLEAN.encode("utf-16"),
    "latin-1": CLEAN.encode("latin-1"), "unended": CLEAN.rstrip(), "twice": CLEAN + CLEAN,
    "blank": CLEAN.replace("\n", "\n\n"), "title": "Jobs of March\n\n" + CLEAN,
    "nul": CLEAN.replace("\n2|", "\n\0\0\0\0002|") + "\0" * 99,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "lower": CLEAN.replace(HEADER, HEADER.lower()).replace("FAILED", "Failed"),
    "csv": as_csv(CLEAN), "semicolons": as_csv(CLEAN, delimiter=";", quoting=csv.QUOTE_ALL),
    "cr": CLEAN.replace("\n", "\r"),
    "day-count": CLEAN.replace("2025-03-04T10:00:00", "45720.4166667"),
    "delimiter": CLEAN.replace("|", "@@"), "dots": CLEAN.replace("2025-03-04T", "04.03.2025 "),
    "reversed": "\n".join("|".join(line.split("|")[::-1]) for line in CLEAN.splitlines())}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(read, way):
    assert read(SAVED[way]) == read(CLEAN)


@pytest.mark.parametrize("ending", ["\n", "|\n"])
def test_columns_name_a_table_with_no_header(read, refusal, ending):
    bare = CLEAN.split("\n", 1)[1].replace("\n", ending)
    assert "--columns" in refusal(bare)
    assert read(bare, "--columns", HEADER.replace("|", ",")) == read(CLEAN)


def test_ambiguous_dates_need_an_option(read, refusal):
    slashes = CLEAN.replace("2025-03-04T", "03/04/2025 ")
    message = refusal(slashes)
    assert "jobs.txt:2" in message and "--date-order" in message
    assert read(slashes, "--date-order", "mdy") == read(CLEAN)
    assert read(slashes, "--date-order", "dmy")[1][0]["submit"].startswith("2025-04-03")


def test_a_job_across_the_change_of_clocks(read):
    night = table(row(1, Submit="2025-10-26T02:40:00", Start="2025-10-26T02:50:00",
                      End="2025-10-26T02:10:00"))
    job = read(night, "--timezone", "Europe/Berlin")[1][0]
    assert (job["submit"][11:16], job["end"][11:16]) == ("00:40", "01:10")
    assert read(night)[0]["jobs"] == 1


def test_json_of_newer_slurm(read):
    def number(value, **changes):
        return {"set": True, "infinite": False, "number": value, **changes}

    def job(job_id, state, limit, **more):
        return {"job_id": job_id, "user": "ann", "name": "a}\"]", "state": {"current": state},
                "array": {"job_id": 0, "task_id": number(0, set=False), "task": ""}, **more,
                "time": {"submission": 1741082400, "start": 0, "end": 1741086000, "limit": limit}}
    jobs = [job(1, ["FAILED"], number(90)),
            job(2, ["COMPLETED", "RESIZING"], number(0, infinite=True)),
            job(9, ["TIMEOUT"], 5, array={"job_id": 3, "task_id": number(0)}),
            job(5, ["PENDING"], 5, array={"job_id": 5, "task": "1-2%1"}),
            job(8, ["FAILED"], 5, het={"job_id": 7, "job_offset": number(1)})]
    _, rows = read(json.dumps({"jobs": jobs, "meta": {"jobs": [1]}, "errors": [{}]}))
    assert [(r["job_id"], r["state"], r["time_limit_minutes"]) for r in rows] == [
        ("1", "FAILED", "90"), ("2", "COMPLETED", ""), ("3_0", "TIMEOUT", "5"),
        ("5_1", "PENDING", "5"), ("5_2", "PENDING", "5"), ("7+1", "FAILED", "5")]
    assert read("\n".join(map(json.dumps, jobs)))[1] == rows


def test_swf(read):
    _, jobs = read("; UnixStartTime: 1741082400\n; MaxNodes: 10\n; MaxProcs: 40\n"
                   "1 60 30 100 8 -1 -1 6 3600 -1 0 3 -1 117 -1 2 -1 -1\n"
                   "2 70 -1 -1 -1 -1 -1 -1 -1 -1 5 3 -1 -1 -1 -1 -1 -1\n"
                   "3 -1 -1 -1 -1 -1 -1 -1 -1 -1 1 3 -1 -1 -1 -1 -1 -1\n")
    assert jobs[2]["submit"] == jobs[1]["submit"]
    assert [jobs[0][key] for key in ("state", "end", "nodes", "cpus", "name_group")] == [
        "FAILED", "2025-03-04T10:03:10.000000Z", "2", "6", "117"]
    assert [jobs[1][key] for key in ("state", "cpus", "name")] == ["CANCELLED", "", ""]


def test_bad_rows_are_counted_and_spoil_no_other(rasmine, read, refusal):
    rows = [row(i) for i in range(100)]
    rows[10:10] = ["10|ann|cut sho", "sacct: error: lost the database", row(200, Submit="soon")]
    summary, jobs = read(table(*rows))
    assert (summary["jobs"], summary["rejected"]) == (100, 3)
    assert {job["name"] for job in jobs} == {"wing"}
    assert "jobs.txt:12: " in refusal(table(*rows), "--max-rejected", "1%")


@pytest.mark.parametrize("content, cause", [
    ("", "no jobs"), (HEADER, "no jobs"),
    ("Jan 1 00:00:00 n1 kernel: hello\n", "is not sacct output"),
    (table("x" * 1_100_000), "longer than the limit"),
    ('{"jobs": [{"a": ' + "[" * 99, "deeper than"),
    ('{"jobs": [{"job_id": 1', "truncated"), (gzip.compress(CLEAN.encode())[:-20], "jobs.txt")],
    ids=range(7))
def test_refusals(refusal, content, cause):
    assert cause in refusal(content)


def test_appending_in_any_order_equals_one_ingest(rasmine, save, tmp_path):
    rasmine("simulate", "jobs", "-o", tmp_path / "all", "--jobs", 9000, "--days", 9)
    header, *rows = (tmp_path / "all").read_text().splitlines()
    early = [line.replace("COMPLETED", "RUNNING") for line in rows[:500]]
    random.Random(1).shuffle(rows)
    dumps = [save("\n".join([header, *part]), f"dump{i}")
             for i, part in enumerate([rows[:4000], early, rows[3000:] + ["not|a|job"]])]

    def result(store):
        return rasmine("export", store, "jobs").stdout
    whole = rasmine.json("jobs", "ingest", *dumps, "--store", tmp_path / "whole")
    assert (whole["jobs"], whole["rejected"]) == (9000, 1) and "RUNNING" not in whole["states"]
    for dump, ranks in zip([dumps[2], dumps[0], dumps[2], dumps[1]], [2, 3, None, 7]):
        summary = rasmine.json("jobs", "ingest", dump, "--store", tmp_path / "parts", "--append",
                               "--memory", "1M", ranks=ranks)
    assert summary == whole
    assert result(tmp_path / "parts") == result(tmp_path / "whole")
    assert not list((tmp_path / "parts").glob("*.partial"))


def test_an_unclosed_quote_is_named(refusal):
    assert "never closed" in refusal(as_csv(table(row(1))).replace("wing", '"wing', 1))


def test_info_describes_a_job_store(rasmine, read, store):
    assert read(CLEAN)[0] == rasmine.json("info", store)


def test_a_store_is_not_overwritten_unasked(rasmine, read, refusal, save, store):
    _, jobs = read(CLEAN)
    assert "already holds" in rasmine("jobs", "ingest", save(CLEAN), "--store", store).stderr
    assert "--append" in refusal(table(row(9)))
    assert "time zone" in refusal(table(row(9)), "--append", "--timezone", "Asia/Tokyo")
    assert "not sacct output" in refusal("nonsense", "--append")
    assert rasmine.rows("export", store, "jobs", "--raw") == jobs


def test_a_second_writer_is_refused(read, refusal, store):
    read(CLEAN)
    with open(next(store.glob("*lock*")), "r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another rasmine" in refusal(table(row(9)), "--append")


def test_a_damaged_store_is_refused_and_can_be_replaced(rasmine, read, store, tmp_path):
    read(CLEAN)
    shutil.copytree(store, tmp_path / "cut")
    sound = (store / "jobs.h5").read_bytes()
    (tmp_path / "cut" / "jobs.h5").write_bytes(sound[:2000])
    (store / "jobs.h5").write_bytes(sound.replace(b"/proj/wing", b"/proj/wong", 1))
    assert "damaged" in rasmine.error("export", tmp_path / "cut", "jobs")
    assert "damaged" in rasmine.error("jobs", "evaluate", store, ranks=2)
    assert read(CLEAN)[0]["jobs"] == 3


@pytest.mark.parametrize("name, jobs, completed, failed", [
    ("llnl-thunder.swf.gz", 121039, 104162, 8856), ("kth-sp2.swf.gz", 27992, 20483, 7509),
    ("iu-mason.sacct.gz", 16140, 12793, 2628), ("drac-graham.sacct.gz", 133025, 110171, 9490)])
def test_real_traces(rasmine, data, store, name, jobs, completed, failed):
    summary = rasmine.json("jobs", "ingest", data / "jobs" / name, "--store", store)
    states = summary["states"]
    assert (summary["jobs"], states["COMPLETED"], states["FAILED"]) == (jobs, completed, failed)


def test_a_file_that_grew_has_its_rejected_rows_counted_once(rasmine, save, store):
    rows = [row(1), "not|a|job", row(2)]
    for more in ([], [row(3)], [row(3), row(4)]):
        summary = rasmine.json("jobs", "ingest", save(table(*rows, *more)), "-o", store, "--append")
    assert (summary["jobs"], summary["rejected"]) == (4, 1)


def test_a_half_written_jobcomp_line_waits(rasmine, fixtures, save, store, tmp_path):
    text = (fixtures / "sacct-forms" / "jobcomp-filetxt.txt").read_text()
    # Without its task number, this line would pass for a job of its own.
    cut = save(text[:text.index(" ArrayTaskId=")])
    assert "waits" in rasmine("jobs", "ingest", cut, "-o", store, "--append").stderr
    assert rasmine.json("jobs", "ingest", save(text), "-o", store, "--append") == rasmine.json(
        "jobs", "ingest", save(text), "-o", tmp_path / "whole")
