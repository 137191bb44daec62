"""Starts and measures rasmine for the scripts in this folder."""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
MB = 1e6
EXPORTS = ("events", "types", "incidents", "rules", "warnings")


@dataclass
class Measurement:
    seconds: float
    summary: dict[str, Any]

    def busiest(self, counter: str) -> float:
        """The sum over stages of the counter's maximum over ranks."""
        return float(sum(stage[counter]["max"] for stage in self.summary["timings"].values()))

    def peak_memory_bytes(self) -> int:
        return int(max(s["peak_memory_bytes"]["max"] for s in self.summary["timings"].values()))


def measure(command: Sequence[object]) -> Measurement:
    """Times a command that prints one JSON object."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr}{done.stdout}")
    return Measurement(seconds, json.loads(done.stdout))


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rasmine", default=str(BENCH.parent / "build" / "rasmine"))
    parser.add_argument("--launcher", default="mpirun --oversubscribe",
                        help="the command that starts ranks, to which -n is added")
    parser.add_argument("--scratch", type=Path, help="where inputs and stores go meanwhile")
    return parser


class Harness:
    """Owns a scratch folder, which it removes on leaving its "with" block."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.rasmine: str = arguments.rasmine
        self.launcher = shlex.split(arguments.launcher)
        self.scratch = Path(tempfile.mkdtemp(prefix="rasmine-bench-", dir=arguments.scratch))
        self.store = self.scratch / "store"
        self.launch_times: dict[int, float] = {}
        if os.geteuid() == 0:
            os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")

    def __enter__(self) -> "Harness":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.scratch)

    def run(self, ranks: int, *words: object) -> Measurement:
        return measure([*self.launcher, "-n", ranks, self.rasmine, *words, "--json", "--timings"])

    def ingest(self, ranks: int, log: Path, *options: object) -> Measurement:
        shutil.rmtree(self.store, ignore_errors=True)
        return self.run(ranks, "ingest", log, "--store", self.store, *options)

    def run_all_stages(self, ranks: int, log: Path, *options: object) -> Measurement:
        shutil.rmtree(self.store, ignore_errors=True)
        return self.run(ranks, "run", log, "-o", self.store, *options)

    def simulate(self, records: int, *options: object) -> Path:
        log = self.scratch / "simulated.log"
        measure([self.rasmine, "simulate", "ras", "-o", log, "--records", records, *options,
                 "--json"])
        return log

    def simulate_site(self, *options: object, job_lines: bool = False) -> Path:
        site = self.scratch / "site"
        measure([self.rasmine, "simulate", "site", "-o", site, *options, "--json",
                 *([] if job_lines else ["--no-job-lines"])])
        return site

    def ingest_logs(self, ranks: int, site: Path) -> Measurement:
        return self.ingest(ranks, site / "syslog.log", site / "slurmctld.log",
                           "--nodes", site / "nodes.csv")

    def ingest_site(self, ranks: int, site: Path) -> Measurement:
        """Measures the ingest of the jobs, which comes last and joins them with the logs."""
        self.ingest_logs(ranks, site)
        return self.run(ranks, "jobs", "ingest", site / "jobs.sacct", "--store", self.store)

    def launch_seconds(self, ranks: int) -> float:
        """What it costs to start and end the ranks with next to nothing to do."""
        if ranks not in self.launch_times:
            tiny = self.scratch / "tiny.dat"
            tiny.write_text("1\n")
            self.launch_times[ranks] = min(
                self.run(ranks, "itemsets", tiny, "--min-support", 1, "--count").seconds
                for _ in range(3))
        return self.launch_times[ranks]

    def digest(self, tables: Iterable[str] = EXPORTS) -> str:
        """A hash of the store's exports."""
        digest = hashlib.sha256()
        for table in tables:
            command = [self.rasmine, "export", str(self.store), table]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as export:
                assert export.stdout is not None
                while piece := export.stdout.read(1 << 20):
                    digest.update(piece)
            if export.returncode != 0:
                sys.exit(f"{shlex.join(command)} failed")
        return digest.hexdigest()[:16]


def print_row(*cells: object) -> None:
    """Prints one row of a Markdown table."""
    texts = (f"{cell:.2f}" if isinstance(cell, float) else
             f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def conclude(checks: dict[str, bool]) -> None:
    print()
    for claim, holds in checks.items():
        print("ok:    " if holds else "FAILED:", claim)
    sys.exit(0 if all(checks.values()) else 1)
