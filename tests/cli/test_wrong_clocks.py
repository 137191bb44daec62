"""Records from wrong clocks are kept and counted, and change no result."""

import calendar
import gzip
import json
import lzma
import os
import random
import re
import time
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from following import History, through_pipe, wait_until

DAY = 86400
pytest_plugins = ["following"]


def second_of(line):
    return int(line.split()[1])


def stamped(line, second):
    _, _, day, _, rest = line.split(" ", 4)
    return f"- {second} {day} R77-M0-N0-C:J02-U01 {rest}"


def wrong_times(lines):
    """1970, a New Year before the log, some months after it, and 2099."""
    year = time.gmtime(second_of(lines[0]) - 5 * DAY).tm_year
    return [14, calendar.timegm((year, 1, 1, 0, 0, 14)), second_of(lines[-1]) + 100 * DAY,
            calendar.timegm((2099, 6, 1, 0, 0, 0))]


def with_outliers(lines, seed):
    """Single lines and whole boots, fatal lines among them, at random places."""
    rng = random.Random(seed)
    fatal = [line for line in lines if " FATAL " in line]
    spoilt = list(lines)
    for start in wrong_times(lines):
        boot = [rng.choice(fatal), *rng.sample(lines, rng.choice([0, 2, 300]))]
        at = rng.randrange(len(spoilt) + 1)
        spoilt[at:at] = [stamped(line, start + i // 10) for i, line in enumerate(boot)]
    return spoilt


def results(rasmine, store, ranks=None):
    evaluation = rasmine.json("evaluate", store, ranks=ranks)
    training = rasmine.json("train", store, "--model", store / "model", "--recent", "30d")
    rasmine("report", store, "-o", store / "report.html")
    page = (store / "report.html").read_text()
    figures = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page, re.S)[1])
    figures = figures.get("figures", figures)
    figures = figures.get("ras", figures)
    return (evaluation, {**training, "model": ""}, rasmine("export", store, "incidents").stdout,
            rasmine.json("outages", store),
            [figures[key] for key in ("mtbf_seconds", "timeline", "gaps", "holes", "places")])


def test_outliers_are_kept_and_named_and_move_no_score(rasmine, history, tmp_path):
    clean = history.log.parent / "store"
    lines = with_outliers(history.lines, 1)
    (tmp_path / "log").write_text("".join(lines))
    ingest = rasmine("ingest", tmp_path / "log", "--store", tmp_path / "store", "--json")
    summary, right = json.loads(ingest.stdout), rasmine.json("info", clean)
    assert summary["strays"] == len(lines) - len(history.lines) and right["strays"] == 0
    assert summary["records"] == right["records"] + summary["strays"]
    assert summary["first_stray"]["time"].startswith("1970-01-01T00:00:14")
    assert summary["first_stray"]["location"] in ingest.stderr and "wrong clock" in ingest.stderr
    for key in ("start", "end", "incidents", "excluded_incidents", "holes"):
        assert summary[key] == right[key]
    assert results(rasmine, tmp_path / "store", ranks=2) == results(rasmine, clean)


@pytest.mark.parametrize("seed", range(3))
def test_outliers_change_no_warning(rasmine, history, seed):
    text = "".join(with_outliers(history.lines, seed))
    assert rasmine("predict", "--model", history.model, "-", stdin=text).stdout == history.warnings
    assert through_pipe(rasmine, history, text).stdout == history.warnings


def test_a_followed_file_pauses_and_restarts_after_lines_from_the_future(history, live):
    fatal = next(line for line in history.lines if " FATAL " in line)
    months_ahead, far_ahead = wrong_times(history.lines)[2:]
    live.append(history.part(0, 3) + stamped(fatal, months_ahead))
    live.start("--max-delay", "0")
    wait_until(lambda: "from the future" in live.err.read_text())
    live.append(history.part(3, 6) + stamped(fatal, far_ahead) * 300)
    wait_until(lambda: "(256 so far)" in live.err.read_text())
    live.stop()
    live.append(history.part(6, 10))
    live.start("--max-delay", "0")
    live.finish()


def later_warnings(output, line):
    stamp = time.strftime("%FT%T", time.gmtime(second_of(line) + 2 * 3600))
    warnings = map(json.loads, output.splitlines())
    return [(warning["time"], warning["reason"]) for warning in warnings if warning["time"] > stamp]


def test_a_clock_that_was_believed_is_taken_back(rasmine, history, tmp_path):
    rules = History(rasmine, history.log.parent, "--predictor", "rules", "--force")
    head, rest = rules.lines[:20_000], rules.lines[20_000:]
    state = ["--state", tmp_path / "state"]
    through_pipe(rasmine, rules, "".join(head) + stamped(head[-1], second_of(head[-1]) + 5 * DAY),
                 *state)
    result = through_pipe(rasmine, rules, "".join(rest), *state)
    assert "going back" in result.stderr
    assert later_warnings(result.stdout, rest[0]) == later_warnings(rules.warnings, rest[0])


