"""A node's state on a Slurm site: drains, reasons, reboots, reservations and unobserved time."""

import csv
import json
import os
import shutil
import tarfile
from datetime import datetime, timedelta

import pytest

from test_outages import HEADER, JOBS, Site, job

EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\n"
DAY = ["00:00 Running as primary controller", "23:00 Saving all slurm state"]


@pytest.fixture
def site(rasmine, tmp_path):
    return Site(rasmine, tmp_path)


def log(*lines):
    """Each line is "HH:MM text" on 1 March, which the log covers up to 23:00."""
    return {"slurmctld.log": "".join(f"[2025-03-01T{line[:5]}:00.000] {line[6:]}\n"
                                     for line in sorted([*DAY, *lines], key=lambda at: at[:5]))}


def events(*rows):
    def stamp(clock):
        return f"2025-03-01T{clock}:00" if clock else "Unknown"
    return {"events": EVENTS + "".join(f"c|{node}|{stamp(start)}|{stamp(end)}|{rest}|root(0)\n"
                                       for node, start, end, rest in rows)}


def drain(clock, reason, state="DRAINED", node="cn01"):
    return [f"{clock} update_node: node {node} reason set to: {reason}",
            f"{clock} update_node: node {node} state set to {state}"]


def resume(clock, node="cn01"):
    return f"{clock} update_node: node {node} state set to IDLE"


def start(clock, number=1, nodes="cn01"):
    return f"{clock} sched: Allocate JobId={number} NodeList={nodes} #CPUs=1 Partition=a"


def reserve(clock, verb, name, nodes, first, last):
    return (f"{clock} sched: {verb} reservation={name} users=root nodes={nodes} cores=8 "
            f"licenses=(null) tres=cpu=8,gres/gpu=4 start=2025-03-01T{first}:00 "
            f"end=2025-03-01T{last}:00 MaxStartDelay= Comment=")


def downtime(site):
    """Each as "kind node start down_from end", in hours and minutes."""
    columns = ("kind", "node", "start", "down_from", "end")
    rows = site.export("outages", *columns) + site.export("planned", *columns)
    return [" ".join([*row[:2], *(time[11:16] or "-" for time in row[2:])]) for row in rows]


