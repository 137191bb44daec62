#!/usr/bin/env python3
"""Checks that time grows no faster than a log whose messages all differ.

    bench/distinct_messages.py [--messages 1000 10000 100000]

Each made-up log has 60 days with a failure a day. Its distinct messages come in one minute, in the
hour before the failures, evenly, or each before ten failures.
The table gives the user CPU time of one process.
"""

import os
import random
import subprocess
from pathlib import Path

from harness import Harness, argument_parser, conclude, print_heading, print_row

BEGIN = 1_740_787_200
DAY = 86_400
DAYS = 60
SHAPES = ("one minute", "before failures", "evenly", "ten times each")


def write_log(path: Path, shape: str, messages: int) -> None:
    rng = random.Random(1)
    failures = [BEGIN + DAY * day + rng.uniform(DAY / 4, DAY / 2) for day in range(DAYS)]
    rows = [(time, "FATAL", "node is dead") for time in failures]
    rows += [(time - rng.uniform(600, 900), "WARN", "fan is slow") for time in failures]
    rows += [(BEGIN + 1800.0 * i, "INFO", "all is well") for i in range(48 * DAYS)]
    for number in range(messages):
        word = str(number).translate(str.maketrans("0123456789", "ghjklmnpqr"))
        for _ in range(10 if shape == "ten times each" else 1):
            time = {"one minute": failures[-9] - 1000 + rng.uniform(0, 60),
                    "evenly": BEGIN + rng.uniform(0, DAY * DAYS)}.get(
                        shape, rng.choice(failures) - rng.uniform(400, 3000))
            rows.append((time, "INFO", f"u{word} says w{word}"))
    path.write_text("time,node,severity,message\n" + "".join(
        f"{time:.6f},cn{rng.randrange(64)},{severity},{message}\n"
        for time, severity, message in sorted(rows)))


def user_seconds(log: Path, *command: object) -> float:
    before = os.times().children_user
    with log.open() as lines:
        subprocess.run([str(word) for word in command], stdin=lines, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, check=True)
    return os.times().children_user - before


def measure_commands(harness: Harness, shape: str, messages: int) -> dict[str, float]:
    log, model = harness.scratch / "log.csv", harness.scratch / f"{shape}{messages}.model"
    store = harness.scratch / f"{shape}{messages}"
    write_log(log, shape, messages)
    # In this order no command can take over what an earlier one has stored.
    commands: dict[str, list[object]] = {
        "ingest": ["ingest", log, "--store", store],
        "mine": ["mine", store],
        "train": ["train", store, "--model", model, "--predictor", "stacked"],
        "evaluate": ["evaluate", store, "--cv", "kfold"],
        "predict": ["predict", "--model", model, log],
        "follow": ["predict", "--model", model, "--follow", "-"],
        "nodes": ["nodes", store],
        "report": ["report", store, "-o", store / "report.html"]}
    return {name: user_seconds(log, harness.rasmine, *words) for name, words in commands.items()}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    arguments = parser.parse_args()
    checks: dict[str, bool] = {}
    with Harness(arguments) as harness:
        for shape in arguments.shapes:
            rows = [measure_commands(harness, shape, count) for count in arguments.messages]
            print_heading(shape, *rows[0])
            for count, row in zip(arguments.messages, rows):
                print_row(count, *row.values())
            for i in range(1, len(rows)):
                growth = arguments.messages[i] / arguments.messages[i - 1]
                checks[f"{shape}, {arguments.messages[i]:,}: at most twice linear growth"] = all(
                    seconds <= 2 * growth * max(rows[i - 1][name], 0.05)
                    for name, seconds in rows[i].items())
    conclude(checks)


if __name__ == "__main__":
    main()
