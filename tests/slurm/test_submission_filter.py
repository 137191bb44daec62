"""Jobs that really ran go through sacct and training to the sbatch filter."""

import os
import re
import time

import pytest


def install_filter(site, program, model, recent=""):
    script = (site.jobs / "cli_filter.lua").read_text()
    script = re.sub(r'(?m)^(local RASMINE = ).*', rf'\1"{program}"', script)
    script = re.sub(r'(?m)^(local MODEL = ).*', rf'\1"{model}"', script)
    script = re.sub(r'(?m)^(local RECENT = ).*', rf'\1"{recent}"', script)
    (site.folder / "cli_filter.lua").write_text(script)
    (site.folder / "slurm.conf").write_text(
        f"Include {site.cluster}/slurm.conf\nCliFilterPlugins=lua\n")
    site.environment["SLURM_CONF"] = str(site.folder / "slurm.conf")


def install_stand_in(site, body):
    program = site.folder / "stand-in"
    program.write_text(f"#!/bin/sh\n{body}\n")
    program.chmod(0o755)
    install_filter(site, program, "model")


def advice(site, *options):
    """Submits a script on standard input, checks that it arrived whole, and returns the advice."""
    script = "#!/bin/sh\necho intact\n"
    done = site.run("sbatch", "--parsable", "--hold", *options, stdin=script)
    job = str(int(done.stdout))
    assert site.run("scontrol", "write", "batch_script", job, "-").stdout == script
    site.run("scancel", job)
    return done.stderr


def ended_in_accounting(site, jobs):
    states = site.run("sacct", "-X", "-o", "State", "-j", ",".join(jobs)).stdout
    return states.count("COMPLETED") + states.count("FAILED")


def test_jobs_that_ran_here_set_the_risk(rasmine, site):
    # Features use only outcomes known at submission, so the jobs run in waves.
    arrays = []
    for _ in range(4):
        for name, command in [("doomed", "false"), ("sound", "true")]:
            arrays.append(site.run("sbatch", "--parsable", "--array=1-12", "-J", name,
                                   "--wrap", command).stdout.strip())
        site.wait_until(lambda: ended_in_accounting(site, arrays) == 12 * len(arrays))

    site.set(JOB_TRAIN_OPTIONS=["--history-delay", "0"])
    site.finish(site.submit("job-failures.sbatch"))
    stored = rasmine("export", site.work / "jobs", "jobs").stdout.splitlines()
    assert sum(str(site.folder) in row and "doomed" in row and "FAILED" in row
               for row in stored) == 48

    install_filter(site, rasmine.path, site.published / "jobs.model")
    doomed, sound = advice(site, "-J", "doomed"), advice(site, "-J", "sound")
    assert doomed == ("rasmine: Your last 8 `doomed` jobs failed within a minute with exit code 1; "
                      "check their output first.\n")
    assert sound == ""
    assert "try one before you submit 500" in advice(site, "-J", "doomed", "--array=1-500")
    assert site.run("sbatch", "--quiet", "-J", "doomed", "--wrap", "true").stderr == ""


@pytest.fixture
def short_partition(site):
    """The default one, for a while."""
    site.run("scontrol", "create", "PartitionName=short", "Nodes=node1", "DefaultTime=1",
             "MaxTime=10", "Default=YES")
    yield
    site.run("scontrol", "update", "PartitionName=main", "Default=YES")
    site.run("scancel", "--partition=short")
    site.wait_until(lambda: not site.run("squeue", "-h", "-p", "short").stdout)
    site.run("scontrol", "delete", "PartitionName=short")


def train_on_past_jobs(rasmine, site, jobs):
    """Each job is (name, partition, minutes, state), and they ran in the last hours."""
    user, begin = site.run("id", "-un").stdout.strip(), int(time.time()) - 600 * len(jobs)
    rows = ["JobID|User|JobName|Partition|TimelimitRaw|State|Submit|Start|End|NNodes|ReqCPUS"]
    for i, job in enumerate(jobs):
        start = begin + 600 * i
        rows.append("|".join(map(str, [i + 1, user, *job, start, start, start + 60, 1, 1])))
    rasmine("jobs", "run", "-", "-o", site.folder / "store", "--history-delay", "1h",
            stdin="\n".join(rows))
    return site.folder / "store" / "jobs.model"


def test_the_fourth_sbatch_after_three_timeouts(rasmine, site, short_partition):
    past = [job for i in (1, 2, 3) for job in [(f"wing_{i}", "short", 1, "TIMEOUT"),
                                               ("healthy", "short", 1, "COMPLETED")]]
    install_filter(site, rasmine.path, train_on_past_jobs(rasmine, site, past))
    told = ("rasmine: Your last 3 `wing_*` jobs hit their 0:01:00 limit. "
            "Ask for more with --time, or save checkpoints.\n")
    for options in ([], ["-p", "short"], ["-t", "1"], ["-p", "main", "-t", "1", "--mem=1"]):
        assert advice(site, "-J", "wing_4", *options) == told
        assert advice(site, "-J", "healthy", *options) == ""
    # The other partition has no limit.
    for options in (["-t", "5"], ["-p", "main"]):
        assert advice(site, "-J", "wing_4", *options) == ""


