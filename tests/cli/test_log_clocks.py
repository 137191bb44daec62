"""Logs that were written by different clocks, and logs that only seem to be."""

import random
import re
import shutil
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from zoned_site import CHICAGO, CRASHES, MINUTE, START, UTC, local, slurmctld, syslog

FAULT = "by different clocks"


def events(zone):
    return "NodeName|TimeStart|TimeEnd|State|Reason|User\n" + "".join(
        f"{node}|{local(time + 5 * MINUTE, zone)}|{local(time + 60 * MINUTE, zone)}|DOWN*|"
        "Not responding|slurm(1)\n" for time, node in CRASHES)


def files_of(store):
    return {path: path.read_bytes() for path in store.rglob("*.h5")}


@pytest.mark.parametrize("nodes_zone, scheduler, zone, ranks", [
    (UTC, slurmctld, CHICAGO, None), (CHICAGO, slurmctld, UTC, 3), (UTC, events, CHICAGO, None),
    (UTC, slurmctld, ZoneInfo("Europe/London"), None),
    (UTC, slurmctld, ZoneInfo("Asia/Kolkata"), None)])
def test_the_ingest_stops_and_its_advice_works(rasmine, write, tmp_path, nodes_zone, scheduler,
                                               zone, ranks):
    logs = [write(syslog(nodes_zone), "syslog"), write(scheduler(zone), "slurm")]
    store = tmp_path / "store"
    rasmine("ingest", logs[0], "-o", store)
    before = files_of(store)
    error = rasmine.error("ingest", logs[1], "-o", store, "--append", ranks=ranks)
    assert FAULT in error
    assert files_of(store) == before
    advice = re.search(r"(--timezone) (\S+) fits", error).groups()
    rasmine("ingest", *logs, "-o", store, "--force", *advice)
    assert rasmine.json("outages", store)["outages"] == len(CRASHES)


@pytest.mark.parametrize("in_utc", [syslog(UTC).replace("+00:00", ""), events(UTC)],
                         ids=["syslog", "events"])
def test_two_logs_without_a_zone(rasmine, write, tmp_path, in_utc):
    logs = [write(slurmctld(CHICAGO), "ctld"), write(in_utc, "other")]
    store = tmp_path / "store"
    assert FAULT in rasmine.error("ingest", *logs, "-o", store)
    for log, zone in zip(logs, ["America/Chicago", "UTC"]):
        rasmine("ingest", log, "-o", store, "--append", "--timezone", zone)
    assert rasmine.json("outages", store)["outages"] == len(CRASHES)


def test_force_does_not_read_two_zones_in_one(rasmine, write, tmp_path):
    few = CRASHES[:2]
    logs = [write(slurmctld(CHICAGO, few), "ctld"),
            write(syslog(UTC, few).replace("+00:00", ""), "syslog")]
    store = tmp_path / "store"
    for log, zone in zip(logs, ["America/Chicago", "UTC"]):
        rasmine("ingest", log, "-o", store, "--append", "--timezone", zone)
    assert "two zones" in rasmine.error("ingest", *logs, "-o", store, "--force", ranks=2)
    assert rasmine.json("outages", store)["outages"] == len(few)
    rasmine("ingest", *logs, "-o", store, "--force", "--drop-options")


def test_a_store_of_format_2_gives_no_doubled_outages(rasmine, fixtures, tmp_path):
    shutil.unpack_archive(fixtures / "misread-zone-2.tar.xz", tmp_path)
    store = tmp_path / "store"
    for command in ("outages", "nodes"):
        assert "--timezone America/Chicago fits" in rasmine.error(command, store, ranks=2)
    rasmine("ingest", tmp_path / "syslog", tmp_path / "slurmctld.log", "-o", store, "--force",
            "--timezone", "America/Chicago")
    assert rasmine.json("outages", store)["victims"] == len(CRASHES)


def later(crashes, minutes):
    return [(time + minutes * MINUTE, node) for time, node in crashes]


def at_random(seed):
    rng = random.Random(seed)
    return sorted((START + rng.randrange(60 * 24 * 60) * MINUTE, f"cn{rng.randrange(8):02}")
                  for _ in range(300))


AT_ONCE = [(START, node) for _, node in CRASHES]


@pytest.mark.parametrize("nodes, controller", [
    (syslog(UTC, at_random(1)), slurmctld(UTC, at_random(2))),
    (syslog(UTC, AT_ONCE), slurmctld(UTC, later(AT_ONCE, 180))),
    (re.sub(".*Linux version.*\n", "", syslog(UTC)), slurmctld(timezone(timedelta(hours=1))))],
    ids=["chance", "two mass failures", "long timeout"])
def test_what_proves_no_shift(rasmine, write, tmp_path, nodes, controller):
    rasmine("ingest", write(nodes, "syslog"), write(controller, "ctld"), "-o", tmp_path / "store")
    assert rasmine.json("outages", tmp_path / "store")["outages"] >= len(CRASHES)


def test_another_zone_for_the_same_logs(rasmine, write, tmp_path):
    ingest = ["ingest", write(slurmctld(CHICAGO)), "-o", tmp_path / "store", "--timezone"]
    rasmine(*ingest, "UTC")
    assert "has the time zone UTC" in rasmine.error(*ingest, "America/Chicago")
    rasmine(*ingest, "America/Chicago", "--force")
