"""The accounting of PBS, Torque, LSF and Grid Engine, and tables made of it. All is made up."""

import gzip
import re
import shutil

import pytest

KEYS = ("job_id", "state", "node_list", "exit_code", "signal")
GRID_ENGINE = [
    "1 COMPLETED cn1 0", "3 TIMEOUT cn1 137 9", "4 TIMEOUT cn1 137 9", "5 OUT_OF_MEMORY cn1 137 9",
    "6 FAILED cn1 137 9", "7 REQUEUED cn1 99", "7 COMPLETED cn1 0", "8 FAILED cn1 0",
    "2.4 FAILED cn1 1"]
JOBS = {
    "openpbs.log": [
        "1.srv COMPLETED cn1,cn2 0", "2.srv TIMEOUT cn1 -29", "3.srv OUT_OF_MEMORY cn1 -27",
        "4.srv CANCELLED cn1 271 15", "5.srv TIMEOUT cn1 271 15", "6.srv NODE_FAIL cn3 -14",
        "6.srv COMPLETED cn4 0", "8.srv RUNNING cn5", "7[1].srv FAILED cn1 1"],
    "torque.log": [
        "1.srv COMPLETED cn1,cn2 0", "2.srv TIMEOUT cn1 -11", "3.srv OUT_OF_MEMORY cn1 -10",
        "4.srv OUT_OF_MEMORY cn1 271 15", "5.srv FAILED cn1 267 11"],
    "lsb.acct": [
        "1 COMPLETED cn1,cn2 0 0", "2 TIMEOUT cn3 140 0", "3 OUT_OF_MEMORY cn1 0 9",
        "4 CANCELLED  0 0", "6 REQUEUED cn1 130 0", "6 COMPLETED cn2 0 0", "5[2] FAILED cn1 3 0"],
    "grid-engine.txt": GRID_ENGINE, "grid-engine.jsonl": GRID_ENGINE}


@pytest.fixture
def read(rasmine, tmp_path):
    def read(content, *options, keys=KEYS, ranks=None):
        (tmp_path / "in").write_bytes(content if isinstance(content, bytes) else content.encode())
        if "--append" not in options:
            shutil.rmtree(tmp_path / "store", ignore_errors=True)
        errors = rasmine("jobs", "ingest", tmp_path / "in", "-o", tmp_path / "store",
                         *options, ranks=ranks).stderr
        rows = rasmine.rows("export", tmp_path / "store", "jobs", "--raw")
        return [" ".join(job[key] for key in keys).strip() for job in rows], errors
    return read


@pytest.fixture
def sample(fixtures):
    return lambda name: (fixtures / "schedulers" / name).read_text()


@pytest.mark.parametrize("name", JOBS)
def test_states_nodes_and_exits_however_the_file_is_saved(read, sample, name):
    text = sample(name)
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.encode("utf-16"),
                  gzip.compress((text + "\n" + text).encode())):
        assert read(saved) == (JOBS[name], "")


@pytest.mark.parametrize("name, first", [
    ("openpbs.log", "wing workq fluid lab 2 24 4 60"), ("torque.log", "wing workq  2 6 2 60"),
    ("lsb.acct", 'wing "a" normal aero 2 4  60'), ("grid-engine.txt", "wing all.q aero 1 1  60")])
def test_what_a_job_asked_for(read, sample, name, first):
    jobs, _ = read(sample(name), keys=("user", "submit", "name", "partition", "account", "nodes",
                                       "cpus", "gpus", "time_limit_minutes"))
    assert jobs[0] == f"ann 2025-03-04T10:00:00.000000Z {first}"


def test_univas_milliseconds_and_further_fields(read, sample):
    line = re.sub(r":(1741\d{6})", r":\g<1>250", sample("grid-engine.txt").splitlines()[-4])
    jobs, _ = read(line + ":NONE:ann@login1:0:0:login1:/scratch/ann:qsub x:600.0:0\n",
                   keys=("state", "submit", "workdir"))
    assert jobs == ["CANCELLED 2025-03-04T10:00:00.250000Z /scratch/ann"]


@pytest.mark.parametrize("tail, minutes", [
    ('"" 1741082460 "" "" 0 0 43200 64 2048', "720"), ('"" 1741082460 "" "" 0 0 -1 240 2048', ""),
    ('"" 1741082460 "" "" 0 2 cn1 13 0 12 2 0 cn2 12 0 64 6 0 600 0 2048', "10"),
    ('"" 2 1032 "0" 1033 "0" 0 3600 16 2048', "60"), ('"" 0 0 0 64 2048', "")])
def test_lsfs_run_limit_as_servers_write_it(read, sample, tail, minutes):
    head = sample("lsb.acct").split(" 1040 ")[0]
    record = f'{head} 1040 {tail} "select[type == local] " "" -1 "" -1 0 "" 0 0 "" 60 "/a"\n'
    assert read(record, keys=("time_limit_minutes",))[0] == [minutes]


