"""The site zone: where it comes from, and the logs, typed times and output that use it."""

import re
import shutil
import subprocess
import threading
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from zoned_site import CHICAGO, CRASHES, MINUTE, UTC, local, shown, slurmctld, syslog

FIXED = timezone(timedelta(hours=-5))
TIMES = sorted(shown(time + minutes * MINUTE) for time, _ in CRASHES for minutes in (0, 5, 55, 60))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def ingest(rasmine, store):
    return lambda *args, **options: rasmine("ingest", *args, "--store", store, **options)


@pytest.fixture
def times(rasmine, store):
    return lambda: [row["time"] for row in rasmine.rows("search", store)]


@pytest.mark.parametrize("zone, ranks", [
    (CHICAGO, None), (FIXED, 3), (ZoneInfo("Europe/London"), None), (ZoneInfo("Asia/Kolkata"), 2)])
def test_stamps_without_a_zone_follow_the_offsets(rasmine, write, ingest, times, store, zone,
                                                  ranks):
    ingest(write(slurmctld(zone), "ctld"), write(syslog(zone), "syslog"), ranks=ranks)
    assert times() == TIMES
    assert rasmine.json("outages", store)["outages"] == len(CRASHES)
    assert rasmine.json("verify", store)["unaccounted"] == []


def test_parse_follows_the_offsets(rasmine, write):
    rows = rasmine.rows("parse", write(slurmctld(CHICAGO), "ctld"), write(syslog(CHICAGO)))
    assert sorted(row["time"] for row in rows) == TIMES


def test_the_zone_of_one_ingest_holds_for_the_next(write, ingest, times):
    ingest(write(syslog(CHICAGO, CRASHES[:3]), "syslog"))
    ingest("-", "--append", stdin=slurmctld(CHICAGO))
    ingest(write(syslog(CHICAGO), "syslog"), "--append")
    assert times() == TIMES


@pytest.mark.parametrize("later", [[], ["--timezone", "America/Chicago"], ["--force"]])
def test_a_given_zone_is_kept(write, ingest, times, later):
    ingest(write(slurmctld(CHICAGO, CRASHES[:3])), "--timezone", "America/Chicago")
    ingest(write(slurmctld(CHICAGO)), write(syslog(UTC), "syslog"), *later,
           *([] if "--force" in later else ["--append"]))
    assert times() == TIMES


def test_the_local_zone_is_kept_by_name(write, ingest, times, monkeypatch):
    monkeypatch.setenv("TZ", "America/Chicago")
    ingest(write(syslog(UTC), "syslog"), "--timezone", "local")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    ingest(write(slurmctld(CHICAGO)), "--append")
    assert times() == TIMES


@pytest.mark.parametrize("zone, first, options", [
    (CHICAGO, [], []), (FIXED, CRASHES[:3], []), (CHICAGO, [], ["--timezone", "America/Chicago"])])
def test_a_later_log_shows_that_the_zone_was_wrong(rasmine, write, ingest, times, store, zone,
                                                   first, options):
    logs = [write(slurmctld(zone), "ctld"), write(syslog(zone, first), "syslog")]
    ingest(*logs[:2 if first else 1])
    before = times()
    write(syslog(zone), "syslog")
    assert "Give all of the store's logs" in rasmine.error(
        "ingest", logs[1], "--store", store, "--append", *options, ranks=2)
    assert times() == before
    assert rasmine.json("verify", store)["unaccounted"] == []
    ingest(*logs, "--append", *options)
    assert times() == TIMES


def test_hosts_in_utc_do_not_sway_the_zone(write, ingest, times):
    ingest(write(slurmctld(CHICAGO), "ctld"), write(syslog(UTC, CRASHES[:12]), "a"),
           write(syslog(CHICAGO, CRASHES[12:]), "b"))
    assert times() == TIMES


