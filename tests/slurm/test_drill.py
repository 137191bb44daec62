"""Nodes really fail, on a Slurm of this test's own, and "run --slurm" must tell what was done."""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

import pytest

# A user's settings, which must not matter.
HABITS = dict(SLURM_TIME_FORMAT="relative", SACCT_FORMAT="jobid%3", SLURM_TOPO_LEN="8")


class Drill:
    """Six nodes on two switches, which the controller gives up within seconds."""

    def __init__(self, new_site, cluster):
        self.site = new_site(cluster)
        self.site.environment.update(TZ="America/Chicago", NODES="6")
        (cluster / "more.conf").write_text(
            "SlurmdTimeout=10\nRebootProgram=/bin/true\nTopologyPlugin=topology/tree\n")
        (cluster / "more-dbd.conf").write_text("MaxQueryTimeRange=01:00:00\n")
        (cluster / "topology.conf").write_text(
            "SwitchName=left Nodes=node[1-3]\nSwitchName=right Nodes=node[4-6]\n"
            "SwitchName=top Switches=left,right\n")
        self.store = self.site.folder / "store"
        # Of each step, the times just before it and after Slurm had recorded it.
        self.times = {}

    def steer(self, verb, *node):
        subprocess.run([self.site.jobs.parent / "scripts/local-slurm.sh", verb, self.site.cluster,
                        *node], env=self.site.environment, check=True)

    def update(self, node, state, *reason):
        self.site.run("scontrol", "update", f"nodename={node}", f"state={state}",
                      *(f"reason={text}" for text in reason))

    def start_job(self, node, *options):
        """It runs until the file over-NODE exists."""
        job = self.site.run(
            "sbatch", "--parsable", "-w", node, *options, "--wrap",
            f"touch on-{node}; timeout 600 sh -c 'until [ -e over-{node} ]; do sleep 0.5; done'")
        self.site.wait_until((self.site.folder / f"on-{node}").exists)
        return job.stdout.strip()

    def end_job(self, node):
        (self.site.folder / f"over-{node}").touch()

    def open_events(self):
        rows = self.site.run("sacctmgr", "-nP", "show", "event", "format=NodeName,End").stdout
        return {row.split("|")[0] for row in rows.splitlines() if row.endswith("|Unknown")}

    def step(self, node, change, action):
        """Does what takes the node "out" or brings it "back", and waits for the accounting."""
        before = int(time.time())
        action()
        self.site.wait_until(lambda: (node in self.open_events()) == (change == "out"))
        self.times[node, change] = before, time.time()
        time.sleep(2)

    def ask(self, rasmine, *options, store=None, **more):
        return rasmine("run", "--slurm", "-o", store or self.store, *options,
                       env=self.site.environment | HABITS, **more)

    def accounted(self, job):
        return self.site.run("sacct", "-nXDP", "-o", "State", "-j", job).stdout.split()

    def play(self, rasmine):
        self.victim, self.survivor = self.start_job("node1"), self.start_job("node3")
        self.site.run("scontrol", "create", "reservation", "reservationname=pm", "starttime=now",
                      "duration=600", "users=root", "flags=maint", "nodes=node6")
        self.update("node3", "drain", "NHC: /scratch not mounted")
        self.step("node1", "out", lambda: self.steer("stop-node", "node1"))
        self.step("node2", "out", lambda: self.update("node2", "drain", "GPU 3|4 fell off the bus"))
        self.step("node4", "out", lambda: self.update("node4", "drain", "BIOS update"))
        self.step("node6", "out", lambda: self.update("node6", "drain", "cable"))
        self.withdrawn = self.site.run("sbatch", "--parsable", "-w", "node2", "--wrap",
                                       "true").stdout.strip()
        self.site.wait_until(lambda: self.accounted(self.withdrawn))
        self.ask(rasmine)
        self.halfway = rasmine.rows("export", self.store, "outages")

        # No question about a period finds a job that was held when it ended.
        self.site.run("scontrol", "hold", self.withdrawn)
        eligible = ["sacct", "-nXP", "-S", "now-1hour", "-o", "JobID"]
        self.site.wait_until(lambda: self.withdrawn not in self.site.run(*eligible).stdout.split())
        self.site.run("scancel", self.withdrawn)
        self.step("node3", "out", lambda: self.end_job("node3"))
        self.end_job("node1")
        self.step("node1", "back", lambda: self.steer("start-node", "node1"))
        for node in ("node2", "node4", "node6"):
            self.step(node, "back", lambda: self.update(node, "resume"))
        self.site.run("scontrol", "delete", "reservationname=pm")
        self.step("node5", "out", lambda: self.site.run("scontrol", "reboot", "ASAP", "node5"))
        self.steer("stop-node", "node5")
        self.step("node5", "back", lambda: self.steer("boot-node", "node5"))
        # Slurm delays a requeued job by minutes.
        self.site.run("scontrol", "update", f"JobId={self.victim}", "StartTime=now")
        self.site.wait_until(lambda: self.accounted(self.victim) == ["NODE_FAIL", "COMPLETED"])
        self.ask(rasmine, ranks=2)


