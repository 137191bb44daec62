#!/usr/bin/env python3
"""Times rasmine beside DuckDB, pyfim and scikit-learn, and checks that the answers are the same.

    RASMINE_DATA=DIR bench/compare.py [ingest syslog repetitive lanl itemsets forest run]

The peers' environment is created with micromamba if it is missing. Each time is the median of
--repeats runs. "Net" times leave out the launch, as measured on a one-line input. Below half a
second that difference is mostly noise, and the sum of the stages' own wall times stands in for it.
"""

import argparse
import gzip
import lzma
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from harness import (BENCH, Harness, Measurement, argument_parser, measure, print_heading,
                     print_row)
from inputs import real_data, write_copies, write_log

ROWS = ("ingest", "syslog", "repetitive", "lanl", "itemsets", "forest", "run")
PEER_PACKAGES = ("python-duckdb", "pyfim=6.28", "scikit-learn", "pandas")
SUPPORTS = {"chess": 640, "connect": 6756, "mushroom": 82, "retail": 3, "T10I4D100K": 2}


def add_peers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peers", type=Path, default=BENCH.parent / "build-peers",
                        help="the peers' environment")


def peer_python(environment: Path) -> Path:
    python = environment / "bin" / "python"
    if not python.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"Install micromamba, or give --peers an environment with {PEER_PACKAGES}.")
        subprocess.run(["micromamba", "create", "-y", "-p", environment, "-c", "conda-forge",
                        *PEER_PACKAGES], stdout=sys.stderr, check=True)
    return python


def require_same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        sys.exit(f"{what}: rasmine finds {ours}, and the peer {theirs}")


def median_run(runs: Iterable[Measurement], key: Callable[[Measurement], float]) -> Measurement:
    in_order = sorted(runs, key=key)
    return in_order[len(in_order) // 2]


class Comparison:
    def __init__(self, harness: Harness, python: Path, repeats: int) -> None:
        self.harness, self.python, self.repeats = harness, python, repeats

    def peer(self, script: str, *words: object) -> Measurement:
        """Peers time themselves, so that starting Python does not count against them."""
        def attempt() -> Measurement:
            summary = measure([self.python, BENCH / "peers" / script, *words]).summary
            return Measurement(summary["seconds"], summary)
        return median_run((attempt() for _ in range(self.repeats)), lambda run: run.seconds)

    def duckdb(self, log: Path, layout: str) -> Measurement:
        return self.peer("compress.py", log, "--layout", layout, "--rasmine", self.harness.rasmine)

    def at_both_sizes(self, attempt: Callable[[int], Measurement]) -> tuple[Measurement, float]:
        """The run on two ranks, and how much faster it is than one rank, net of the launch."""
        # They take turns, so that a slow spell of the machine falls on both.
        turns = [(attempt(1), attempt(2)) for _ in range(self.repeats)]
        one, two = (median_run((turn[ranks - 1] for turn in turns), partial(self.net, ranks=ranks))
                    for ranks in (1, 2))
        return two, self.net(one, 1) / self.net(two, 2)

    def net(self, run: Measurement, ranks: int) -> float:
        seconds = run.seconds - self.harness.launch_seconds(ranks)
        return seconds if seconds >= 0.5 else run.busiest("wall_seconds")

    def against_duckdb(self, name: str, log: Path, layout: str) -> None:
        ours, speedup = self.at_both_sizes(lambda ranks: self.harness.ingest(ranks, log))
        peer = self.duckdb(log, layout)
        for count in ("runs", "events"):
            require_same(f"{name}, {count}", ours.summary[count], peer.summary[count])
        log.unlink()
        print_row(name, ours.seconds, self.net(ours, 2), peer.seconds, peer.seconds / ours.seconds,
                  speedup, f"{ours.summary['runs']:,} runs, {ours.summary['events']:,} events")

    def ingest(self) -> None:
        log = write_copies(self.harness.scratch / "copies.log", 100)
        self.against_duckdb("ingest, 10 million BG/L lines", log, "bgl")

    def syslog(self) -> None:
        log = write_log(self.harness, "syslog", 10_000_000)
        self.against_duckdb("ingest, 10 million lines of a simulated site's syslog", log, "syslog")

    def repetitive(self) -> None:
        log = self.harness.simulate(10_000_000)
        self.against_duckdb("ingest, 10 million simulated, repetitive lines", log, "bgl")

    def lanl(self) -> None:
        log = self.harness.scratch / "lanl.log"
        log.write_bytes(lzma.decompress(real_data("ras/lanl-system20.log.xz").read_bytes()))
        self.against_duckdb("ingest, the unsorted LANL log", log, "lanl")

    def itemsets(self) -> None:
        ratios, speedups, times = [], [], []
        file = self.harness.scratch / "transactions.dat"
        for name, support in SUPPORTS.items():
            file.write_bytes(gzip.decompress(real_data(f"itemsets/{name}.dat.gz").read_bytes()))
            ours, speedup = self.at_both_sizes(lambda ranks: self.harness.run(
                ranks, "itemsets", file, "--min-support", support, "--count"))
            peer = self.peer("itemsets.py", file, support)
            require_same(name, ours.summary["itemsets"], peer.summary["itemsets"])
            ratios.append(peer.seconds / self.net(ours, 2))
            speedups.append(speedup)
            times.append(self.net(ours, 2))
            print_row(f"itemsets, {name} (net)", ours.seconds, self.net(ours, 2), peer.seconds,
                      ratios[-1], speedup, f"{ours.summary['itemsets']:,} itemsets")
        print_row("itemsets, geometric mean", "", "", "", geometric_mean(ratios),
                  geometric_mean(speedups), "")
        on_one_rank = sum(time * speedup for time, speedup in zip(times, speedups))
        print_row("itemsets, all five", "", sum(times), "", "", on_one_rank / sum(times), "")

    def forest(self) -> None:
        trace = real_data("jobs/llnl-thunder.swf.gz")

        def evaluate(ranks: int) -> Measurement:
            shutil.rmtree(self.harness.store, ignore_errors=True)
            self.harness.run(ranks, "jobs", "ingest", trace, "--store", self.harness.store)
            return self.harness.run(ranks, "jobs", "evaluate", self.harness.store,
                                    "--models", "forest", "--trees", 100)

        ours, speedup = self.at_both_sizes(evaluate)
        # The script fails if the scores disagree. It takes minutes, so it is not repeated.
        peer = measure([self.python, BENCH / "peers" / "forest.py", trace, "--models", "forest",
                        "--rasmine", self.harness.rasmine, "--json"]).summary["peer_seconds"]
        print_row("forest, Thunder, 100 trees", ours.seconds, self.net(ours, 2), peer,
                  peer / ours.seconds, speedup, "scores agree")

    def run(self) -> None:
        log = self.harness.simulate(4_200_000)
        ours, speedup = self.at_both_sizes(lambda ranks: self.harness.run_all_stages(ranks, log))
        print_row("run, 4.2 million simulated records", ours.seconds, self.net(ours, 2), "", "",
                  speedup, "")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    add_peers_option(parser)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    with Harness(arguments) as harness:
        comparison = Comparison(harness, peer_python(arguments.peers), arguments.repeats)
        print_heading("work", "2 ranks, s", "net, s", "peer, s", "peer / rasmine",
                      "1 rank / 2 ranks, net", "same on both sides")
        for row in arguments.rows or ROWS:
            getattr(comparison, row)()


if __name__ == "__main__":
    main()