def test_offsets_of_two_zones_need_a_timezone(rasmine, write, ingest, times, store):
    logs = [write(syslog(CHICAGO, CRASHES[::2]), "a"),
            write(syslog(ZoneInfo("Asia/Tokyo"), CRASHES[1::2]), "b")]
    controller = write(slurmctld(CHICAGO))
    assert "(-06:00, -05:00, +09:00) fit no one zone" in rasmine.error(
        "ingest", *logs, controller, "--store", store)
    ingest(*logs)
    ingest(controller, "--append", "--timezone", "America/Chicago")
    assert times() == TIMES


@pytest.mark.parametrize("column, zone", [
    ("time_utc", UTC), ("Time (UTC-5)", FIXED), ("time", CHICAGO)])
def test_a_tables_column_may_name_its_zone(rasmine, write, column, zone):
    time = CRASHES[-1][0]
    table = write(f"{column},message\n{local(time, zone)},a\n", "table")
    assert rasmine.rows("parse", table, write(syslog(CHICAGO)))[0]["time"] == shown(time)


def test_a_columns_abbreviation_is_read_or_refused(rasmine, write):
    [row] = rasmine.rows("parse", write("Time (CET),message\n2025-07-01 10:00,a\n"))
    assert row["time"] == "2025-07-01T08:00:00.000000Z"
    assert "--timezone" in rasmine.error("parse", write("Time (CST),message\n2025-07-01 10:00,a\n"))


def test_maintenance_periods_move_with_the_zone(rasmine, write, ingest, store):
    ingest(write(syslog(UTC, CRASHES[:2])), "--exclude",
           write("2025-10-21T08:00 2025-10-21T09:00\n", "periods"))
    ingest(write(syslog(CHICAGO, CRASHES[2:]), "syslog"), "--append")
    assert rasmine.json("info", store)["excluded"][0]["start"] == "2025-10-21T13:00:00.000000Z"


def test_typed_times_are_in_the_site_zone(rasmine, write, ingest, store):
    ingest(write(syslog(CHICAGO)))
    time = CRASHES[-1][0]
    for typed in (local(time, CHICAGO), time.isoformat()):
        assert rasmine.rows("search", store, "--since", typed)[0]["time"] == shown(time)
        assert rasmine.rows("export", store, "events", "--since", typed)[0]["time"] == shown(time)
        assert CRASHES[-1][1] in rasmine("explain", store, "--time", typed).stdout


def test_people_are_shown_the_site_zone(rasmine, write, ingest, store, tmp_path):
    time, node = CRASHES[-1]
    assert "America/Chicago" in ingest(write(syslog(CHICAGO))).stdout
    explained = rasmine("explain", store, "--node", node).stdout
    assert time.astimezone(CHICAGO).isoformat() in explained and "America/Chicago" in explained
    assert "of 2025-11-10T00:00-06:00" in rasmine("nodes", store, "--at", "2025-11-10").stdout
    rasmine("report", store, "-o", tmp_path / "page.html")
    assert "(America/Chicago)" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("options", [[], ["--follow"]])
def test_predict_goes_by_the_offsets(rasmine, fixtures, write, tmp_path, options):
    shutil.unpack_archive(fixtures / "slurm-site-2.tar.xz", tmp_path)

    def in_chicago(match):
        time = datetime.fromisoformat(match[1]).replace(tzinfo=UTC).astimezone(CHICAGO)
        return time.isoformat(timespec="microseconds") if match[2] else f"{time:%FT%T.%f}"[:-3]

    logs = [write(re.sub(r"(?m)(?:^|(?<=^\[))(2025[-\dT:.]+)(\+00:00)?", in_chicago,
                         (tmp_path / name).read_text()), f"local/{name}")
            for name in ("slurmctld.log", "syslog.log")]
    predict = ["predict", "--model", tmp_path / "store/ras.model", *logs, *options]
    expected = (tmp_path / "warnings.jsonl").read_text().splitlines(keepends=True)
    with subprocess.Popen(rasmine.command(*predict), stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        warnings = [process.stdout.readline() for _ in expected]
        watchdog.cancel()
        process.terminate()
    assert warnings == expected
