#!/usr/bin/env python3
"""Makes large benchmark logs from the first 100,000 lines of the Blue Gene/L log.

    RASMINE_DATA=DIR bench/inputs.py OUTPUT [--copies 100] [--skew location|message|minute]
"""

import argparse
import lzma
import os
import sys
from datetime import datetime, timedelta
from pathlib import Path

from harness import Harness

SAMPLE_LINES = 100_000
SITE_LINES_A_WEEK = 10_000_000  # Of syslog, on 10,000 nodes.
SKEWS = ("location", "message", "minute")
DAYS_BETWEEN_COPIES = 2  # The sample spans 42 hours.
UNIX_TIME, DATE, LOCATION, LOCAL_TIME, LOCATION_AGAIN, REST = range(1, 7)


def real_data(name: str) -> Path:
    if "RASMINE_DATA" not in os.environ:
        sys.exit(f"Set RASMINE_DATA to the folder that holds {name}.")
    return Path(os.environ["RASMINE_DATA"], name)


def shifted(lines: list[list[bytes]], days: int) -> bytes:
    dates = {date: datetime.strptime(date.decode(), "%Y.%m.%d") + timedelta(days)
             for date in {line[DATE] for line in lines}}
    dotted = {old: f"{new:%Y.%m.%d}".encode() for old, new in dates.items()}
    dashed = {old: f"{new:%Y-%m-%d}".encode() for old, new in dates.items()}
    return b"".join([
        b"%s %d %s %s %s%s %s %s" % (tag, int(time) + days * 86400, dotted[date], location,
                                     dashed[date], clock[10:], again, rest)
        for tag, time, date, location, clock, again, rest in lines])


def skewed(line: list[bytes], first: list[bytes], skew: str, copy: int) -> list[bytes]:
    """Gives the line the first line's location, message or minute."""
    line = line.copy()
    if skew == "location":
        line[LOCATION] = line[LOCATION_AGAIN] = first[LOCATION]
    elif skew == "message":
        line[REST] = first[REST]
    else:
        second = int(line[UNIX_TIME]) % 60
        micros = (int(line[LOCAL_TIME][-6:]) + copy * 7919) % 1_000_000
        line[UNIX_TIME] = b"%d" % (int(first[UNIX_TIME]) // 60 * 60 + second)
        line[DATE] = first[DATE]
        line[LOCAL_TIME] = b"%s%02d.%06d" % (first[LOCAL_TIME][:17], second, micros)
    return line


def write_copies(path: Path, copies: int, skew: str | None = None) -> Path:
    """Writes time-shifted copies of the sample. With a skew, nine lines in ten share that trait."""
    with lzma.open(real_data("ras/bgl-first-100k.log.xz")) as sample:
        lines = [line.split(b" ", REST) for line in sample]
    with path.open("wb") as output:
        for copy in range(copies):
            days = copy * DAYS_BETWEEN_COPIES
            if skew is None:
                output.write(shifted(lines, days))
                continue
            alike = [skewed(line, lines[0], skew, copy)
                     for number, line in enumerate(lines) if number % 10]
            output.write(shifted(lines[::10], days))
            output.write(shifted(alike, 0 if skew == "minute" else days))
    return path


def write_log(harness: Harness, source: str, lines: int) -> Path:
    """Writes a "simulated", "syslog" or "bgl" log in the scratch folder, over the last one."""
    if source == "simulated":
        return harness.simulate(lines)
    if source == "syslog":
        days = max(round(7 * lines / SITE_LINES_A_WEEK), 1)
        site = harness.simulate_site("--nodes", 10_000, "--days", days, "--routine-lines", lines,
                                     "--jobs", 1000)
        return site / "syslog.log"
    return write_copies(harness.scratch / "copies.log", max(lines // SAMPLE_LINES, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--copies", type=int, default=100)
    parser.add_argument("--skew", choices=SKEWS)
    arguments = parser.parse_args()
    write_copies(arguments.output, arguments.copies, arguments.skew)


if __name__ == "__main__":
    main()
