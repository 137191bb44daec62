"""Floods of distinct messages, which hide nothing from the rules."""

import json

import pytest

BEGIN = 1_740_787_200
FLOOD = 400


def write_log(path, floods):
    """Each failure follows two messages together. Either alone is common and harmless."""
    rows = []
    for day in range(40):
        time = BEGIN + 86_400 * day
        rows += [(time, "WARN", "fan is slow"), (time + 200, "WARN", "chip is hot"),
                 (time + 1000, "FATAL", "node is dead")]
        rows += [(time + 7200 * i, "WARN", ("fan is slow", "chip is hot")[i % 2])
                 for i in range(1, 11)]
        for number in range(FLOOD if day in floods else 0):
            word = str(FLOOD * day + number).translate(str.maketrans("0123456789", "ghjklmnpqr"))
            rows.append((time + 1 + number / 10, "INFO", f"u{word} says w{word}"))
    path.write_text("time,node,severity,message\n" + "".join(
        f"{time:.6f},cn1,{severity},{message}\n" for time, severity, message in sorted(rows)))
    return path


@pytest.mark.parametrize("follow", [[], ["--follow"]])
def test_a_rule_is_learnt_and_matches_across_a_flood(rasmine, tmp_path, follow):
    log, store, model = write_log(tmp_path / "log.csv", (30,)), tmp_path / "s", tmp_path / "m"
    rasmine("ingest", log, "--store", store)
    rasmine("mine", store)
    rules = [(rule["seen"], rule["followed"]) for rule in rasmine.rows("export", store, "rules")]
    assert ("40", "40") in rules
    rasmine("train", store, "--model", model, "--predictor", "rules", "--min-confidence", 0.9)
    lines = rasmine("predict", "--model", model, *follow, "-", stdin=log.read_text()).stdout
    assert [len(json.loads(line)["evidence"]) for line in lines.splitlines()] == [2] * 40
