"""Jobs that ran more than once, or that several records tell of. All is made up."""

import json
import random
import time

import pytest

BEGIN = 1741082400


@pytest.fixture
def read(rasmine, tmp_path):
    stores = iter(range(100))

    def read(*texts, keys=("state",), append=False, options=(), ranks=None):
        store = tmp_path / f"store{next(stores)}"
        files = [tmp_path / f"in{i}" for i in range(len(texts))]
        for file, text in zip(files, texts):
            file.write_text(text)
        for some in [[file] for file in files] if append else [files]:
            rasmine("jobs", "ingest", *some, "-o", store, "--append", *options, ranks=ranks)
        return [" ".join(job[key] for key in keys).strip()
                for job in rasmine.rows("export", store, "jobs", "--raw")]
    return read


def pbs(kind, at, start=None, more="", job="41.srv", offset=-5 * 3600):
    stamp = time.strftime("%m/%d/%Y %H:%M:%S", time.gmtime(BEGIN + at + offset))
    if start is None:
        return f"{stamp};{kind};{job};\n"
    end = "" if kind == "S" else f" end={BEGIN + at}"
    return f"{stamp};{kind};{job};user=ann ctime={BEGIN} start={BEGIN + start}{end} {more}\n"


def torque_rerun(job="41.srv", offset=-5 * 3600):
    return [pbs(*record, job=job, offset=offset) for record in (
        ("S", 0, 0, "owner=a exec_host=c6/0"), ("R", 3600), ("S", 3600, 3600, "exec_host=c9/0"),
        ("E", 7200, 3600, "owner=a exec_host=c9/0 Exit_status=0"))]


RUN_KEYS = ("state", "node_list", "end")
RUNS = ["REQUEUED c6 2025-03-04T11:00:00.000000Z", "COMPLETED c9 2025-03-04T12:00:00.000000Z"]


@pytest.mark.parametrize("job, offset", [("41.srv", -5 * 3600), ("41", 20_700)])
def test_torques_bare_rerun_ends_the_run_at_its_stamp(read, job, offset):
    lines = torque_rerun(job, offset)
    assert read("".join(reversed(lines)), keys=RUN_KEYS) == RUNS
    assert read(lines[0], "".join(lines[1:]), "".join(lines), keys=RUN_KEYS, append=True) == RUNS


def test_a_rerun_with_no_zone_or_no_record(read):
    first, rerun, *rest = torque_rerun()
    assert read(first, rerun, keys=RUN_KEYS, options=["--timezone=America/New_York"]) == RUNS[:1]
    assert read(first + "".join(rest), keys=RUN_KEYS) == ["REQUEUED c6", RUNS[1]]


def test_reruns_at_any_rank_count(read):
    text = "".join(line for job in range(600) for line in torque_rerun(f"{job}.srv"))
    assert read(text, keys=RUN_KEYS, ranks=3) == RUNS * 600


def test_a_rerun_for_a_lost_node(read):
    ends = ["Exit_status=-20", "Exit_status=-14", "Exit_status=-4", "Exit_status=-11",
            "Exit_status=271", "owner=a Exit_status=-11"]
    text = "".join(pbs("R", 100 * i + 50, 100 * i, more) for i, more in enumerate(ends))
    assert read(text) == ["NODE_FAIL"] * 3 + ["REQUEUED"] * 3


def test_cpus_and_gpus_of_pbs(read):
    cases = {"exec_host=a/0-3,6+b/0 Resource_List.ncpus=1": "6",
             "exec_host=a/0+a/1 Resource_List.nodes=a:ppn=2:gpus=1:shared": "2 1",
             "Resource_List.nodes=2:ppn=4:gpus=2+b:ppn=1:gpus=1#excl": "9 5",
             "exec_host=a/0 exec_gpus=a-gpu/0-2+b-gpu/0 Resource_List.ncpus=8": "8 4",
             "exec_host=a/0*8+b/0*8 Resource_List.select=2:ncpus=8:ngpus=4": "16 8"}
    text = "".join(pbs("E", 60, 0, f"{more} Exit_status=0", job=f"{i}.srv")
                   for i, more in enumerate(cases))
    assert read(text, keys=("cpus", "gpus")) == list(cases.values())


def grid_engine(job, host, start, end, task="NONE", failed=0):
    submit = BEGIN if task == "NONE" else 0
    return (f"all.q:{host}:aero:ann:wing:{job}:sge:0:{submit}:{BEGIN + start}:{BEGIN + end}:"
            f"{failed}:0{':0' * 18}:aero:all:mpi:8:0:1.5:0.5:0.0:NONE:0.0:{task}:1.0:0:0\n")


