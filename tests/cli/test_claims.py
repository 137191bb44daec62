"""rasmine claims a win, a change or a rule only where chance does not explain it."""

import json
import random
import re
from datetime import datetime, timedelta

import pytest

START = datetime(2025, 1, 1)
DAY = 86400


def stamp(second):
    return (START + timedelta(seconds=int(second))).isoformat()


def csv_log(rows):
    """Each row is (second, node, severity, message)."""
    return "time,node,severity,message\n" + "".join(
        f"{stamp(second)},{','.join(rest)}\n" for second, *rest in sorted(rows))


def answers_of(report):
    """By question: the answer, and the text below it."""
    return {question: (answer, re.sub("<.*?>", "|", text)) for question, answer, text in re.findall(
        r"(?s)<h3>(.*?)</h3><strong>(.*?)</strong><p>(.*?)</p>", report.read_text())}


def test_a_sure_but_tiny_lead_is_no_win(rasmine, data, tmp_path):
    store = tmp_path / "out"
    rasmine("ingest", data / "nodes" / "infinitehbd.csv.gz", "--store", store)
    result = rasmine.json("evaluate", store)
    gain = result["predictors"][result["best_predictor"]]["over_baseline"]
    assert gain["intervals"]["f1"][0] > 0 and gain["f1"] < 0.01
    assert not result["beats_baselines"] and not result["clearly_beats_baselines"]
    assert "does about the same as a baseline" in rasmine("evaluate", store).stdout
    rasmine("report", store)
    answers = answers_of(store / "report.html")
    assert answers["How well can that be predicted?"][0] == "About as well as a baseline"


@pytest.mark.parametrize("before, now, trend", [
    (1, 3, "about the same"), (20, 14, "about the same"), (30, 60, "worse"), (60, 30, "better")])
def test_periods_differ_only_by_more_than_chance(rasmine, write, tmp_path, before, now, trend):
    rows = [(hour * 3600, "n0", "INFO", "alive") for hour in range(60 * 24 + 1)]
    for first, outages in [(0, before), (30, now)]:
        rows += [((first + 30 * (index + 0.5) / outages) * DAY, f"n{index}", "FATAL", "halt")
                 for index in range(outages)]
    rasmine("ingest", write(csv_log(rows)), "--store", tmp_path / "out")
    rasmine("report", tmp_path / "out")
    answer, text = answers_of(tmp_path / "out" / "report.html")["Outages"]
    assert (answer, text.split("|")[1]) == (str(now), trend)


@pytest.mark.parametrize("day", [15, 45])
def test_one_mass_failure_makes_no_trend(rasmine, write, tmp_path, day):
    # Each month has 10 outages of 5 hours. One of them also has a power cut of 10 minutes.
    outages = [((3 * index + 1) * DAY, 5 * 3600, index) for index in range(20)]
    outages += [(day * DAY, 600, index) for index in range(32)]
    log = "time,end,node,severity,message\n" + "".join(
        [f"{stamp(start)},{stamp(start + length)},n{node},FATAL,halt\n"
         for start, length, node in outages]
        + [f"{stamp(hour * 3600)},,n0,INFO,alive\n" for hour in range(60 * 24 + 1)])
    rasmine("ingest", write(log), "--store", tmp_path / "out")
    rasmine("report", tmp_path / "out")
    answers = answers_of(tmp_path / "out" / "report.html")
    assert answers["Outages"][0] == ("42" if day > 30 else "10")
    assert "|about the same|" in answers["Outages"][1]
    assert not re.search("better|worse", answers["Median time to repair"][1])


def test_times_between_incidents_and_outages_are_told_apart(rasmine, write, tmp_path):
    rows = [(day * DAY, node, "FATAL", "halt") for day in range(21) for node in ("n1", "n2")]
    store = tmp_path / "out"
    rasmine("ingest", write(csv_log(rows)), "--store", store)
    assert "Time between incidents: mean 23 hours" in rasmine("mine", store).stdout
    assert rasmine.json("outages", store)["mean_hours_between_failures"] == pytest.approx(480 / 42)
    rasmine("report", store)
    answer, text = answers_of(store / "report.html")["How often does the machine fail?"]
    assert answer == "An incident every 23 hours" and "counts outages instead" in text