DOWN = "error: Nodes cn01 not responding, setting DOWN"
BACK = "node cn01 returned to service"
REBOOT = "reboot request queued for nodes cn01"
COURSES = {
    "a drain counts from the end of the last job": (
        [start("01:00"), "01:30 sched/backfill: _start_job: Started JobId=2_1(3) in a on cn[01-02]",
         *drain("02:00", "NHC: no GPU", "DRAINING"), "03:00 _job_complete: JobId=1 done",
         "04:00 Time limit exhausted for JobId=2_1(3)", resume("09:00")],
        ["outage cn01 02:00 04:00 09:00"]),
    "a planned drain that is undone under a job is nothing": (
        [start("01:00"), *drain("02:00", "maintenance", "DRAINING"),
         "03:00 update_node: node cn01 state set to ALLOCATED",
         "05:00 _job_complete: JobId=1 done"],
        []),
    "a node that drains as planned can still fail": (
        [*drain("02:00", "BIOS update", "DRAINING"), "03:00 Killing JobId=1 on failed node cn01",
         f"03:00 {DOWN}", f"04:00 {BACK}", resume("06:00")],
        ["outage cn01 03:00 03:00 06:00"]),
    "one that is out as planned cannot": (
        [*drain("02:00", "BIOS update"), f"03:00 {DOWN}", f"04:00 {BACK}", resume("06:00")],
        ["planned cn01 02:00 02:00 06:00"]),
    "an outage stays one when its reason changes": (
        [*drain("02:00", "bad DIMM"), *drain("03:00", "firmware update"), resume("06:00")],
        ["outage cn01 02:00 02:00 06:00"]),
    "a queued reboot waits for the jobs that start after it": (
        [start("01:00"), f"02:00 {REBOOT}", start("03:00", 2), "04:00 _job_complete: JobId=1 done",
         "08:00 _job_complete: JobId=2 done", "08:10 Node cn01 now responding", f"08:10 {BACK}"],
        ["planned cn01 02:00 08:00 08:10"]),
    "a reboot repairs a drained node": (
        [*drain("02:00", "NHC: zombie"), f"03:00 {REBOOT}", f"03:10 {BACK}"],
        ["outage cn01 02:00 02:00 03:10"]),
    "unless it must still be resumed": (
        [*drain("02:00", "NHC: zombie"), f"03:00 {REBOOT}", f"03:10 {BACK}", resume("05:00")],
        ["outage cn01 02:00 02:00 05:00"]),
    "an undrained node that is DOWN returns by itself": (
        [*drain("02:00", "fan"), f"03:00 {DOWN}", "04:00 update_node: node cn01 state set to DOWN",
         f"05:00 {BACK}"],
        ["outage cn01 02:00 02:00 05:00"]),
    "power saving is planned, and a failure to wake is not": (
        ["02:00 drain_nodes: node cn01 state set to DRAIN", "02:00 powering down node cn01",
         start("05:00"), "05:30 node cn01 not resumed by ResumeTimeout(1800), setting DOWN and "
         "POWERED_DOWN", resume("07:00")],
        ["outage cn01 05:30 05:30 07:00", "planned cn01 02:00 02:00 05:00"]),
    "a restart changes nothing, and shows the nodes that were DOWN before the log": (
        [f"01:00 {DOWN}", "02:00 Recovered state of 2 nodes", "02:00 Down nodes: cn[01-02]",
         resume("03:00"), resume("04:00", "cn02")],
        ["outage cn01 01:00 01:00 03:00", "outage cn02 02:00 02:00 04:00"]),
    "a restart ends the outage of a node that it no longer has DOWN": (
        [f"01:00 {DOWN}", "02:00 Down nodes: cn02", *drain("03:00", "fan", node="cn03"),
         "04:00 Down nodes: cn02", "05:00 No node state file (/var/node_state.old) to recover"],
        ["outage cn01 01:00 01:00 02:00", "outage cn02 02:00 02:00 05:00",
         "outage cn03 03:00 03:00 05:00"]),
    "a node is in service while its job has no end": (
        [start("01:00", 1, "cn[01-02]"), start("01:00", 2), "01:30 _job_complete: JobId=2 done",
         f"02:00 {REBOOT}", *drain("02:00", "fan", "DRAINING", "cn02")],
        ["outage cn02 02:00 - -"]),
    "a signal ends no job": (
        [start("00:10"), "00:40 _slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=1 uid 7",
         *drain("01:00", "fan", "DRAINING"), "05:00 _job_complete: JobId=1 done", resume("09:00")],
        ["outage cn01 01:00 05:00 09:00"]),
    "a node that is resumed with jobs was never empty": (
        [*drain("01:00", "fan", "DRAINING"), "09:00 update_node: node cn01 state set to ALLOCATED"],
        ["outage cn01 01:00 09:00 09:00"]),
    "the next job ends a quick crash": (
        ["01:00 Batch JobId=1 missing from batch node cn01 (not found), Requeuing job",
         start("01:05", 2), *drain("01:50", "BIOS update", "DRAINING"),
         "08:00 _job_complete: JobId=2 done", resume("09:00")],
        ["outage cn01 01:00 01:00 01:05", "planned cn01 01:50 08:00 09:00"]),
    "a node that fails in a maintenance reservation is planned until it is back": (
        [reserve("01:00", "Created", "sys_maint", "cn[01-02]", "08:00", "12:00"), f"09:00 {DOWN}",
         resume("13:00"), reserve("01:00", "Created", "course", "cn03", "08:00", "12:00")],
        ["planned cn01 08:00 08:00 13:00", "planned cn02 08:00 08:00 12:00"]),
    "an outage from before the reservation stays one": (
        [reserve("01:00", "Created", "maint", "cn01", "08:00", "12:00"), f"07:00 {DOWN}",
         resume("09:00")],
        ["outage cn01 07:00 07:00 09:00", "planned cn01 09:00 09:00 12:00"]),
    "reservations are updated and deleted": (
        [reserve("01:00", "Created", "maint", "cn01", "03:00", "04:00"),
         reserve("02:00", "Updated", "maint", "cn01", "08:00", "12:00"),
         reserve("09:00", "Updated", "maint", "cn02", "08:00", "20:00"),
         "15:00 _slurm_rpc_delete_reservation complete for maint usec=90", f"10:00 {DOWN}"],
        ["outage cn01 10:00 10:00 -", "planned cn01 08:00 08:00 09:00",
         "planned cn02 09:00 09:00 15:00"]),
}