def test_defaults_are_scored_as_the_accounting_records_them(rasmine, site, short_partition):
    """Only the jobs of the very same partition, limit and size have failed."""
    job = site.run("sbatch", "--parsable", "-n2", "-c2", "--wrap", "true").stdout.strip()
    sacct = ["sacct", "-nXP", "-j", job, "-o", "User,Partition,Timelimit,NNodes,ReqCPUS"]
    # A short job's end can reach the accounting before its request.
    site.wait_until(lambda: "|short|" in site.run(*sacct).stdout)
    user, request = site.run(*sacct).stdout.strip().split("|", 1)
    rows = [f"{i}|{user}|{request if i % 2 else 'main|5|1|4'}|{'FAILED' if i % 2 else 'COMPLETED'}|"
            f"{1_700_000_000 + 600 * i}|{1_700_000_100 + 600 * i}" for i in range(1, 41)]
    rasmine("jobs", "run", "-", "-o", site.folder / "store", stdin="\n".join(
        ["JobID|User|Partition|Timelimit|NNodes|ReqCPUS|State|Submit|End", *rows]))
    install_filter(site, rasmine.path, site.folder / "store" / "jobs.model")
    told = advice(site, "-n2", "-c2")
    assert "Your last 8 jobs with these resources failed" in told
    assert told == advice(site, "-n2", "-c2", "-p", "short", "-t", "1", "-N1")
    assert advice(site, "-n2", "-c2", "-p", "main", "-t", "5") == ""


@pytest.fixture(scope="module")
def model(rasmine, tmp_path_factory):
    """Trained on simulated jobs, so it knows nothing of those that run here."""
    folder = tmp_path_factory.mktemp("model")
    rasmine("simulate", "jobs", "-o", folder / "trace", "--jobs", 4000, "--days", 5)
    rasmine("jobs", "run", folder / "trace", "-o", folder / "store", "--trees", 12,
            "--min-precision", "20%")
    return folder / "store" / "jobs.model"


def test_recent_jobs_reach_the_advice(rasmine, site, model):
    array = site.run("sbatch", "--parsable", "--array=1-8", "-J", "fresh", "--wrap", "false")
    site.wait_until(lambda: ended_in_accounting(site, [array.stdout.strip()]) == 8)
    site.run(site.jobs / "recent-jobs.sh")
    recent = site.published / "recent-jobs.txt"
    assert "fresh" not in recent.read_text() and str(site.folder) not in recent.read_text()
    assert recent.stat().st_mode & 0o777 == 0o644 and not list(site.work.iterdir())

    install_filter(site, rasmine.path, model)
    assert advice(site, "-J", "fresh") == ""
    install_filter(site, rasmine.path, model, recent)
    assert "jobs failed" in advice(site, "-J", "fresh")


def test_bad_recent_jobs_never_stop_a_submission(rasmine, site):
    model = train_on_past_jobs(rasmine, site, [("sbatch", "main", 1, "FAILED")] * 3)
    install_filter(site, rasmine.path, model)
    from_the_model = advice(site)
    assert "jobs failed" in from_the_model
    (site.folder / "damaged").write_text("not accounting\n")
    for recent in ("it's missing", "damaged"):
        install_filter(site, rasmine.path, model, site.folder / recent)
        assert advice(site) == from_the_model
    os.mkfifo(site.folder / "stuck")
    install_filter(site, rasmine.path, model, site.folder / "stuck")
    assert advice(site) in ("", from_the_model)


def test_names_and_paths_stay_data(site):
    install_stand_in(site, r"printf '%s\0' " + '"$@" >arguments; echo "Advice: none"')
    name = "-it's $(touch made) `touch made`; \"%s\" \\\n'; touch made; '"
    folder = site.folder / "a'b $(touch made)"
    folder.mkdir()
    printed = advice(site, f"--job-name={name}", f"--chdir={folder}", "-n2", "-c3", "-t90")
    assert printed == "rasmine: none\n"
    arguments = set((site.folder / "arguments").read_text().split("\0"))
    assert {f"--name={name}", f"--workdir={folder}", "--cpus=6", "--partitions=-",
            "--time-limit=01:30:00"} <= arguments
    assert not (site.folder / "made").exists()


def test_an_unnamed_job_is_named_after_its_script(site):
    install_stand_in(site, 'echo "Advice: $*"')
    (site.folder / "solve.sh").write_text("#!/bin/sh\n")
    printed = site.run("sbatch", "--test-only", "solve.sh", "argument").stderr
    assert "--name=solve.sh " in printed and "--time-limit" not in printed


@pytest.mark.parametrize("fault", ["echo broken >&2; exit 1", "kill -SEGV $$", "yes", "cat",
                                   "trap '' TERM; sleep 600"])
def test_a_faulty_program_never_stops_a_submission(site, fault):
    install_stand_in(site, fault)
    assert advice(site) == ""


@pytest.mark.parametrize("fault", ["exit 1", "sleep 600"])
def test_a_faulty_scontrol_never_stops_a_submission(rasmine, site, fault):
    model = train_on_past_jobs(rasmine, site, [("sbatch", "main", 1, "FAILED")] * 3)
    install_stand_in(site, fault)
    install_filter(site, rasmine.path, model)
    script = site.folder / "cli_filter.lua"
    script.write_text(script.read_text().replace('"scontrol"', f'"{site.folder}/stand-in"'))
    told = advice(site)
    # A stuck one is killed just as the time for the advice runs out.
    assert "jobs failed" in told or (told == "" and "sleep" in fault)


def test_a_missing_program_or_bad_model_never_stops_a_submission(rasmine, site):
    (site.folder / "damaged").write_text("not a model")
    os.mkfifo(site.folder / "stuck")
    for program, model in [("/missing", "damaged"), (rasmine.path, "missing"),
                           (rasmine.path, "damaged"), (rasmine.path, "stuck")]:
        install_filter(site, program, site.folder / model)
        assert advice(site) == ""
