"""Measures what a run would take with a core for each rank, on a machine with fewer.

The tool that does so is not part of rasmine. It is called as "TOOL RANKS PROGRAM ARGUMENT...",
follows each rank's CPU time from one collective call to the next, and prints one JSON object with
the fields of CriticalPath.
"""

import argparse
import os
import shutil
import sys
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import median

from harness import Harness, measure


@dataclass
class CriticalPath:
    path_seconds: float  # Along the longest chain of work.
    work_seconds: float  # Of all ranks.
    collectives: float
    received_mb: float  # By the rank with the most, as is the next.
    peak_mb: float


def add_tool_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--critical-path", metavar="TOOL",
                        default=os.environ.get("RASMINE_CRITICAL_PATH"),
                        help="the measuring tool, unless RASMINE_CRITICAL_PATH names it")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is their median")


def add_options(parser: argparse.ArgumentParser) -> None:
    add_tool_options(parser)
    parser.add_argument("--input", choices=("simulated", "bgl"), default="simulated",
                        help="bgl takes copies of a real log from RASMINE_DATA, and is harder")


class PathMeter:
    def __init__(self, harness: Harness, arguments: argparse.Namespace) -> None:
        self.harness = harness
        self.tool: str | None = arguments.critical_path
        self.repeats: int = arguments.repeats

    def __call__(self, ranks: int, *words: object, store: Path | None = None) -> CriticalPath:
        """Each repeat finds a copy of `store`, or nothing, in the place of the harness's."""
        if not self.tool:
            sys.exit("Give --critical-path, or set RASMINE_CRITICAL_PATH.")
        runs = []
        for _ in range(self.repeats):
            shutil.rmtree(self.harness.store, ignore_errors=True)
            if store:
                shutil.copytree(store, self.harness.store)
            runs.append(measure([self.tool, ranks, self.harness.rasmine, *words]).summary)
        return CriticalPath(*(median(run[field.name] for run in runs)
                              for field in fields(CriticalPath)))

    def whole_run(self, ranks: int, log: Path) -> CriticalPath:
        return self(ranks, "run", log, "-o", self.harness.store)

    def site_run(self, ranks: int, site: Path) -> CriticalPath:
        return self(ranks, "run", site / "syslog.log", site / "slurmctld.log",
                    "--jobs", site / "jobs.sacct", "--nodes", site / "nodes.csv",
                    "-o", self.harness.store)