@pytest.mark.parametrize("lines, expected", COURSES.values(), ids=COURSES.keys())
def test_the_controllers_log(site, lines, expected):
    site.ingest(log(*lines))
    assert downtime(site) == expected


def test_rows_that_follow_each_other_are_one_outage_and_a_closed_row_supersedes(site):
    site.ingest(events(("cn01", "01:00", "02:00", "DOWN*|Not responding"),
                       ("cn01", "02:00", "", "DRAIN*|replace DIMM"),
                       ("cn01", "02:00", "03:00", "DRAIN*|replace DIMM"),
                       ("cn01", "03:00", "04:00", "BOOT^|replace DIMM : reboot issued"),
                       ("cn02", "05:00", "06:00", "IDLE~|Powered down after SuspendTimeout"),
                       ("cn02", "06:00", "07:00", "DOWN~|ResumeTimeout reached"),
                       ("cn02", "07:00", "", "DOWN~|Powered down after SuspendTimeout")))
    assert downtime(site) == ["outage cn01 01:00 01:00 04:00", "outage cn02 06:00 06:00 -",
                              "planned cn02 05:00 05:00 06:00"]
    assert site.export("outages", "category") == [("memory",), ("unresponsive",)]


def test_a_fault_that_is_found_after_a_reboot_is_an_outage(site):
    site.ingest(events(("cn01", "03:00", "03:10", "BOOT^|Reboot ASAP : reboot issued"),
                       ("cn01", "03:10", "09:00", "DRAIN|NHC: gpu missing")))
    assert downtime(site) == ["outage cn01 03:10 03:10 09:00", "planned cn01 03:00 03:00 03:10"]


def test_the_log_goes_on_past_the_table_which_knows_the_flag_for_maintenance(site):
    site.ingest({**events(("cn01", "01:00", "02:00", "DOWN*|Not responding"),
                          ("cn02", "09:00", "12:00", "DOWN$|Not responding")),
                 **log(f"01:00 {DOWN}", *drain("02:00", "fan", "DRAINED*"), resume("20:00"),
                       "09:00 " + DOWN.replace("cn01", "cn02"), resume("12:00", "cn02"))})
    assert downtime(site) == ["outage cn01 01:00 01:00 20:00", "planned cn02 09:00 09:00 12:00"]


def test_a_queued_reboot_ends_a_fault_that_came_while_it_waited(site):
    site.ingest({"syslog": "2025-03-01T05:00:00Z cn01 kernel: Kernel panic - not syncing\n",
                 **log(start("01:00"), f"02:00 {REBOOT}", "05:01 _job_complete: JobId=1 done",
                       f"20:00 {BACK}")})
    assert downtime(site) == ["outage cn01 05:00 05:00 20:00"]


def test_words_of_planned_work_do_not_hide_a_fault(site):
    faults = ["GPU page retirement pending", "flash drive died", "cannot install: disk full",
              "firmware update failed", "NHC: firmware mismatch", "unscheduled maintenance"]
    lines = [line for i, reason in enumerate(faults)
             for line in drain(f"0{i}:30", reason, node=f"cn{i}")]
    site.ingest(log(*lines, reserve("01:00", "Created", "install_party", "cn9", "08:00", "12:00")))
    assert [site.outages()[key] for key in ("outages", "planned")] == [len(faults), 0]