@pytest.mark.parametrize("name", ["a-line-of-2099", "a-line-months-ahead"])
def test_a_state_of_format_101_recovers(rasmine, fixtures, tmp_path, name):
    model, log = (fixtures / "ras-model-v1" / name for name in ("ras.model", "sample.log.xz"))
    saved = fixtures / "follow-state-v1" / f"after-{name}.state.xz"
    (tmp_path / "state").write_bytes(lzma.decompress(saved.read_bytes()))
    rest = "".join(lzma.decompress(log.read_bytes()).decode().splitlines(keepends=True)[2000:])
    follow = ["predict", "--follow", "--model", model, "-"]
    resumed = rasmine(*follow, "--state", tmp_path / "state", stdin=rest).stdout
    assert resumed and resumed == rasmine(*follow, stdin=rest).stdout


def syslog(moments, zone=timezone.utc):
    """Each line is an incident, and says when it really was."""
    return [f"{moment.astimezone(zone):%b %e %T} cn{i % 7} kernel: Kernel panic - not syncing: "
            f"{moment:%FT%T}\n" for i, moment in enumerate(moments)]


def evenly(start, step, count):
    return [datetime(*start, tzinfo=timezone.utc) + i * step for i in range(count)]


def misdated(rows):
    return [row for row in rows
            if "panic" in row["message"] and row["time"][:19] != row["message"][-19:]]


@pytest.mark.parametrize("seed", range(4))
def test_reset_clocks_move_no_line_to_another_year(rasmine, tmp_path, seed):
    rng = random.Random(seed)
    lines = syslog(evenly((2023, 3 + 2 * seed, 5), timedelta(hours=3), 900))
    for at in [*rng.sample(range(len(lines)), 4), rng.choice([0, 10**6])]:
        day = rng.choice(["Jan  1 00", "Dec 31 19"])
        lines[at:at] = [f"{day}:00:14 cn4 systemd[1]: Started.\n"] * rng.choice([1, 40])
    text = "".join(lines)
    plain, packed, growing = (tmp_path / name for name in ("plain", "packed.gz", "growing"))
    plain.write_text(text)
    packed.write_bytes(gzip.compress(text.encode()))
    for log in (plain, packed, "-"):
        assert misdated(rasmine.rows("parse", log, "--year", 2023, stdin=text)) == []
    for end in (100, 500, len(lines)):
        growing.write_text("".join(lines[:end]))
        rasmine("ingest", growing, "--store", tmp_path / "store", "--append", "--year", 2023)
    incidents = rasmine.rows("export", tmp_path / "store", "incidents")
    assert len(incidents) == 900 and misdated(incidents) == []


def test_a_reset_clock_at_the_edge_of_a_short_log_settles_no_year(rasmine, tmp_path):
    text = "".join(syslog(evenly((2023, 9, 5), timedelta(hours=3), 5)))
    log = tmp_path / "log"
    log.write_text(f"Dec 31 19:00:14 cn4 a: b\n{text}Jan  1 00:00:14 cn4 a: b\n")
    os.utime(log, (calendar.timegm((2023, 9, 7, 0, 0, 0)),) * 2)
    for options in ([], ["--year", 2023]):
        assert misdated(rasmine.rows("parse", log, *options)) == []


def test_a_growing_log_passes_new_year(rasmine, tmp_path):
    lines = syslog(evenly((2023, 6, 1), timedelta(hours=12), 900))
    for end in (20, 900):
        (tmp_path / "log").write_text("".join(lines[:end]))
        rasmine("ingest", tmp_path / "log", "--store", tmp_path / "s", "--append", "--year", 2023)
    incidents = rasmine.rows("export", tmp_path / "s", "incidents")
    assert len(incidents) == 900 and misdated(incidents) == []


def test_the_repeated_hour_goes_by_the_order_of_lines(rasmine, tmp_path):
    zone, options = ZoneInfo("Europe/Berlin"), ["--year", 2024, "--timezone", "Europe/Berlin"]
    sparse = syslog(evenly((2024, 10, 26, 22), timedelta(minutes=23), 20), zone)
    assert misdated(rasmine.rows("parse", "-", *options, stdin="".join(sparse))) == []

    lines = syslog(evenly((2024, 10, 26, 3), timedelta(seconds=2), 50_000), zone)
    switch = 22 * 1800
    lines[switch - 1], lines[switch] = lines[switch], lines[switch - 1]
    lines.insert(switch - 900, lines.pop(switch - 1200))
    text = "".join(lines)
    plain, packed, growing = (tmp_path / name for name in ("plain", "packed.gz", "growing"))
    plain.write_text(text)
    packed.write_bytes(gzip.compress(text.encode(), 1))
    growing.write_text("".join(lines[:switch - 100]))
    rasmine("ingest", growing, "--store", tmp_path / "growing-store", *options)
    growing.write_text(text)
    for log, ranks in ((plain, 3), (packed, None), (growing, None)):
        store = tmp_path / f"{log.name}-store"
        rasmine("ingest", log, "--store", store, "--append", *options, ranks=ranks)
        [incident] = rasmine.rows("export", store, "incidents")
        assert incident["records"] == "50000"
    assert misdated(rasmine.rows("parse", plain, *options)) == []