@pytest.mark.parametrize("failures, has_sign", [(12, False), (30, False), (70, False), (12, True)])
def test_routine_lines_make_no_rule_and_hide_none(rasmine, write, tmp_path, failures, has_sign):
    rng = random.Random(failures)
    rows = []
    for kind in range(25):
        burst = rng.choice([1, 1, 3, 8])
        for _ in range(int(4 * 100 ** rng.random())):
            start = rng.uniform(0, 30 * DAY)
            rows += [(start + step * rng.uniform(60, 400), f"n{rng.randrange(99)}", "INFO",
                      f"Started Session {'ghijk'[kind // 5]}{'ghijk'[kind % 5]}")
                     for step in range(burst)]
    for index in range(failures):
        second = rng.uniform(DAY, 30 * DAY)
        rows.append((second, "n1", "FATAL", "soft lockup"))
        if has_sign and index % 2 == 0:
            rows.append((second - 420, "n1", "INFO", "fan slow"))
    rasmine("ingest", write(csv_log(rows)), "--store", tmp_path / "out")
    assert [rule["body"] for rule in rasmine.json("mine", tmp_path / "out")["rules"]] == [
        ["fan slow"]] * has_sign


def test_rules_foresee_no_failure_that_is_said_to_have_no_rule(rasmine, write, tmp_path):
    # Most signs come before the window that the rule looks back, and warn all the same.
    rows = [row for index in range(30) for row in [
        (index * DAY, "n1", "INFO", "fan slow"),
        (index * DAY + (2400 if index % 3 else 420), "n1", "FATAL", "halt")]]
    rasmine("ingest", write(csv_log(rows)), "--store", tmp_path / "out")
    assert rasmine.json("mine", tmp_path / "out", "--rule-window", "5m")["no_rule_share"] == 0
    said = rasmine("mine", tmp_path / "out", "--rule-window", "5m").stdout
    assert "warns of 100.0% of incidents.\n" in said
    rasmine("report", tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["ras"]["rules"][
        "training_recall"] == 1


def test_the_verdict_on_advice_is_of_the_advice(rasmine, write, tmp_path):
    # The model finds the application that fails. Advice that must be 99% sure is never shown.
    rng = random.Random(1)
    jobs = "JobID|User|JobName|Submit|Start|End|State|NNodes\n" + "".join(
        f"{n + 1}|ann|{['good', 'bad'][n % 2]}|{stamp(n * 3600)}|{stamp(n * 3600)}|"
        f"{stamp(n * 3600 + 600)}|{'FAILED' if n % 2 and rng.random() < 0.8 else 'COMPLETED'}|1\n"
        for n in range(24 * 45))
    store = tmp_path / "out"
    rasmine("jobs", "ingest", write(jobs), "--store", store)
    for least, verdict in [("50%", "Yes, as advice to users"), ("99%", "No")]:
        result = rasmine.json("jobs", "evaluate", store, "--trees", 2, "--models",
                              "last-outcome,history", "--min-precision", least)
        assert result["models"]["history"]["precision"] > 0.7
        rasmine("report", store)
        answers = answers_of(store / "report.html")
        assert answers["Are the warnings worth acting on?"][0] == verdict
    gain = result["over_baseline"]
    assert gain["standing"] == "better" and 0 < gain["s1_interval"][0] < gain["s1"]
    assert answers["How well can that be predicted?"][0] == "Better than the baseline"


def test_a_few_lucky_messages_are_no_hint(rasmine, write, tmp_path):
    # One in 8 of the long jobs fails, each of a user of its own. Only ann's short jobs get advice.
    jobs = [(n * 3600, f"user{n}", 36000, n % 8 == 0) for n in range(24 * 45)]
    jobs += [(40 * DAY + n * 7200, "ann", 1, n < 3) for n in range(7)]
    text = "JobID|User|JobName|Submit|Start|End|State|NNodes\n" + "".join(
        f"{n + 1}|{user}|{user}|{stamp(start)}|{stamp(start)}|{stamp(start + length)}|"
        f"{'FAILED' if fails else 'COMPLETED'}|1\n"
        for n, (start, user, length, fails) in enumerate(jobs))
    store = tmp_path / "out"
    rasmine("jobs", "ingest", write(text), "--store", store)
    advice = rasmine.json("jobs", "evaluate", store, "--trees", 2, "--models", "history")["advice"]
    assert (advice["messages"], advice["right"]) == (2, 1)
    rasmine("report", store)
    answer, text = answers_of(store / "report.html")["Are the warnings worth acting on?"]
    assert answer == "No" and "&lt;0.1% of the wasted node-hours" in text