def test_the_accountings_reservations_count_by_flag_or_name(site):
    rows = "Cluster|Name|TimeStart|TimeEnd|Flags|NodeName\n" + "".join(
        f"c|{name}|2025-03-01T08:00:00|2025-03-01T12:00:00|{flags}|{node}\n"
        for name, flags, node in [("root_1", "MAINT,SPEC_NODES", "cn01"), ("upgrade", "", "cn02"),
                                  ("course", "SPEC_NODES", "cn03"), ("licences", "", "")])
    site.ingest({"reservations": rows, **log(f"09:00 {DOWN}", resume("10:00"))})
    assert downtime(site) == ["planned cn01 08:00 08:00 12:00", "planned cn02 08:00 08:00 12:00"]


def test_the_accounting_tells_when_a_drain_took_effect_and_whom_it_killed(site):
    site.ingest(log(*drain("02:00", "NHC: no GPU", "DRAINING"), resume("09:00"),
                    *drain("12:00", "Kill task failed", "DRAINING"), resume("13:00")))
    site.add_jobs(job(1, "01:00:00", "05:00:00", "COMPLETED"),
                  job(2, "01:00:00", "02:01:00", "FAILED"),
                  job(3, "10:00:00", "11:58:00", "TIMEOUT"))
    assert downtime(site) == ["outage cn01 02:00 05:00 09:00", "outage cn01 12:00 12:00 13:00"]
    assert site.export("victims", "job_id") == [("2",)]


def test_a_row_that_waited_for_a_jobs_time_limit_did_not_kill_it(site):
    site.ingest(events(("cn01", "05:00", "09:00", "DRAIN|NHC: no GPU"),
                       ("cn02", "06:00", "09:00", "DRAIN|NHC: no GPU")))
    site.add_jobs(job(1, "01:00:00", "05:00:00", "TIMEOUT", nodes="cn01"),
                  job(2, "01:00:00", "05:58:00", "FAILED", nodes="cn02"))
    assert site.export("victims", "job_id") == [("2",)]


def test_a_kill_makes_no_victim_of_another_clusters_job(site):
    site.ingest(log("10:00 Killing JobId=7 on failed node cn01", f"10:00 {DOWN}"))
    site.add_jobs(job(7, "08:00:00", "19:00:00", "FAILED", nodes="gpu01"))
    assert site.outages()["victims"] == 0


@pytest.mark.parametrize("files, ranks", [
    (["slurmctld.log"], None), (["events.txt"], None), (["slurmctld.log", "events.txt"], 3)])
def test_a_real_slurms_drill(rasmine, site, fixtures, files, ranks):
    drill = fixtures / "slurm-drill"
    rasmine("ingest", *(drill / file for file in files), "--store", site.store, ranks=ranks)
    rasmine("outages", site.store, ranks=ranks)
    columns = ("node", "kind", "down_from", "end")
    found = sorted(site.export("outages", *columns) + site.export("planned", *columns))
    with open(drill / "truth.csv") as table:
        truth = list(csv.reader(table))[1:]
    reserved = [("n11", "planned"), ("n12", "planned")] if "slurmctld.log" in files else []
    assert [row[:2] for row in found] == [tuple(row[:2]) for row in truth] + reserved
    for ours, theirs in zip(found, truth):
        for time, true in zip(ours[2:], theirs[2:]):
            assert time == true == "" or abs(datetime.fromisoformat(time[:19])
                                             - datetime.fromisoformat(true)) <= timedelta(minutes=3)
    assert dict(site.export("outages", "node", "category")) == {
        "n01": "unresponsive", "n02": "gpu", "n03": "scheduler", "n04": "scheduler",
        "n06": "memory", "n08": "other", "n09": "unresponsive", "n10": "filesystem"}


def test_reasons_are_listed_with_their_class_and_a_site_can_change_it(site):
    lines = log(*drain("01:00", "bad DIMM 3"), resume("02:00"), *drain("03:00", "bad DIMM 12"),
                resume("05:00"), *drain("06:00", "lent to physics"), resume("10:00"))

    def groups():
        return [(row["name"], row["kind"], row["category"],
                 row["down_hours"] + row["planned_hours"])
                for row in site.outages("--by", "reason")["groups"]]

    site.ingest(lines)
    assert groups() == [("lent to physics", "outage", "other", 4),
                        ("bad DIMM <*>", "outage", "memory", 3)]
    shutil.rmtree(site.store)
    site.ingest(lines, "--profile", site.file("site.toml", """extends = "slurmctld"
        reason = [{ pattern = '^lent', planned = true },
                  { pattern = 'DIMM', category = "ram" }]"""))
    assert groups() == [("lent to physics", "planned", "other", 4),
                        ("bad DIMM <*>", "outage", "ram", 3)]


