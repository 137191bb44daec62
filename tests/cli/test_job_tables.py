"""Rows of sacct that do not read in one plain way."""

import random
import shutil

import pytest

TIMES = "2025-03-04T10:00:00|2025-03-04T11:00:00|FAILED"


@pytest.fixture
def read(rasmine, tmp_path):
    def read(lines, *keys, options=(), ranks=None):
        (tmp_path / "in").write_text("\n".join(lines) + "\n")
        shutil.rmtree(tmp_path / "store", ignore_errors=True)
        errors = rasmine("jobs", "ingest", tmp_path / "in", "-o", tmp_path / "store",
                         *options, ranks=ranks).stderr
        rows = rasmine.rows("export", tmp_path / "store", "jobs", "--raw")
        return [" ".join(job[key] for key in keys) for job in rows], errors
    return read


@pytest.mark.parametrize("column, ranks", [("Constraints", None), ("Comment", 3)])
def test_a_bar_in_any_free_text_shifts_no_row(read, column, ranks):
    rng = random.Random(1)
    jobs = [(i, rng.choice(["", "ice", "ice|rome", "a|b|c"]), rng.choice(["ann", "bob"]),
             rng.choice(["batch", "gpu"]), rng.choice(["wing", "mesh", f"x|{i}"]))
            for i in range(1500)]
    rows = ["|".join(map(str, job)) + f"|{TIMES}" for job in jobs]
    rng.shuffle(rows)
    found, errors = read([f"JobID|{column}|User|Partition|JobName|Submit|End|State", *rows],
                         "user", "partition", "name", ranks=ranks)
    assert found == [" ".join(job[2:]) for job in jobs]
    assert "rejected" not in errors and "likeliest" in errors


def test_a_row_that_nothing_settles_is_rejected(read):
    found, errors = read(["JobID|User|Comment|JobName|Submit|End|State", f"1|ann||wing|{TIMES}",
                          f"2|ann|a|b|c|{TIMES}", f"3|ann|a|b|wing|{TIMES}"], "job_id", "name")
    assert found == ["1 wing", "3 wing"]
    assert "in:3: a value holds '|', and the row does not show which" in errors


def test_lists_under_a_comma_as_delimiter(read):
    header = "JobID,User,Submit,End,State,Partition,NodeList,Account,ExitCode,AllocTRES,WorkDir"
    start = "ann," + TIMES.replace("|", ",")
    found, _ = read([header, f"1,{start},gpu,g1,aero,1:0,cpu=4,gres/gpu=2,node=1,/a,b",
                     f"2,{start},gpu,g[1,3],h1,aero,1:0,cpu=4,node=3,/a"],
                    "partition", "node_list", "account", "gpus", "workdir")
    assert found == ["gpu g1 aero 2 /a,b", "gpu g[1,3],h1 aero 0 /a"]


SCRIPT = "\n".join(["sbatch --wrap cat in | sort", "# a remark", "", "echo job start by user",
                    "grep x y | wc -l || true", *["make", "srun ./a --steps 1"] * 100])


@pytest.mark.parametrize("after, value", [("", ""), ("|", "|"), ("|WorkDir", "|/w")])
def test_a_script_in_the_submit_line(read, after, value):
    rows = [f"{i}|ann|{TIMES}|{SCRIPT if i % 2 else 'sbatch a.sh'}{value}" for i in range(4)]
    found, errors = read([f"JobID|User|Submit|End|State|SubmitLine{after}", *rows[:2], "9|ann|2025",
                          *rows[2:]], "job_id", "workdir")
    assert found == [f"{i} {value[1:]}" for i in range(4)]
    assert errors.count("rejected") == 1 and "in:208: " in errors


@pytest.mark.parametrize("tasks, found, remark", [
    ("[0x8000000000000000C5]", [0, 2, 6, 7, 71], ""), ("[1,3-4,17...]", [1, 3, 4], "BITSTR_LEN"),
    ("[1,3-4,+", [1, 3, 4], "BITSTR_LEN"), ("[1-2%+", [1, 2], ""), ("[1-9...]", [], "BITSTR_LEN"),
    ("[5-1]", [], "in:3: '7_[5-1]' is not a list")])
def test_waiting_tasks(read, tasks, found, remark):
    ids, errors = read(["JobID|User|Submit|End|State", f"1|ann|{TIMES}",
                        f"7_{tasks}|ann|2025-03-04T10:00:00|Unknown|PENDING"], "job_id")
    assert ids == ["1", *(f"7_{task}" for task in found)]
    assert remark in errors and ("BITSTR_LEN" in errors) == (remark == "BITSTR_LEN")


@pytest.mark.parametrize("duration", ["1 days 02:00:00", "1 day, 2:00:00", "P1DT2H0M0S", "PT26H",
                                      "1 days 02:00:00.000000000"])
def test_durations_as_python_writes_them(read, duration):
    found, _ = read(["JobID,User,Submit,Start,Elapsed,Timelimit,State",
                     f'1,ann,2025-03-04,2025-03-04,"{duration}","{duration}",FAILED'],
                    "end", "time_limit_minutes")
    assert found == ["2025-03-05T02:00:00.000000Z 1560"]


@pytest.mark.parametrize("cut", [250, 400, -20])
def test_many_broken_wide_rows_spoil_no_other(read, fixtures, cut):
    header, first = (fixtures / "sacct-forms" / "all-fields.txt").read_text().splitlines()[:2]
    rows = [first.replace("|root|1|1|p|", f"|root|{i}|{i}|p|")[:None if i % 100 == 0 else cut]
            for i in range(300)]
    found, _ = read([header, *rows], "job_id", options=["--max-rejected", "100%"])
    assert found == [str(i) for i in range(0, 300, 100)]
