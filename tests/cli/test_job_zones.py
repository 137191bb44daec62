"""Job files in local time, in UTC and by a wrong clock."""

import os
import shutil
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from zoned_site import CHICAGO, CRASHES, JOBS, UTC, sacct, shown, slurmctld, syslog

FIXED = timezone(timedelta(hours=-5))
IN_CHICAGO = ["--timezone", "America/Chicago"]
ENDS = sorted(shown(end) for _, (_, end, state, _) in JOBS if state == "NODE_FAIL")


def epoch(time, _):
    return int(time.timestamp())


def with_offset(time, zone):
    return time.astimezone(zone).isoformat()


class Site:
    def __init__(self, rasmine, write, store):
        self.rasmine, self.write, self.store = rasmine, write, store

    def add_log(self, text, *options):
        self.rasmine("ingest", self.write(text), "-o", self.store, "--append", *options)

    def add_jobs(self, text, *options, **how):
        return self.rasmine("jobs", "ingest", self.write(text, "jobs"), "-o", self.store,
                            "--append", *options, **how)

    def jobs(self):
        return self.rasmine.rows("export", self.store, "jobs")

    def check_jobs(self):
        jobs = self.jobs()
        assert len(jobs) == len(JOBS)
        assert sorted(job["end"] for job in jobs if job["state"] == "NODE_FAIL") == ENDS

    def check_victims(self):
        self.check_jobs()
        assert self.rasmine.json("outages", self.store)["victims"] == len(CRASHES)


@pytest.fixture
def site(rasmine, write, tmp_path):
    return Site(rasmine, write, tmp_path / "store")


@pytest.mark.parametrize("log_is_first", [True, False])
@pytest.mark.parametrize("log_zone, job_zone", [
    (CHICAGO, CHICAGO), (CHICAGO, UTC), (UTC, CHICAGO), (UTC, FIXED)])
def test_jobs_are_read_by_the_logs_clock(site, log_zone, job_zone, log_is_first):
    steps = [lambda: site.add_log(syslog(log_zone)), lambda: site.add_jobs(sacct(job_zone))]
    for step in steps if log_is_first else steps[::-1]:
        step()
    site.check_victims()


def test_stored_jobs_follow_when_the_logs_show_another_zone(site):
    site.add_log(syslog(FIXED, CRASHES[:3]))
    site.add_jobs(sacct(FIXED))
    site.add_log(syslog(FIXED))
    site.check_victims()


@pytest.mark.parametrize("jobs, options", [
    (sacct(CHICAGO), IN_CHICAGO), (sacct(CHICAGO, stamp=with_offset), [])])
def test_logs_are_read_in_the_jobs_zone(site, jobs, options):
    site.add_jobs(jobs, *options)
    site.add_log(slurmctld(CHICAGO))
    site.check_victims()


@pytest.mark.parametrize("log, jobs, options", [
    (slurmctld(CHICAGO), sacct(UTC), []),
    (slurmctld(CHICAGO), sacct(UTC, stamp=epoch), []),
    (syslog(CHICAGO), sacct(CHICAGO), ["--timezone", "Europe/Berlin"])])
def test_a_clock_that_is_off_stops_the_ingest_if_either_may_be_wrong(rasmine, site, log, jobs,
                                                                     options):
    site.add_log(log)
    assert "the jobs' clock is" in site.add_jobs(jobs, *options, status=2, ranks=2).stderr
    assert "holds no jobs" in rasmine.error("export", site.store, "jobs")
    site.add_log(log, *IN_CHICAGO)
    site.add_jobs(jobs)
    site.check_victims()


def test_no_victims_are_counted_by_a_clock_that_is_off(rasmine, site):
    site.add_jobs(sacct(UTC, stamp=epoch))
    site.add_log(slurmctld(CHICAGO))
    for command in (["outages", site.store], ["export", site.store, "victims"]):
        assert "the jobs' clock is" in rasmine.error(*command)
    site.add_log(slurmctld(CHICAGO), *IN_CHICAGO)
    site.check_victims()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("local_options, utc_dump, utc_options", [
    ([], sacct(UTC), []), (IN_CHICAGO, sacct(UTC), []), (IN_CHICAGO, sacct(UTC), IN_CHICAGO),
    ([], sacct(UTC), ["--timezone", "UTC"]), ([], sacct(UTC, stamp=epoch), [])],
    ids=["no zone", "local named", "both named local", "UTC named", "epoch"])