def hourly(month, days):
    first = datetime(2025, month, 1)
    return "".join(f"[{(first + timedelta(hours=hour)).isoformat()}.000] Saving all slurm state\n"
                   for hour in range(24 * days + 1))


def test_nodes_that_are_held_out_stay_down_and_a_missing_month_is_not_known(rasmine, site):
    down = "[2025-01-20T00:00:00.000] error: Nodes cn[01-05] not responding, setting DOWN\n"
    site.ingest({"log": hourly(1, 31) + down + hourly(3, 30)},
                "--nodes", site.file("slurm.conf", "NodeName=cn[01-10]\n"))
    site.rasmine("jobs", "ingest", "--store", site.store, site.file("jobs", JOBS + "".join(
        f"{month}|ann|{day}T01:00:00|{day}T01:00:00|{day}T02:00:00|FAILED|cn09|\n"
        for month in (1, 2) for day in [f"2025-0{month}-10"])))
    assert [(row["name"], row["availability"], row["victims"])
            for row in site.outages("--by", "month")["groups"]] == [
        ("2025-01", pytest.approx(1 - 6 / 31), 0), ("2025-02", None, None), ("2025-03", 0.5, None)]
    metrics = site.folder / "metrics.prom"
    rasmine("outages", site.store, "--since", "2025-03-01", "--metrics", metrics)
    assert "rasmine_availability_ratio 0.5\n" in metrics.read_text()
    assert "jobs_killed" not in metrics.read_text()
    assert "gap in the log" in rasmine("explain", site.store, "--job", 2).stdout
    assert "not observed" in rasmine("outages", site.store, "--by", "month").stdout


def test_victims_are_not_known_where_node_lists_were_cut_short(site):
    site.ingest(log(f"10:00 {DOWN}"))
    site.add_jobs(job(1, "08:00:00", "10:00:00"),
                  job(2, "08:00:00", "10:00:00", nodes="cn[01,03,+"))
    assert site.outages()["victims"] is None


def test_availability_is_not_known_of_an_inventory_with_other_names(site):
    site.ingest(log(f"10:00 {DOWN}"), "--nodes", site.file("slurm.conf", "NodeName=node[01-10]\n"))
    assert site.outages()["availability"] is None


def test_failures_that_name_no_node_are_not_called_no_outages(rasmine, site):
    site.ingest({"faults.csv": "time,severity,message\n2025-03-01T10:00:00,FATAL,x\n"})
    assert "no record names a node" in rasmine.error("outages", site.store)


def test_a_copied_log_is_not_dated_a_year_from_the_others(rasmine, site):
    copy = site.file("messages", "Mar  1 09:55:00 cn01 kernel: Kernel panic - not syncing\n")
    os.utime(copy, (1790000000, 1790000000))
    dated = site.file("log", log(f"10:00 {DOWN}")["slurmctld.log"])
    command = ["ingest", copy, dated, "--store", site.store]
    assert "starts in 2026, but the other logs fit 2025" in rasmine.error(*command)
    rasmine(*command, "--year", 2025)
    assert site.outages()["outages"] == 1


def test_quiet_weeks_in_a_table_of_faults_are_no_gaps(rasmine, site):
    days = [datetime(2025, 1, 1) + timedelta(days=day) for day in [*range(20), *range(60, 81)]]
    rows = "".join(f"{day.isoformat()},,a,FATAL,x,y\n" for day in days)
    site.ingest({"faults.csv": HEADER + rows})
    found = site.outages("--since", "2025-01-25", "--until", "2025-02-05")
    assert (found["observed_hours"], found["availability"]) == (11 * 24, None)
    report = site.folder / "report.html"
    rasmine("report", site.store, "-o", report)
    assert "every 47 hours" in report.read_text()