@pytest.fixture(scope="module")
def drill(new_site, rasmine):
    # Unlike pytest's folders, this one lets another user reach Slurm's settings.
    with tempfile.TemporaryDirectory() as cluster:
        drill = Drill(new_site, Path(cluster))
        drill.steer("start")
        try:
            drill.play(rasmine)
            yield drill
        finally:
            drill.end_job("node1")
            drill.steer("stop")


def assert_outages(drill, outages, nodes):
    assert [row["node"] for row in outages] == nodes
    for row in outages:
        for change, column in (("out", "down_from"), ("back", "end")):
            if (row["node"], change) not in drill.times:
                assert row[column] == ""
                continue
            earliest, latest = drill.times[row["node"], change]
            assert earliest <= datetime.fromisoformat(row[column]).timestamp() <= latest, row


def by_node(rasmine, store):
    return sorted(rasmine.rows("export", store, "outages"), key=lambda row: row["node"])


def test_the_faults_are_outages_and_the_planned_work_is_not(rasmine, drill):
    assert [(row["node"], row["end"]) for row in drill.halfway] == [("node1", ""), ("node2", "")]
    outages = by_node(rasmine, drill.store)
    assert_outages(drill, outages, ["node1", "node2", "node3"])
    assert outages[1]["reason"] == "GPU 3|4 fell off the bus"
    groups = rasmine.json("outages", drill.store, "--by", "switch")["groups"]
    assert {group["name"]: group["outages"] for group in groups} == {"left": 3, "right": 0}


def test_each_attempt_is_stored_once_in_its_last_state(rasmine, drill):
    stored = [(row["job_id"], row["state"]) for row in rasmine.rows("export", drill.store, "jobs")]
    assert sorted(stored) == [(drill.victim, "COMPLETED"), (drill.victim, "NODE_FAIL"),
                              (drill.survivor, "COMPLETED"), (drill.withdrawn, "CANCELLED")]
    victims = rasmine.rows("export", drill.store, "victims")
    assert [(row["job_id"], row["node"]) for row in victims] == [(drill.victim, "node1")]
    verdict = rasmine("explain", drill.store, "--job", drill.victim).stdout
    assert "killed by a failure of node1" in verdict


def test_the_controllers_log_tells_of_the_same_outages(rasmine, drill, tmp_path):
    drill.ask(rasmine, drill.site.cluster / "controller/slurmctld.log", store=tmp_path)
    assert_outages(drill, by_node(rasmine, tmp_path), ["node1", "node2", "node3"])


def test_an_ordinary_user_meets_the_query_limit_and_then_private_data(rasmine, drill):
    nobody, folder = pwd.getpwnam("nobody"), drill.site.cluster / "nobody"
    folder.mkdir()
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    program = shutil.copy(rasmine.path, folder)

    def ask(store, private_data=None, status=0):
        if private_data:
            with open(drill.site.cluster / "slurmdbd.conf", "r+") as settings:
                kept = settings.read().partition("PrivateData")[0]
                settings.seek(0)
                settings.write(f"{kept}PrivateData={private_data}\n")
            drill.site.run("sacctmgr", "--immediate", "reconfigure")
        done = subprocess.run([program, "run", "--slurm", "-o", store], cwd=folder, text=True,
                              user=nobody.pw_uid, env=drill.site.environment, capture_output=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    ask("all")
    assert rasmine.json("outages", folder / "all")["victims"] == 1
    assert "PrivateData hides jobs from nobody" in ask("no-jobs", "jobs")
    summary = rasmine.json("outages", folder / "no-jobs")
    assert summary["outages"] == 3 and summary.get("victims") is None
    assert "PrivateData hides events from nobody" in ask("none", "events", status=2)
    assert not (folder / "none").exists()
