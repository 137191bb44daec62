"""Counts a log's runs and events with DuckDB on two threads.

    python bench/peers/compress.py LOG --layout bgl|lanl|syslog --rasmine PROGRAM

The query is given every advantage. Each message's type is worked out beforehand, untimed, by
"rasmine parse". Keys are single hashes. It finds only where each run and event starts, and writes
nothing. Of the forms tried, these splits beat regular expressions and fixed offsets, and two
windows beat a full sort and self-joins on 300 s buckets. The syslog layout reads only ISO stamps
with whole hours of offset, and no message may hold ":00 ".
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

PLAIN = "quote = '', escape = '', header = false, auto_detect = false"
FIRST_SECOND = 1_000_000_000


@dataclass
class Layout:
    records: str  # A query for time, location and tail: the facility, severity and message.
    line: str  # A line that has the given tail, at the given second.


def bgl_layout(log: Path) -> Layout:
    with log.open() as lines:
        event_type = lines.readline().split()[6]
    return Layout(
        f"""select word[2]::bigint * 1000000 + substr(word[5], 21)::int as time,
                   word[4] as location, tail
            from (select string_split(head, ' ') as word, tail
                  from read_csv($log, columns = {{head: 'varchar', tail: 'varchar'}},
                                delim = ' {event_type}', {PLAIN}))""",
        "concat('- ', second, ' 2001.09.09 NULL 2001-09-09-00.00.00.000000 NULL RAS', tail)")


def lanl_layout() -> Layout:
    # A few lines have a daemon's name before the node.
    return Layout(
        f"""select try_cast(word[5 + extra] as bigint) * 1000000 as time,
                   word[2 + extra] as location,
                   [word[3 + extra], word[4 + extra]] || word[7 + extra:] as tail
            from (select word, (try_cast(word[5] as double) is null)::int as extra
                  from (select string_split(line, ' ') as word
                        from read_csv($log, columns = {{line: 'varchar'}}, delim = '\x01',
                                      {PLAIN})))
            where time >= {FIRST_SECOND}000000""",
        "concat_ws(' ', 1, 'node-1', tail[1], tail[2], second, 1, array_to_string(tail[3:], ' '))")


def syslog_layout() -> Layout:
    # The delimiter is the end of the stamp's offset, so the CSV reader parses the stamp itself.
    return Layout(
        f"""select epoch_us(stamp) as time, substr(rest, 1, gap - 1) as location,
                   substr(rest, gap + 1) as tail
            from (select *, strpos(rest, ' ') as gap
                  from read_csv($log, columns = {{stamp: 'timestamp', rest: 'varchar'}},
                                delim = ':00 ', {PLAIN}))""",
        "concat(strftime(make_timestamp(second * 1000000), '%Y-%m-%dT%H:%M:%SZ'), ' cn1 ', tail)")


def prepare_types(database: duckdb.DuckDBPyConnection, layout: Layout,
                  arguments: argparse.Namespace) -> None:
    """Has rasmine classify one line for each distinct tail, numbered by its time stamp."""
    database.execute(
        f"""create table tails as select tail, {FIRST_SECOND} + row_number() over () as second
            from (select distinct tail from ({layout.records}))""", {"log": str(arguments.log)})
    lines = database.execute(f"select {layout.line} from tails").fetchall()
    with tempfile.NamedTemporaryFile("w") as parsed:
        subprocess.run([arguments.rasmine, "parse", "-", "--profile", arguments.layout, "--raw"],
                       input="".join(line + "\n" for line, in lines), text=True, stdout=parsed,
                       check=True)
        database.execute(
            """create table types as
               select hash(tail) as tail_hash, hash(type, fatal) as type,
                      dense_rank() over (order by coalesce(message, ''), type, fatal)::int message
               from read_csv($parsed, all_varchar = true, delim = ',', quote = '"', header = true)
               join tails on epoch(time::timestamptz) = second""", {"parsed": parsed.name})
    database.execute("drop table tails")


def count(database: duckdb.DuckDBPyConnection, layout: Layout, log: Path) -> dict[str, float]:
    start = time.perf_counter()
    (runs, events), = database.execute(
        f"""with records as (
              select time, xor(hash(location), type) as key, message
              from ({layout.records}) join types on hash(tail) = tail_hash),
            runs as (
              select time, message from records
              qualify coalesce(time - lag(time) over (partition by key order by time, message)
                               > 300000000, true))
            select count(*), count(*) filter (coalesce(gap > 300000000, true))
            from (select time - lag(time) over (partition by message order by time) as gap
                  from runs)""", {"log": str(log)}).fetchall()
    return {"seconds": time.perf_counter() - start, "runs": runs, "events": events}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--layout", choices=("bgl", "lanl", "syslog"), required=True)
    parser.add_argument("--rasmine", required=True)
    arguments = parser.parse_args()
    layout = (bgl_layout(arguments.log) if arguments.layout == "bgl" else
              lanl_layout() if arguments.layout == "lanl" else syslog_layout())
    database = duckdb.connect(config={"threads": 2, "preserve_insertion_order": False})
    database.execute("set enable_progress_bar = false")
    prepare_types(database, layout, arguments)
    print(json.dumps(count(database, layout, arguments.log)))


if __name__ == "__main__":
    main()
