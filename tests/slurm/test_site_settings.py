"""What the scripts of jobs/ make of the site file, of young logs and of the published model."""

import re
import shutil
import stat
import time


def write_log(site, incidents, precursor="fan slow", start=1117000000):
    """A precursor every 10 hours, the first `incidents` of them followed by a failure."""
    def line(second, text):
        return (f"- {start + second} 2005.05.25 R00-M0-N0 2005-05-25-00.00.00.000000 "
                f"R00-M0-N0 RAS KERNEL {text}\n")

    lines = []
    for index in range(incidents + 1):
        lines.append(line(index * 36000, f"INFO {precursor}"))
        if index < incidents:
            lines.append(line(index * 36000 + 1200, "FATAL it broke"))
    (site.logs / "ras.log").write_text("".join(lines))


def run_job(site, script, state="COMPLETED"):
    job = site.submit(script)
    site.finish(job, state)
    return site.output(job)


def record_steps(site):
    """Runs each step without ranks, and returns a function that gives a step's arguments."""
    launcher, steps = site.folder / "launcher", site.folder / "steps"
    launcher.write_text('#!/bin/sh\necho "$*" >>steps\nexec "$@"\n')
    launcher.chmod(0o755)
    site.set(LAUNCHER=[launcher])
    return lambda step: re.search(rf"(?m)^\S+ {step} (.*)", steps.read_text())[1]


def test_by_default_others_can_read_the_model_that_the_filter_names(site):
    home = site.folder / "home"
    home.mkdir(mode=0o700)
    printed = site.run("env", "-u", "RASMINE_SITE", f"HOME={home}", "bash", "-ec",
                       'umask 077; source "$0"; echo model >jobs.model; publish jobs.model 644',
                       site.jobs / "common.sh")
    named = re.search(r'local MODEL = "/home/rasmine/(.*)"',
                      (site.jobs / "cli_filter.lua").read_text())[1]
    modes = {str(path.relative_to(home)): stat.S_IMODE(path.stat().st_mode)
             for path in home.rglob("*")}
    assert modes == {"rasmine": 0o755, "rasmine/work": 0o700, "rasmine/published": 0o755,
                     named: 0o644}
    assert f"{home} is closed" in printed.stderr and "rasmine is closed" not in printed.stderr


def test_each_step_gets_its_options_and_rule_changes_are_listed(rasmine, site):
    arguments = record_steps(site)
    site.set(MEMORY="48M", PREDICTION_OPTIONS=["--window", "2h"],
             EVALUATE_OPTIONS=["--cv", "kfold"], TRAIN_OPTIONS=["--predictor", "rules"])
    site.published.mkdir()
    (site.published / "ras.model").write_text("damaged")
    write_log(site, 20)
    assert "the rules predictor" in run_job(site, "retrain.sbatch")
    for step in ("mine", "evaluate", "train"):
        assert "--memory 48M --window 2h" in arguments(step)
    assert "--cv kfold" in arguments("evaluate")
    assert (site.published / "ras.model.previous").read_text() == "damaged"

    write_log(site, 20, "door open")
    assert re.search("1 rules? appeared, 1 vanished", run_job(site, "retrain.sbatch"))

    model = (site.published / "ras.model").read_bytes()
    write_log(site, 3)
    run_job(site, "retrain.sbatch", "FAILED")
    assert rasmine.json("info", site.work / "ras")["incidents"] == 20
    for store in ("ras", "ras.new"):
        shutil.rmtree(site.work / store)
    assert "Earlier runs had enough incidents" in run_job(site, "retrain.sbatch", "FAILED")
    assert (site.published / "ras.model").read_bytes() == model


def test_a_young_log_is_no_failure(rasmine, site):
    write_log(site, 0)
    assert "no model to publish yet" in run_job(site, "retrain.sbatch")
    assert not list(site.published.iterdir())
    assert (site.work / "ras").exists() and (site.work / "ras-report.html").exists()

    write_log(site, 4)
    assert "not validated" in run_job(site, "nightly.sbatch")
    assert rasmine("predict", "--model", site.published / "ras.model", site.logs).stdout


