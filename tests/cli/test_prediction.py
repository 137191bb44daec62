"""mine, evaluate, train and predict, end to end."""

import bisect
import json
import random
import shutil
from datetime import datetime, timezone

import pytest
from ras_logs import line, write

PREDICTORS = ["after-any-fatal", "always", "statistical", "rules", "meta", "stacked"]
HOUR = 3600


def micros(text):
    return round(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1e6)


def iso(second):
    return datetime.fromtimestamp(1117000000 + second, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def ingest(rasmine, log):
    store = log.with_suffix(".store")
    rasmine("ingest", log, "--store", store)
    return store


def simulate(rasmine, folder, scenario, records):
    log = folder / f"{scenario}.log"
    rasmine("simulate", "ras", "-o", log, "--scenario", scenario, "--records", records)
    return log, ingest(rasmine, log), json.loads((folder / f"{log.name}.truth.json").read_text())


def chains(count, fails, precursor="fan slow", start=0):
    """A precursor every 10 hours, and 20 minutes later a failure wherever fails(index)."""
    lines = []
    for index in range(start, start + count):
        place = f"R00-M{index % 2}-N0"
        lines.append(line(index * 10 * HOUR, place, message=precursor))
        if fails(index):
            lines.append(line(index * 10 * HOUR + 1200, place, "FATAL", "it broke"))
    return lines


def warnings_of(rasmine, model, log, **options):
    output = rasmine("predict", "--model", model, log, **options).stdout
    return [json.loads(row) for row in output.splitlines()]


@pytest.fixture(scope="module")
def paper(rasmine, tmp_path_factory):
    return simulate(rasmine, tmp_path_factory.mktemp("paper"), "paper", 150000)


@pytest.fixture(scope="module")
def small(rasmine, tmp_path_factory):
    return simulate(rasmine, tmp_path_factory.mktemp("small"), "paper", 25000)


def test_planted_rules_are_found_and_meta_recalls_most(rasmine, paper):
    _, store, truth = paper
    found = {frozenset(rule["body"]): rule for rule in rasmine.json("mine", store)["rules"]}
    for planted in truth["rules"]:
        assert planted["head"] in found[frozenset(planted["body"])]["head"]
    assert len(rasmine.rows("export", store, "rules")) == len(found)
    scores = rasmine.json("evaluate", store)["predictors"]
    assert list(scores) == PREDICTORS
    assert scores["meta"]["recall"] > max(scores[p]["recall"] for p in ("rules", "statistical"))
    node_card = scores["meta"]["locations"][1]
    assert node_card["first"] > node_card["last_failed"]
    assert abs(scores["stacked"]["mean_confidence"] - scores["stacked"]["precision"]) < 0.1


@pytest.mark.parametrize("options", [[], ["--cv", "kfold", "--lead", "0", "--target", "event"]])
def test_scores_agree_with_a_plain_replay_of_the_exports(rasmine, small, options):
    store = small[1]
    summary = rasmine.json("evaluate", store, *options, ranks=3)
    events = [(micros(row["time"]), row["type"]) for row in rasmine.rows("export", store, "events")]
    fatal = {row["type"] for row in rasmine.rows("export", store, "types")
             if row["fatal"] in ("1", "true")}
    failures = ([time for time, kind in events if kind in fatal] if options else
                [micros(row["time"]) for row in rasmine.rows("export", store, "incidents")])
    start, lead = micros(summary["tested"]["start"]), 0 if options else 300_000_000
    exported = rasmine.rows("export", store, "warnings")
    for name, score in summary["predictors"].items():
        raised = [micros(row["time"]) for row in exported if row["predictor"] == name]
        candidates = {"always": [time for time, _ in events],
                      "after-any-fatal": [time for time, kind in events if kind in fatal]}
        replayed, true, open_until = [], 0, start
        for time in candidates.get(name, raised):
            if time >= open_until:
                ahead = failures[bisect.bisect_right(failures, time + lead):][:1]
                end = time + lead + HOUR * 10**6
                replayed.append(time)
                true += any(failure <= end for failure in ahead)
                open_until = min(ahead + [end])
        assert raised == replayed, name
        assert (score["warnings"], score["true_warnings"]) == (len(raised), true), name
        assert score["incidents"] == sum(time >= start for time in failures)


def test_results_are_the_same_at_any_ranks_memory_and_line_order(rasmine, small, tmp_path):
    lines = small[0].read_text().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    shuffled = write(tmp_path / "shuffled.log", lines)
    results = []
    for ranks, log, memory in [(None, small[0], "1G"), (2, shuffled, "1G"), (3, small[0], "16M"),
                               (7, shuffled, "16M")]:
        store = tmp_path / f"store{ranks}"
        rasmine("run", log, "-o", store, "--memory", memory, ranks=ranks)
        rasmine("train", store, "--model", tmp_path / "model", "--force")
        results.append([rasmine(stage, store, "--json").stdout for stage in ("mine", "evaluate")]
                       + [rasmine("export", store, "warnings").stdout,
                          (tmp_path / "model").read_bytes().split(b"\n", 1)[1]])
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("options", [["--predictor", "meta"], ["--predictor", "stacked"],
                                     ["--predictor", "stacked", "--scope", "nodecard"]])
def test_half_a_log_gives_its_warnings_within_the_whole(rasmine, small, tmp_path, options):
    log, store, _ = small
    rasmine("train", store, "--model", tmp_path / "model", *options)
    lines = log.read_text().splitlines(keepends=True)
    whole = warnings_of(rasmine, tmp_path / "model", log)
    seconds = [int(text.split()[1]) for text in lines]
    cut = seconds[len(lines) // 2]
    half = "".join(text for text, second in zip(lines, seconds) if second < cut)
    expected = [warning for warning in whole if micros(warning["time"]) < cut * 10**6]
    assert 0 < len(expected) < len(whole)
    assert warnings_of(rasmine, tmp_path / "model", "-", stdin=half) == expected
    assert all(warning["reason"] and warning["locations"] for warning in whole)


def test_a_fold_learns_nothing_from_its_future(rasmine, small, tmp_path):
    log, store, _ = small
    before = rasmine.json("evaluate", store)
    cut = micros(before["folds"][3]["end"]) // 10**6 + 1
    lines = log.read_text().splitlines(keepends=True)
    kept = [text for text in lines[:-1] if int(text.split()[1]) <= cut or " INFO " not in text]
    after = rasmine.json("evaluate", ingest(rasmine, write(tmp_path / "a.log", kept + lines[-1:])))
    assert after["folds"][:4] == before["folds"][:4]
    assert after["folds"][4:] != before["folds"][4:]


def test_no_predictor_beats_chance_on_random_failures(rasmine, tmp_path):
    summary = rasmine.json("evaluate", simulate(rasmine, tmp_path, "random", 150000)[1])
    chance = summary["chance"]
    for name, score in summary["predictors"].items():
        expected = chance * score["warnings"]
        assert score["true_warnings"] <= expected + 3 * (expected * (1 - chance)) ** 0.5 + 1, name
    assert not summary["clearly_beats_baselines"]


def test_stacked_finds_rates_and_places(rasmine, tmp_path):
    _, store, truth = simulate(rasmine, tmp_path, "rates", 300000)
    summary = rasmine.json("evaluate", store, ranks=2)
    start = micros(summary["tested"]["start"])
    failures = [time for row in truth["incidents"] if (time := micros(row["time"])) >= start]
    signals = [time for row in truth["episodes"]
               if (time := micros(row["signal"]["first"])) >= start]
    true = sum(any(300e6 < failure - time <= 3900e6 for failure in failures) for time in signals)
    scores = summary["predictors"]
    assert scores["stacked"]["f1"] >= 0.9 * 2 * true / (len(signals) + len(failures))
    assert scores["stacked"]["intervals"]["f1"][0] > scores["meta"]["intervals"]["f1"][1]


def test_confidence_counts_every_sighting(rasmine, tmp_path):
    store = ingest(rasmine, write(tmp_path / "a.log", chains(100, lambda index: index % 10 < 3)))
    [rule] = rasmine.json("mine", store)["rules"]
    assert (rule["confidence"], rule["support"], rule["event_set_confidence"]) == (0.3, 1, 1)
    assert rasmine.json("mine", store, "--confidence", "event-sets")["rules"][0]["confidence"] == 1
    assert rasmine.json("mine", store, "--min-confidence", "0.31")["rules"] == []
    assert rasmine.json("mine", store, "--lead", "20m")["no_precursor_share"] == 1


def test_sighting_counts_agree_with_brute_force(rasmine, paper):
    _, store, _ = paper
    mined = rasmine.json("mine", store, "--min-support", "1%", "--min-confidence", "0.05")
    window = mined["rule_window_seconds"] * 10**6
    failures = [micros(row["time"]) for row in rasmine.rows("export", store, "incidents")]
    times = {}
    for row in rasmine.rows("export", store, "events"):
        times.setdefault(row["type"], []).append(micros(row["time"]))

    def any_within(sorted_times, first, last):
        return bisect.bisect_right(sorted_times, last) > bisect.bisect_left(sorted_times, first)

    repeats = 0
    for rule in mined["rules"]:
        events = [(time, any_within(times[kind], time - time % (60 * 10**6), time - 1))
                  for kind in rule["body"] for time in times[kind]
                  if all(any_within(times[other], time - window, time) for other in rule["body"])]
        # A type's second event in one clock minute is no new sighting.
        seen = {time for time, is_repeat in events if not is_repeat}
        repeats += sum(is_repeat for _, is_repeat in events)
        followed = sum(any_within(failures, t + 300 * 10**6 + 1, t + 3900 * 10**6) for t in seen)
        assert (rule["seen"], rule["followed"]) == (len(seen), followed)
    assert repeats > 0


def test_maintenance_is_neither_failure_nor_quiet_time(rasmine, tmp_path):
    store = ingest(rasmine, write(tmp_path / "a.log", chains(100, lambda i: i % 2 or i < 50)))
    (tmp_path / "down").write_text(f"{iso(495 * HOUR)} {iso(895 * HOUR)}\n")
    summary = rasmine.json("mine", store, "--exclude", tmp_path / "down")
    assert summary["incidents"] == 55
    assert (summary["rules"][0]["seen"], summary["rules"][0]["followed"]) == (60, 55)
    assert rasmine.json("evaluate", store)["tested"]["days"] < 20
    times = [row["time"] for row in rasmine.rows("export", store, "warnings")]
    assert times and not [time for time in times if iso(495 * HOUR) < time < iso(895 * HOUR)]


def test_at_a_scope_a_warning_is_true_only_there(rasmine, tmp_path):
    lines = chains(60, lambda index: True)
    store = ingest(rasmine, write(tmp_path / "here.log", lines))
    assert rasmine.json("evaluate", store, "--scope", "midplane")["predictors"]["rules"]["f1"] == 1
    moved = [text.replace("R00", "R01") if "FATAL" in text else text for text in lines]
    store = ingest(rasmine, write(tmp_path / "there.log", moved))
    assert rasmine.json("evaluate", store)["predictors"]["rules"]["f1"] == 1
    scores = rasmine.json("evaluate", store, "--scope", "rack", ranks=2)["predictors"]
    assert [score["true_warnings"] for score in scores.values()] == [0] * 6
    assert "midplane" in rasmine.error("evaluate", store, "--scope", "shelf", ranks=2)


def test_too_few_incidents(rasmine, tmp_path):
    log = write(tmp_path / "a.log", chains(4, lambda index: True))
    store = ingest(rasmine, log)
    assert "has 4, and at least 10" in rasmine.error("evaluate", store, ranks=7)
    assert "rasmine evaluate" in rasmine.error("export", store, "warnings")
    assert "not validated" in rasmine("train", store, "--model", tmp_path / "m", ranks=7).stdout
    assert len(warnings_of(rasmine, tmp_path / "m", log)) == 4
    quiet = ingest(rasmine, write(tmp_path / "b.log", chains(1, lambda index: False)))
    assert rasmine.json("mine", quiet, ranks=2)["rules"] == []
    assert "too few" in rasmine.error("train", quiet, "--model", tmp_path / "n")


def test_exploding_bodies_meet_the_cap(rasmine, tmp_path):
    lines = chains(12, lambda index: True)
    lines += [line(index * 10 * HOUR, message=f"part {first}{second} is warm")
              for index in range(12) for first in "ghijklmn" for second in "ghijklmn"]
    store = ingest(rasmine, write(tmp_path / "a.log", lines))
    for command in ("mine", "evaluate"):
        result = rasmine(command, store, "--max-body", 16, "--json", ranks=2)
        assert "more than 10000 bodies" in result.stderr and "--min-support" in result.stderr
    assert rasmine.json("mine", store, "--max-body", 16)["max_body"] == 2


def test_a_stage_runs_again_only_when_its_input_changes(rasmine, tmp_path):
    store = ingest(rasmine, write(tmp_path / "a.log", chains(20, lambda index: True)))
    files = []
    for options in ([], [], ["--window", "30m"]):
        rasmine("evaluate", store, *options)
        files.append((store / "evaluation.h5").stat().st_mtime_ns)
    assert files[0] == files[1] != files[2]
    rasmine("ingest", write(tmp_path / "b.log", [line(10**7)]), "--store", store, "--append")
    assert "rasmine evaluate" in rasmine.error("export", store, "warnings")


def test_train_lists_rule_changes(rasmine, tmp_path):
    old = chains(20, lambda i: True) + chains(20, lambda i: True, "door open", 20)
    store, model = ingest(rasmine, write(tmp_path / "a.log", old)), tmp_path / "model"
    assert rasmine.json("train", store, "--model", model)["rule_changes"] is None
    new = chains(20, lambda i: i % 2, start=40) + chains(20, lambda i: True, "pump loud", 60)
    rasmine("ingest", write(tmp_path / "b.log", new), "--store", store, "--append")
    changes = rasmine.json("train", store, "--model", model, "--recent", "395h")["rule_changes"]
    assert {change: [rule["body"][0].split()[-1] for rule in rules]
            for change, rules in changes.items()} == {
        "appeared": ["loud"], "vanished": ["open"], "weakened": ["slow"]}


def test_a_model_of_the_logs_end_uses_its_rules_and_can_warn(rasmine, paper, tmp_path):
    log, store, _ = paper
    model = tmp_path / "ras.model"
    trained = rasmine.json("train", store, "--model", model, "--recent", "12d")
    assert trained["predictor"] == "stacked"
    # Its trees must have seen the rules at work, or they would never give one as a reason.
    assert any("which a failure followed" in w["reason"] for w in warnings_of(rasmine, model, log))

    last = micros(rasmine.rows("export", store, "incidents")[-1]["time"])
    seconds = (micros(trained["trained"]["end"]) - last) // 10**6 + 60
    trained = rasmine.json("train", store, "--model", model, "--recent", f"{seconds}s")
    assert (trained["incidents"], trained["predictor"]) == (1, "meta")


def test_a_model_of_format_1_still_applies(rasmine, fixtures, tmp_path):
    folder = fixtures / "ras-model-v1"
    expected = [json.loads(row) for row in (folder / "warnings.jsonl").read_text().splitlines()]
    warnings = warnings_of(rasmine, folder / "ras.model", folder / "sample.log.xz")
    assert expected and [[w["time"], w["confidence"]] for w in warnings] == expected
    damaged = shutil.copy(folder / "ras.model", tmp_path)
    with open(damaged, "r+b") as file:
        file.seek(500)
        file.write(b"\xff\xfe")
    assert "ras.model" in rasmine.error("predict", "--model", damaged, folder / "sample.log.xz")


def test_another_machines_model_is_refused_unless_the_log_is_short(rasmine, tmp_path):
    store = ingest(rasmine, write(tmp_path / "log", chains(40, lambda index: True)))
    rasmine("train", store, "--model", tmp_path / "model", "--predictor", "rules")
    other = [line(minute * 60, "R00-M0-N0", message="tape loaded") for minute in range(1000)]
    predict = ["predict", "--model", tmp_path / "model", "-"]
    assert "trained on this machine's logs" in rasmine.error(*predict, stdin="".join(other))
    assert "another machine?" in rasmine(*predict, stdin="".join(other[1:])).stderr


@pytest.mark.parametrize("name, baseline", [("lanl-system20", 0.11), ("bgl-fatal", 0.42)])
def test_real_logs(rasmine, data, tmp_path, name, baseline):
    rasmine("ingest", data / "ras" / f"{name}.log.xz", "--store", tmp_path / "store")
    scores = rasmine.json("evaluate", tmp_path / "store", ranks=2)["predictors"]
    assert scores["after-any-fatal"]["f1"] == pytest.approx(baseline, abs=0.005)
    assert scores["stacked"]["f1"] >= max(score["f1"] for score in scores.values()) - 0.01