def test_the_period_that_slurm_was_asked_about_is_the_observed_one(site):
    site.ingest({"events": EVENTS + "c|cn01|2025-01-05T00:00:00|Unknown|DRAIN|fan|root(0)\n"
                                    "c||2025-03-01T00:00:00|2025-03-11T00:00:00|OBSERVED|Asked|\n"},
                "--nodes", site.file("slurm.conf", "NodeName=cn[01-10]\n"))
    found = site.outages()
    assert [found[key] for key in ("down_hours", "availability", "still_down")] == [240, 0.9, 1]


def test_every_command_gives_a_node_the_same_state(rasmine, site):
    site.ingest(log(f"01:00 {DOWN}", "02:00 Node cn01 now responding", start("03:00"),
                    *drain("05:00", "fan", node="cn02")))
    listed = rasmine.json("nodes", site.store)["nodes"]
    assert {row["node"]: row["down"] for row in listed} == {"cn01": False, "cn02": True}
    for node, is_down in (("cn01", False), ("cn02", True)):
        said = rasmine("explain", site.store, "--node", node).stdout
        assert ("was down after" in said) == is_down
    assert site.outages()["most_downtime"] == {"node": "cn02", "down_hours": 18}
    assert "cn02 alone" in rasmine("outages", site.store).stdout


def test_the_repair_list_learns_from_drains_and_takes_no_credit_for_one_under_way(rasmine, site):
    lines = hourly(1, 70)
    for day in range(2, 30, 4):
        lines += (f"[2025-01-{day:02}T01:00:00.000] drain_nodes: node cn01 state set to DRAIN\n"
                  f"[2025-01-{day:02}T02:00:00.000] update_node: node cn01 state set to IDLE\n")
    # It drains over the cut of Monday 3 March, and is then set DOWN.
    lines += ("[2025-03-02T20:00:00.000] update_node: node cn01 state set to DRAINING\n"
              f"[2025-03-03T06:00:00.000] {DOWN}\n")
    site.ingest({"log": lines})
    found = rasmine.json("nodes", site.store)
    assert found["nodes"][0]["node"] == "cn01" and "8 outages" in json.dumps(found["nodes"][0])
    # Only the cut of 24 February foresaw it.
    assert [found["rankers"]["most-failures"][key] for key in ("hits", "failing")] == [1, 1]


@pytest.fixture
def released(fixtures, tmp_path):
    """Stores of format 2, which the release wrote from the files beside them."""
    with tarfile.open(fixtures / "drill-stores-2.tar.xz") as archive:
        archive.extractall(tmp_path / "released")
    return tmp_path / "released"


@pytest.mark.parametrize("name", ["slurmctld.log", "events.txt", "courses.log"])
def test_a_released_store_gives_todays_figures(rasmine, site, released, name):
    rasmine("ingest", released / name, "--store", site.store)
    for table in ("outages", "planned"):
        ours, theirs = ([{**row, "type": "", "incident_id": ""}
                         for row in rasmine.rows("export", store, table)]
                        for store in (site.store, released / f"{name}.store"))
        assert ours == theirs != []


@pytest.mark.parametrize("name", ["two-reasons.log", "power-saving.txt"])
def test_or_says_which_log_to_read_again(rasmine, released, name):
    store = released / f"{name}.store"
    assert name in rasmine.error("outages", store)
    rasmine("ingest", released / name, "--store", store, "--force")
    assert rasmine.json("outages", store)["planned"] == 1


def test_the_days_after_a_doubtful_one_need_no_log(rasmine, site, released):
    store = released / "two-reasons.log.store"
    later = site.file("later", f"[2025-05-01T10:00:00.000] {DOWN}\n")
    rasmine("ingest", later, "--store", store, "--append")
    assert "'outages --since 2025-03-02'" in rasmine.error("outages", store)
    assert rasmine.json("outages", store, "--since", "2025-03-02")["outages"] == 1
    assert rasmine.json("nodes", store)["nodes"][0]["down"]