def test_a_wrong_option_is_not_taken_for_a_young_log(site):
    site.set(LAUNCHER=["env"], EVALUATE_OPTIONS=["--cv", "sideways"])
    write_log(site, 4)
    assert "sideways" in run_job(site, "nightly.sbatch", "FAILED")
    assert not list(site.published.iterdir())


def test_the_job_model_is_trained_within_memory_and_for_stale_history(site):
    arguments = record_steps(site)
    site.set(MEMORY="48M")
    job = site.run("sbatch", "--parsable", "--wrap", "true").stdout.strip()
    site.wait_until(lambda: "COMPLETED" in site.run("sacct", "-X", "-j", job).stdout)
    run_job(site, "job-failures.sbatch")
    assert "--memory 48M" in arguments("jobs ingest")
    assert "--memory 48M --history-delay 1h" in arguments("jobs train")


def test_the_nightly_run_takes_jobs_and_nodes_and_an_older_site_file(rasmine, site):
    write_log(site, 4)
    settings = site.folder / "site.conf"
    settings.write_text(re.sub(r"(?m)^(NODES_FILE|JOIN_JOBS|HISTORY_START|REPAIR|METRICS).*", "",
                               settings.read_text()))
    site.set(LAUNCHER=["env"])
    run_job(site, "nightly.sbatch")
    assert "job_store" not in rasmine.json("info", site.work / "ras")

    (site.folder / "the nodes.csv").write_text("node,model\nR00-M0-N[0-6],a\n")
    site.set(NODES_FILE=site.folder / "the nodes.csv", JOIN_JOBS="yes")
    run_job(site, "nightly.sbatch")
    assert rasmine.json("info", site.work / "ras")["job_store"]["jobs"] > 0
    assert "7 nodes in the inventory" in (site.work / "outages.txt").read_text()


def test_slurm_alone_is_enough_and_a_retraining_keeps_what_it_told(rasmine, site):
    site.set(LOGS=[], JOIN_JOBS="yes")
    run_job(site, "nightly.sbatch")
    assert "1 node in the inventory" in (site.work / "outages.txt").read_text()
    events = site.work / "ras/from-slurm/events.txt"
    told = events.read_text()
    site.set(LAUNCHER=["env"])
    run_job(site, "retrain.sbatch")
    assert events.read_text().startswith(told) and events.read_text() != told
    assert rasmine.json("info", site.work / "ras")["job_store"]["jobs"] > 0


def test_the_nightly_run_writes_the_repair_list_and_the_metrics(rasmine, site):
    textfiles = site.folder / "the textfiles"
    # Of 80 failures, 10 hours apart, the last 23 are within 10 days.
    write_log(site, 80, start=int(time.time()) - 80 * 36000 - 18000)
    site.set(REPAIR_LIST_OPTIONS=["--horizon", "3d"], METRICS_DIR=textfiles, METRICS_DAYS=10)
    # Read in this zone, a time without one would let in a 24th.
    site.set(INGEST_OPTIONS=["--timezone", "+09:00"])
    assert "Going on without a new" in run_job(site, "nightly.sbatch")
    assert (site.published / "ras.model").exists()
    by_hand = rasmine("nodes", site.work / "ras", "--horizon", "3d").stdout
    assert (site.work / "repair-list.txt").read_text() == by_hand and "Track record" in by_hand
    assert (site.work / "repair-hosts.txt").read_text() == "R00-M0-N0\n"

    textfiles.mkdir()
    site.set(LAUNCHER=["env"])
    run_job(site, "nightly.sbatch")
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in textfiles.iterdir()} == {
        "rasmine-nodes.prom": 0o644, "rasmine-outages.prom": 0o644}
    assert 'risk_ratio{node="R00-M0-N0"} 0.' in (textfiles / "rasmine-nodes.prom").read_text()
    assert "rasmine_outages 23\n" in (textfiles / "rasmine-outages.prom").read_text()
