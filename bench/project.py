#!/usr/bin/env python3
"""Projects "rasmine run" to a year of a site with 10,000 nodes and 10 TB of logs. This is a model.

    RASMINE_CRITICAL_PATH=TOOL bench/project.py [--terabytes 10] [--days 365] [--ranks 1024]

It measures the critical path (see critical_path.py) of every stage together, at two rank counts, on
three simulated sites: a small one, one with more routine lines, and one with more days and so more
jobs and failures. What the lines add and what the days add are each split into a part that falls as
ranks are added and one that does not, and are taken to grow in proportion. The collective calls and
the bytes that the busiest rank receives are projected alike. Computing, network and storage are
taken not to overlap.
"""

from dataclasses import dataclass

import critical_path
from critical_path import CriticalPath, PathMeter
from harness import MB, Harness, argument_parser, print_heading, print_row

JOBS_PER_NODE_DAY = 300_000 / 10_000 / 14
STORE_PASSES = 8  # It is written once, and the later stages read parts of it some seven times.


@dataclass
class Site:
    days: int
    log_bytes: int
    paths: dict[int, CriticalPath]  # By the number of ranks.


@dataclass
class Projection:
    fixed: float
    undivided: float = 0
    divided: float = 0

    def total(self) -> float:
        return self.fixed + self.undivided + self.divided


def project(sites: list[Site], figure: str, log_bytes: float, days: int, ranks: int) -> Projection:
    """Fits figure = fixed + size * (undivided + divided / ranks) for two sizes: bytes and days."""
    small, louder, longer = sites
    few, many = sorted(small.paths)

    def added(site: Site, count: int) -> float:
        return float(getattr(site.paths[count], figure) - getattr(small.paths[count], figure))

    per_byte = {count: max(added(louder, count), 0) / (louder.log_bytes - small.log_bytes)
                for count in small.paths}
    per_day = {count: max(added(longer, count) - rate * (longer.log_bytes - small.log_bytes), 0)
               / (longer.days - small.days) for count, rate in per_byte.items()}
    result = Projection(getattr(small.paths[many], figure))
    for rate, measured, wanted in ((per_byte, small.log_bytes, log_bytes),
                                   (per_day, small.days, days)):
        divided = min(max(rate[few] - rate[many], 0) / (1 / few - 1 / many), rate[many] * many)
        result.fixed = max(result.fixed - rate[many] * measured, 0)
        result.undivided += (rate[many] - divided / many) * wanted
        result.divided += divided * wanted / ranks
    return result


def main() -> None:
    parser = argument_parser(__doc__)
    critical_path.add_tool_options(parser)
    parser.add_argument("--measured-lines", type=int, nargs=2, default=(5_000_000, 40_000_000))
    parser.add_argument("--measured-days", type=int, nargs=2, default=(14, 56))
    parser.add_argument("--measured-ranks", type=int, nargs=2, default=(16, 64))
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--terabytes", type=float, default=10)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--storage-gb-per-second", type=float, default=50, help="of all ranks")
    parser.add_argument("--network-gb-per-second", type=float, default=0.2, help="of each rank")
    parser.add_argument("--collective-microseconds", type=float, default=200,
                        help="the latency of one collective call of all ranks")
    arguments = parser.parse_args()
    pairs = (arguments.measured_lines, arguments.measured_days, arguments.measured_ranks)
    if any(len(set(pair)) < 2 for pair in pairs):
        parser.error("measure at two different numbers of lines, of days and of ranks")
    few_lines, many_lines = sorted(arguments.measured_lines)
    few_days, many_days = sorted(arguments.measured_days)

    sites, stored_shares = [], []
    print_heading("days", "logs, MB", "ranks", "critical path, s", "work, s", "collectives",
                  "received MB")
    with Harness(arguments) as harness:
        meter = PathMeter(harness, arguments)
        for lines, days in ((few_lines, few_days), (many_lines, few_days), (few_lines, many_days)):
            folder = harness.simulate_site(
                "--nodes", arguments.nodes, "--days", days, "--routine-lines", lines,
                "--jobs", round(JOBS_PER_NODE_DAY * arguments.nodes * days), job_lines=True)
            size = sum(log.stat().st_size for log in folder.glob("*.log"))
            sites.append(Site(days, size, {ranks: meter.site_run(ranks, folder)
                                           for ranks in arguments.measured_ranks}))
            stored_shares.append(sum(f.stat().st_size for f in harness.store.rglob("*.h5")) / size)
            for ranks, point in sites[-1].paths.items():
                print_row(days, round(size / MB), ranks, f"{point.path_seconds:.3f}",
                          point.work_seconds, round(point.collectives), point.received_mb)

    # The site with most lines a day is nearest to the one that is modelled.
    log_bytes, stored_share = arguments.terabytes * 1e12, stored_shares[1]
    computing, calls, received = (project(sites, figure, log_bytes, arguments.days, arguments.ranks)
                                  for figure in ("path_seconds", "collectives", "received_mb"))
    seconds = {
        "computing that divides": computing.divided,
        "computing that grows with the input and does not divide": computing.undivided,
        "computing that does not grow with the input": computing.fixed,
        f"latency of {calls.total():,.0f} collective calls":
            calls.total() * arguments.collective_microseconds / 1e6,
        f"network, {received.total():,.0f} MB to the busiest rank":
            received.total() * MB / (arguments.network_gb_per_second * 1e9),
        f"storage, with a store of {stored_share:.1%} of the logs":
            log_bytes * (1 + STORE_PASSES * stored_share) / (arguments.storage_gb_per_second * 1e9),
    }
    print(f"\nA model of {arguments.days} days of {arguments.nodes:,} nodes, with "
          f"{arguments.terabytes:g} TB of logs, on {arguments.ranks:,} ranks")
    print_heading("part", "s")
    for part, estimate in (seconds | {"total": sum(seconds.values())}).items():
        print_row(part, f"{estimate:,.1f}")
    reach = log_bytes / (sites[1].log_bytes - sites[0].log_bytes)
    print(f"\nComputing takes {computing.total() / 60:.1f} minutes. An error of 10 ms in one "
          f"measured path is some {0.01 * reach:,.0f} s here.")


if __name__ == "__main__":
    main()
