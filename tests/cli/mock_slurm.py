"""Stands in for sacct, sacctmgr and scontrol, whichever name it is called by.

It answers from site.json beside it, and notes each call in calls.txt.
"""

import json
import os
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[0]).parent
SITE = json.loads((FOLDER / "site.json").read_text())
PROGRAM, WORDS = Path(sys.argv[0]).name, sys.argv[1:]
OPTIONS = dict(word.lstrip("-").split("=", 1) for word in WORDS if "=" in word)


def stamp(seconds):
    form = os.environ.get("SLURM_TIME_FORMAT", "%FT%T")
    return "Unknown" if seconds is None else time.strftime(form, time.localtime(seconds))


def moment(text):
    return time.time() if text == "now" else time.mktime(time.strptime(text, "%Y-%m-%dT%H:%M:%S"))


def overlapping(rows, first, last):
    """The third and fourth cell of a row are its start and its end."""
    return [row for row in rows if row[2] < moment(last) and (row[3] or 2**40) >= moment(first)]


def sacct():
    first, last = OPTIONS["starttime"], OPTIONS["endtime"]
    print(OPTIONS["format"].replace(",", "|"))
    if moment(last) - moment(first) > SITE["limit"]:
        sys.exit("sacct: error: slurmdbd: Too wide of a date range in query")
    for job, state, start, end, node in overlapping(SITE["jobs"], first, last):
        cells = dict(JobID=job, User="annika", JobName="merger_7", WorkDir="/proj/acquisition",
                     Submit=stamp(start), Start=stamp(start), End=stamp(end), State=state,
                     NodeList=node, NNodes="1", ReqCPUS="1", Timelimit="01:00:00",
                     Partition="quiet", ExitCode="3:0", Cluster=SITE["cluster"])
        print("|".join(cells.get(column, "") for column in OPTIONS["format"].split(",")))


def sacctmgr():
    if "config" in WORDS:
        print("\n".join(f"{name:22} = {value}" for name, value in SITE["slurmdbd"].items()))
        return
    print(OPTIONS["format"].replace(",", "|"))
    rows = SITE["events" if "event" in WORDS else "reservations"]
    for subject, detail, start, end, *rest in overlapping(rows, OPTIONS["start"], OPTIONS["end"]):
        print("|".join([SITE["cluster"], subject, stamp(start), stamp(end), detail, *rest]))


def scontrol():
    if "config" in WORDS:
        print(f"ClusterName             = {SITE['cluster']}\nPrivateData             = none")
    elif "node" in WORDS:
        for number in range(1, 5):
            print(f"NodeName=n{number} AvailableFeatures=(null) NodeAddr=host{number} "
                  f"NodeHostName=host{number} OS=Linux 6.1 #1 SMP  State=IDLE Partitions=quiet")
    elif "partition" in WORDS:
        print("PartitionName=quiet Default=YES Nodes=n[1-4] State=UP")
    elif "SLURM_TOPO_LEN" not in os.environ:
        print("SwitchName=left Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
              "SwitchName=right Level=0 LinkSpeed=1 Nodes=n[3-4]")


CALL = " ".join([PROGRAM, *WORDS])
with open(FOLDER / "calls.txt", "a") as calls:
    print(CALL, file=calls)
for part, (status, message, *stream) in SITE["faults"].items():
    if part in CALL:
        print(message, file=sys.stdout if stream == ["stdout"] else sys.stderr)
        sys.exit(status)
{"sacct": sacct, "sacctmgr": sacctmgr, "scontrol": scontrol}[PROGRAM]()
