"""A made-up site whose files can be written by any clocks. Its days span the end of summer time."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

UTC = timezone.utc
CHICAGO = ZoneInfo("America/Chicago")
START = datetime(2025, 10, 20, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
# The hour before this instant repeats in Chicago.
CHANGE = datetime(2025, 11, 2, 7, tzinfo=UTC)
CRASHES = [(START + i * 2011 * MINUTE + 307 * MINUTE, f"cn{i:02}") for i in range(16)]


def local(time, zone):
    return f"{time.astimezone(zone):%FT%T}"


def syslog(zone, crashes=CRASHES):
    lines = ((0, "Kernel panic - not syncing: Fatal exception"), (55, "Linux version 6.1.0"))
    return "".join(
        f"{(time + minutes * MINUTE).astimezone(zone).isoformat()} {node} kernel: {text}\n"
        for time, node in crashes for minutes, text in lines)


def slurmctld(zone, crashes=CRASHES):
    return "".join(f"[{local(time + minutes * MINUTE, zone)}.000] {text}\n"
                   for time, node in crashes
                   for minutes, text in ((5, f"error: Nodes {node} not responding, setting DOWN"),
                                         (60, f"node {node} returned to service")))


def _jobs():
    for time, node in CRASHES:
        yield time - 100 * MINUTE, time + 5 * MINUTE, "NODE_FAIL", node
        yield time + 200 * MINUTE, time + 230 * MINUTE, "COMPLETED", node
    for minutes in (-50, -20, 10, 35):
        yield CHANGE + minutes * MINUTE, CHANGE + (minutes + 9) * MINUTE, "COMPLETED", "cn99"


JOBS = list(enumerate(sorted(_jobs()), start=1))


def sacct(zone, jobs=JOBS, stamp=local):
    return "JobID|User|Submit|Start|End|State|NodeList\n" + "".join(
        f"{i}|ann|{stamp(start, zone)}|{stamp(start, zone)}|{stamp(end, zone)}|{state}|{node}\n"
        for i, (start, end, state, node) in jobs)


def shown(time):
    return f"{time:%FT%T}.000000Z"