def parallel_job(job):
    return [grid_engine(job, "cn3", 9, 500, "1.cn3"), grid_engine(job, "cn1", 12, 601, "1.cn1"),
            grid_engine(job, "cn1", 20, 30, "2.cn1"), grid_engine(job, "cn2", 10, 600, failed=25),
            grid_engine(job, "cn8", 701, 900, "1.cn8"), grid_engine(job, "cn7", 700, 900)]


def test_every_host_of_a_parallel_job(read):
    keys, runs = ("nodes", "node_list"), ["3 cn2,cn1,cn3", "2 cn7,cn8"]
    lines = parallel_job(1)
    assert read("".join(lines[:4]), "".join(lines[3:]), keys=keys, append=True) == runs
    lines = [line for job in range(1, 1501) for line in parallel_job(job)]
    random.Random(1).shuffle(lines)
    assert read("".join(lines), keys=keys, options=["--memory=4M"], ranks=3) == runs * 1500


def table(*rows, columns="JobID,User,Start,End,State"):
    return f"Submit,{columns}\n" + "".join(f"{BEGIN},{row}\n" for row in rows)


def test_runs_that_do_not_overlap_stay_apart(read):
    def run(start, end, state):
        return f"1,ann,{start and BEGIN + start},{end and BEGIN + end},{state}"
    rows = [run(1, 50, "EXIT"), run(50, 90, "PREEMPTED"), run(0, 200, "CANCELLED")]
    assert read(table(*rows)) == ["FAILED", "PREEMPTED", "CANCELLED"]
    assert read(table(run(1, 0, "RUNNING"), run(300, 900, "FAILED"), run(0, 900, "FAILED"),
                      run(400, 900, "FAILED"))) == ["FAILED"]


def test_a_step_shows_a_lack_of_memory_wherever_it_stands(read):
    rows = [f"{job},{user},{BEGIN + 1},{BEGIN + 9},{state}" for job, user, state in (
        (1, "ann", "FAILED"), ("1.0", "", "OUT_OF_ME+"), (2, "ann", "COMPLETED"),
        ("2.0", "", "OUT_OF_MEMORY"), (3, "ann", "FAILED"), ("3.batch", "", "FAILED"),
        ("12345679_10", "ann", "FAILED"), ("12345679_10+", "", "OUT_OF_MEMORY"))]
    states = ["OUT_OF_MEMORY", "COMPLETED", "FAILED", "OUT_OF_MEMORY"]
    assert read(table(*rows)) == states
    assert read(table(*reversed(rows[:6]))) == states[:3]


def test_states_and_steps_in_json(read):
    cases = [(["PENDING", "RESIZING"], "COMPLETED", "RESIZING"),
             (["COMPLETED", "COMPLETING"], "OUT_OF_MEMORY", "COMPLETED"),
             (["FAILED"], ["OUT_OF_MEMORY"], "OUT_OF_MEMORY"),
             ("FAILED", "OUT_OF_MEMORY", "OUT_OF_MEMORY"), ("FAILED", "FAILED", "FAILED")]
    jobs = [{"job_id": i + 1, "user": "ann", "state": {"current": state},
             "time": {"submission": BEGIN, "start": BEGIN, "end": BEGIN + 9},
             "steps": [{"step": {"name": "OUT_OF_MEMORY"}, "state": step}]}
            for i, (state, step, _) in enumerate(cases)]
    assert read(json.dumps({"jobs": jobs}, indent=1)) == [case[2] for case in cases]


def test_a_table_of_slurms_database(read):
    states = {"3": "COMPLETED", "5.0": "FAILED", "7": "NODE_FAIL", "11": "OUT_OF_MEMORY",
              "1024": "REQUEUED", "8 192": "RESIZING", "32774": "TIMEOUT"}
    rows = [f"{i},7,{BEGIN},{BEGIN + 9},{number},512" for i, number in enumerate(states)]
    text = table(*rows, f"9,7,{BEGIN},0,1,0",
                 columns="id_job,id_user,time_start,time_end,state,exit_code")
    assert read(text, keys=("state", "exit_code")) == [
        *(f"{state} 2" for state in states.values()), "RUNNING"]


def test_other_numbered_states_are_refused(rasmine, tmp_path):
    text = table(*(f"{i},ann,{BEGIN},{BEGIN + 9},{i % 2}" for i in range(9)))
    assert "write the states as words" in rasmine.error("jobs", "ingest", "-", "-o", tmp_path,
                                                        stdin=text)


def test_requests_under_other_names(read):
    text = table(*(f"{i},ann,{BEGIN + 9},FAILED,2,72,4,{limit}"
                   for i, limit in enumerate(["3600.0", "0 days 01:00:00"])),
                 columns="id,user,end,state,nodes_req,processors_req,gpus_req,wallclock_req")
    assert read(text, keys=("nodes", "cpus", "gpus", "time_limit_minutes")) == ["2 72 4 60"] * 2