def test_jobs_dumped_in_two_zones_are_stored_once(site, local_options, utc_dump, utc_options,
                                                  order):
    for dump, options in [(sacct(CHICAGO), local_options), (utc_dump, utc_options)][::order]:
        site.add_jobs(dump, *options)
    assert [job["submit"] for job in site.jobs()] == [shown(job[0]) for _, job in JOBS]


@pytest.mark.parametrize("ranks", [None, 3])
def test_dumps_that_overlap_a_little_are_aligned_in_one_command(rasmine, write, site, ranks):
    dumps = [write(sacct(CHICAGO, JOBS[:9]), "a"), write(sacct(UTC, JOBS[8:]), "b")]
    rasmine("jobs", "ingest", *dumps, "-o", site.store, *IN_CHICAGO, ranks=ranks)
    site.check_jobs()


def test_a_run_does_it_all(rasmine, write, site):
    logs = [write(slurmctld(CHICAGO), "ctld"), write(syslog(CHICAGO), "syslog")]
    rasmine("run", *logs, "--jobs", write(sacct(UTC), "a"), "--jobs", write(sacct(CHICAGO), "b"),
            "-o", site.store)
    site.check_victims()


def test_dumps_that_cannot_be_aligned_are_refused(rasmine, site):
    site.add_jobs(sacct(ZoneInfo("Asia/Shanghai"), JOBS[-6:]))
    before = site.jobs()
    assert "would count twice" in site.add_jobs(sacct(UTC, JOBS[-6:]), status=2).stderr
    both = sacct(UTC) + sacct(FIXED).split("\n", 1)[1]
    assert "holds the same jobs twice" in site.add_jobs(both, status=2).stderr
    assert site.jobs() == before
    site.add_jobs(sacct(UTC, JOBS[-6:]), "--timezone", "UTC")
    assert [job["submit"] for job in site.jobs()] == [shown(job[0]) for _, job in JOBS[-6:]]


def test_a_pipe_in_the_wrong_zone_is_refused(rasmine, site):
    site.add_jobs(sacct(CHICAGO), *IN_CHICAGO)
    append = ["jobs", "ingest", "-", "-o", site.store, "--append"]
    assert "--timezone UTC" in rasmine.error(*append, stdin=sacct(UTC))
    rasmine(*append, "--timezone", "UTC", stdin=sacct(UTC))
    site.check_jobs()


def test_an_append_mends_a_store_that_format_2_read_in_utc(rasmine, fixtures, site, tmp_path):
    """The second release ingested the three files of the fixture, with no options."""
    shutil.unpack_archive(fixtures / "misread-zone-2.tar.xz", tmp_path)
    rasmine("ingest", tmp_path / "syslog", tmp_path / "slurmctld.log", "-o", site.store, "--append")
    assert rasmine.json("outages", site.store)["outages"] == len(CRASHES)
    site.check_victims()


def test_the_advised_sacct_command_prints_seconds(rasmine, write, site):
    error = rasmine.error("jobs", "ingest", write("JobID|User\n1|ann\n"), "-o", site.store)
    assert "SLURM_TIME_FORMAT=%s" in error and "TZ=" not in error
    site.add_log(syslog(CHICAGO))
    site.add_jobs(sacct(UTC, JOBS[:1], stamp=epoch))
    assert site.jobs()[0]["submit"] == shown(JOBS[0][1][0])


@pytest.mark.parametrize("zone, ranks", [(UTC, None), (UTC, 2), (CHICAGO, None)])
def test_no_job_is_submitted_after_its_dump(rasmine, write, site, zone, ranks):
    site.add_log(syslog(CHICAGO))
    start, end, _, _ = JOBS[1][1]
    dump = write(sacct(zone, JOBS[1:2]), "dump")
    os.utime(dump, (end.timestamp(), end.timestamp()))
    rasmine("jobs", "ingest", dump, "-o", site.store, ranks=ranks)
    assert site.jobs()[0]["submit"] == shown(start)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_corrected_file_casts_doubt_on_unchecked_jobs(rasmine, write, site, ranks):
    site.add_log(syslog(CHICAGO))
    dumps = [write(sacct(UTC, JOBS[1:2]), "first"), write(sacct(UTC, JOBS[:1] + JOBS[2:]), "rest")]
    ingest = ["jobs", "ingest", "-o", site.store]
    rasmine(*ingest, dumps[0])
    assert "nothing bears that out" in rasmine.error(*ingest, dumps[1], "--append", ranks=ranks)
    rasmine(*ingest, *dumps, "--timezone", "UTC", "--force")
    site.check_victims()
    assert site.jobs()[1]["submit"] == shown(JOBS[1][1][0])