def test_the_limit_that_grid_engine_enforced(read, sample):
    fields = sample("grid-engine.txt").splitlines()[-4].split(":")
    ends = [(44, 0, "NONE"), (46, 0, "NONE"), (47, 0, "NONE"), (52, 0, "NONE"),
            (37, 600, "-l h_rt=86400,h_vmem=1G"), (37, 600, "-l h_rt=600,h_vmem=1G")]
    text = ""
    for number, (failed, ran, category) in enumerate(ends, start=1):
        fields[5], fields[11:14], fields[39] = number, (failed, 137, ran), category
        text += ":".join(map(str, fields)) + "\n"
    assert read(text, keys=("state",))[0] == ["TIMEOUT", *["OUT_OF_MEMORY"] * 4, "TIMEOUT"]


def test_a_pbs_server_named_batch_with_ports_and_spaces(read, sample):
    line = sample("torque.log").splitlines()[1].replace("2.srv", "2.batch")
    line = line.replace("=wing", "=left wing").replace("cn1/0", "cn1:15002/0+cn2:15002/0*8")
    assert read(line + "\n", keys=("job_id", "name", "node_list"))[0] == [
        "2.batch left wing cn1,cn2"]


def test_each_schedulers_jobs_are_victims(rasmine, fixtures, tmp_path):
    log = tmp_path / "messages"
    log.write_text("2025-03-04T09:00:00Z cn9 a: b\n"
                   "2025-03-04T10:09:00Z cn1.hpc.example.org kernel: Kernel panic - not syncing\n"
                   "2025-03-04T12:00:00Z cn9 a: b\n")
    for name, job in (("openpbs.log", "7[1].srv"), ("lsb.acct", "5[2]"),
                      ("grid-engine.txt", "2.4")):
        store = tmp_path / name
        rasmine("ingest", log, "--store", store)
        rasmine("jobs", "ingest", fixtures / "schedulers" / name, "--store", store)
        states = {row["job_id"]: row["state"] for row in rasmine.rows("export", store, "victims")}
        assert states[job] == "FAILED" and "COMPLETED" not in states.values()


@pytest.mark.parametrize("name", ["torque.log", "lsb.acct", "grid-engine.txt"])
def test_a_cut_record_is_named_and_a_last_one_waits(read, sample, name):
    text = sample(name)
    cut = text.splitlines()[-1][:130]
    assert "waits" in read(text + cut, "--append")[1]
    jobs, errors = read(f"{text}{cut}\n{text}")
    assert jobs == JOBS[name] and f"in:{len(text.splitlines()) + 1}: " in errors


def test_a_rerun_keeps_each_run_whatever_is_appended_first(read, sample):
    for line in reversed([line for line in sample("openpbs.log").splitlines() if ";6.srv" in line]):
        jobs, _ = read(line + "\n", "--append")
    assert jobs == ["6.srv NODE_FAIL cn3 -14", "6.srv COMPLETED cn4 0"]


@pytest.mark.parametrize("name, ranks", [("openpbs.log", 2), ("lsb.acct", 3),
                                         ("grid-engine.txt", 7)])
def test_ranks_divide_the_file(read, sample, name, ranks):
    text = "".join(sample(name).replace("17410", str(17410 + day)) + "damage\n" * (day == 70)
                   for day in range(100))
    alone = read(text)
    assert len(alone[0]) == 100 * len(JOBS[name]) and "rejected" in alone[1]
    assert read(text, ranks=ranks) == alone


def table(columns, *rows):
    times = "ann,2025-03-04 10:00,2025-03-04 10:01,2025-03-04 11:00"
    return f"user,submit,start,end,id,{columns}\n" + "".join(f"{times},{row}\n" for row in rows)


def test_tables_with_other_schedulers_states(read):
    def states(text):
        return read(text, keys=("state",))[0]
    assert states(table("job_state,Exit_status", "1,F,0.0", "2,F,-29", "3,C,-11", "4,F,2e0", "5,Q,",
                        "6,R,")) == ["COMPLETED", "TIMEOUT", "TIMEOUT", "FAILED", "PENDING",
                                     "RUNNING"]
    assert states(table("state,exit_code", "1.srv,F,0")) == ["COMPLETED"]
    assert states(table("state,exit_code", "1,F,0:9", "2,CD,0:0")) == ["FAILED", "COMPLETED"]
    assert states(table("failed,exit_status", "1,0,0", "2,37 : enforced,137 (Killed)")) == [
        "COMPLETED", "TIMEOUT"]
    assert states(table("stat", "1,DONE", "2,EXIT", "3,RUN")) == ["COMPLETED", "FAILED", "RUNNING"]
    assert "in:3: in PBS the state F only means finished" in read(
        table("state", "1.srv,R", "2.srv,F"))[1]


def test_a_task_is_told_from_a_step(read):
    rows = ["1,FAILED", "1.0,FAILED", "1.1,FAILED", "2.1,FAILED", "2.2,FAILED", "3.1-5:2,PENDING",
            "4.0,FAILED"]
    assert read(table("state", *rows), keys=("job_id",))[0] == [
        "1", "4", "2.1", "2.2", "3.1", "3.3", "3.5"]
