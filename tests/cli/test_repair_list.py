"""The repair list and its track record."""

import csv
import random
import shutil
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest

MONDAY = datetime(2025, 1, 6)
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
WEEK = 7 * DAY
BASELINES = ("most-failures", "recent-failures", "recent-errors")
CUT = MONDAY + 14 * WEEK


def write_log(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", "end", "node", "severity", "category", "message"])
        writer.writerows([time.isoformat(), end.isoformat() if end else "", *rest]
                         for time, end, *rest in rows)
    return path


def store_of(rasmine, folder, rows, *options, **how):
    log = write_log(folder.with_suffix(".csv"), rows)
    rasmine("ingest", log, "--store", folder, *options, **how)
    return folder


def failure(time, node, length=HOUR, cause="memory"):
    return time, length and time + length, node, "FATAL", cause, f"{cause} failed"


def error(time, node, message="corrected error"):
    return time, None, node, "WARNING", "memory", message


def made_up_log(seed, nodes=120, weeks=20):
    """Bad nodes and precursors, and around CUT all that could carry the future into a list."""
    rng = random.Random(seed)
    rows = [error(MONDAY + HOUR, "n000"), error(MONDAY + weeks * WEEK + HOUR, "n000")]
    for number in range(nodes):
        node, time = f"n{number:03}", MONDAY + 4 * DAY
        while (time := time + DAY * (2 + rng.expovariate(1 / (8 if number % 15 == 0 else 150)))
               ) < MONDAY + weeks * WEEK:
            time = time.replace(microsecond=0)
            if abs(time - CUT) > 2 * DAY:
                rows.append(failure(time, node, rng.choice([None, 20 * MINUTE, 30 * HOUR]),
                                    rng.choice(["memory", "disk"])))
            if rng.random() < 0.6:
                rows += [error(time - 3 * DAY + 4 * i * MINUTE, node) for i in range(12)]
        rows += [error(MONDAY + DAY + rng.randrange(weeks * 7 - 1) * DAY, node, "link is up")
                 for _ in range(3)]
    rows += [failure(CUT + (i - 4) * MINUTE, f"n{i + 16:03}") for i in range(12)]
    rows += [failure(CUT - DAY, "n015", 3 * DAY)]
    for node, middle in (("n030", CUT), ("n031", CUT - 4 * WEEK), ("n032", CUT + 9 * HOUR)):
        rows += [error(middle + i * 37 * SECOND, node) for i in range(-100, 100)]
    return rows


def plain_baselines(rows, cut):
    """No two failures of a node in made_up_log are one outage."""
    starts = sorted((row[0], row[2]) for row in rows if row[3] == "FATAL" and row[0] < cut)
    chains = []
    for start in starts:
        if not chains or start[0] - chains[-1][-1][0] > 5 * MINUTE:
            chains.append([])
        chains[-1].append(start)
    own = [start for chain in chains if len({node for _, node in chain}) <= 8 for start in chain]
    errors = [(row[0], row[2]) for row in rows if row[3] != "FATAL" and row[0] < cut]
    lists = {}
    for name, marks, days in zip(BASELINES, (own, own, errors), (9999, 28, 28)):
        marks = sorted(mark for mark in marks if mark[0] >= cut - days * DAY)
        counts, latest = Counter(node for _, node in marks), {node: time for time, node in marks}
        lists[name] = sorted(counts, key=lambda n: (-counts[n], cut - latest[n], n))[:20]
    return lists


def rankings(rasmine, store):
    lists = defaultdict(lambda: defaultdict(list))
    for row in rasmine.rows("export", store, "rankings"):
        nodes = lists[datetime.fromisoformat(row["time"][:19])][row["ranker"]]
        nodes.append(row["node"])
        assert int(row["rank"]) == len(nodes)
    return lists


@pytest.fixture(scope="module")
def made_up(rasmine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up")
    (folder / "nodes.csv").write_text(
        "node,rack\n" + "".join(f"n{n:03},r{n // 16}\n" for n in range(110)))
    rows, inventory = made_up_log(1), ("--nodes", folder / "nodes.csv")
    return rows, inventory, store_of(rasmine, folder / "store", rows, *inventory)


def test_baselines_and_scores_follow_the_definitions(rasmine, made_up):
    rows, _, store = made_up
    result = rasmine.json("nodes", store)
    lists = rankings(rasmine, store)
    assert list(lists) == [MONDAY + week * WEEK for week in range(7, 20)]
    own = [row for row in rasmine.rows("export", store, "outages") if row["mass_failure"] == "0"]
    scores = defaultdict(Counter)
    for cut, made in lists.items():
        assert {name: made[name] for name in BASELINES} == plain_baselines(rows, cut)
        failing = {row["node"] for row in own
                   if cut <= datetime.fromisoformat(row["start"][:19]) < cut + WEEK}
        for name, nodes in made.items():
            scores[name].update(listed=len(nodes), hits=len(failing & set(nodes)),
                                failing=len(failing))
    for name, score in result["rankers"].items():
        assert {key: score[key] for key in scores[name]} == scores[name]
        assert score["precision"] == score["hits"] / score["listed"]
        assert score["caught"] == score["hits"] / score["failing"]
    probabilities = [node["probability"] for node in result["nodes"]]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 < probabilities[-1] < probabilities[0] < 1
    chronic = {node["node"] for node in result["chronic_nodes"]}
    assert chronic and chronic <= {f"n{number:03}" for number in range(0, 120, 15)}


@pytest.mark.parametrize("cut", [CUT, CUT + 9 * HOUR])
def test_the_future_does_not_reach_the_list(rasmine, made_up, tmp_path, cut):
    rows, inventory, store = made_up
    past = [row for row in rows if row[0] < cut]
    changed = [(time, end + 50 * DAY if end and end >= cut else end, *rest)
               for time, end, *rest in past]
    changed += [(time, end, "a" + node, severity, "a new cause", "a new " + message)
                for time, end, node, severity, _, message in made_up_log(2, weeks=30)
                if time >= cut]
    stores = [store, store_of(rasmine, tmp_path / "removed", past, *inventory),
              store_of(rasmine, tmp_path / "changed", changed, *inventory)]
    whole, *others = (rasmine.json("nodes", one, "--at", cut.isoformat(), "--top", 200)
                      for one in stores)
    assert others == [whole, whole]
    assert whole["ranked_by"] == "risk"
    assert "n015" in [node["node"] for node in whole["nodes"] if node["down"]]
    if cut == CUT:
        for one in stores[0], stores[2]:
            rasmine("nodes", one, "--top", 200)
            assert rankings(rasmine, one)[cut]["risk"] == [node["node"] for node in whole["nodes"]]


def test_a_return_still_to_come_does_not_reach_the_list(rasmine, tmp_path):
    def down(time, node):
        return time, f"error: Nodes {node} not responding, setting DOWN"

    def back(time, node):
        return time, f"node {node} returned to service"

    lines = [down(MONDAY, "n1"), back(MONDAY + HOUR, "n1"),
             down(CUT - DAY, "n2"), down(CUT - HOUR, "n2"), back(CUT + DAY, "n2")]
    results = []
    for count in 4, 5:
        log = tmp_path / f"slurmctld-{count}.log"
        log.write_text("".join(f"[{time.isoformat()}.000] {text}\n"
                               for time, text in lines[:count]))
        rasmine("ingest", log, "--store", tmp_path / str(count))
        results.append(rasmine.json("nodes", tmp_path / str(count), "--at", CUT.isoformat()))
    assert results[0] == results[1]
    assert [(node["node"], node["down"]) for node in results[0]["nodes"]] == [
        ("n2", True), ("n1", False)]


def test_wrong_clocks_change_nothing(rasmine, made_up, tmp_path):
    rows, inventory, store = made_up
    outliers = [error(datetime(1970, 1, 2), "localhost"), failure(datetime(1970, 1, 2), "n001"),
                error(datetime(2099, 1, 1), "n002")]
    other = store_of(rasmine, tmp_path / "store", rows + outliers, *inventory)
    assert rasmine.json("nodes", other) == rasmine.json("nodes", store)


def test_no_ranker_beats_chance_on_shuffled_nodes(rasmine, tmp_path):
    rng = random.Random(3)
    rows = [(time, end, f"n{rng.randrange(300):03}" if rest[0] == "FATAL" else node, *rest)
            for time, end, node, *rest in made_up_log(3, nodes=300, weeks=60)]
    result = rasmine.json("nodes", store_of(rasmine, tmp_path / "store", rows))
    assert result["chronic_nodes"] == []
    for score in result["rankers"].values():
        by_chance = score["failing"] * 20 / 300
        assert by_chance > 40
        assert abs(score["hits"] - by_chance) < 3 * by_chance ** 0.5


def test_ranks_memory_and_line_order_change_nothing(rasmine, tmp_path):
    rows = made_up_log(4, nodes=400)
    rows += [error(MONDAY + day * DAY + 2 * HOUR, f"n{node:03}", "fan is loud")
             for node in range(400) for day in range(0, 140, 2)]
    first = store_of(rasmine, tmp_path / "first", rows)
    random.Random(0).shuffle(rows)
    second = store_of(rasmine, tmp_path / "second", rows, "--memory", "1M", ranks=3)
    outputs = []
    for store, ranks in (first, None), (second, None), (first, 2), (second, 3), (second, 7):
        (store / "rankings.h5").unlink(missing_ok=True)
        memory = "1M" if outputs else "1G"
        outputs.append((rasmine("nodes", store, "--json", "--memory", memory, ranks=ranks).stdout,
                        rasmine("export", store, "rankings").stdout))
        assert not list(store.glob("*.partial"))
    assert outputs == outputs[:1] * 5


def test_names_of_any_length_are_listed_whole(rasmine, tmp_path):
    names = [("abcdefghijk" * 30)[:length] for length in (1, 15, 16, 17, 32, 33, 250)]
    rows = [failure(MONDAY + day * DAY, node) for day, node in enumerate(names)]
    rows += [error(MONDAY + 8 * DAY, node) for node in names]
    store = store_of(rasmine, tmp_path / "store", rows)
    assert [node["node"] for node in rasmine.json("nodes", store, ranks=3)["nodes"]] == names[::-1]


def site_store(rasmine, site, store, until="9999"):
    """Of the lines and the jobs' ends before a time."""
    store.mkdir()
    for name in "syslog.log", "slurmctld.log", "jobs.sacct":
        lines = (site / name).read_text().splitlines(keepends=True)
        times = [line.split("|")[7] if name == "jobs.sacct" else line.lstrip("[") for line in lines]
        (store / name).write_text("".join(
            line for line, time in zip(lines, times) if time < until or line.startswith("JobID")))
    rasmine("ingest", store / "syslog.log", store / "slurmctld.log", "--store", store / "store",
            "--nodes", site / "nodes.csv")
    rasmine("jobs", "ingest", store / "jobs.sacct", "--store", store / "store")
    return store / "store"


@pytest.fixture(scope="module")
def simulated(rasmine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    rasmine("simulate", "site", "-o", folder / "site", "--jobs", 3000, "--routine-lines", 20000)
    return folder / "site", site_store(rasmine, folder / "site", folder / "whole")


def test_a_crash_that_is_under_way_at_the_cut(rasmine, simulated, tmp_path):
    site, store = simulated
    crash = [row for row in rasmine.rows("export", store, "outages")
             if "UE memory" in row["message"] and row["end"] and row["victims"] != "0"][-1]
    start, end = (datetime.fromisoformat(crash[key][:19]) for key in ("start", "end"))
    # Before the scheduler's DOWN, and between the boot and the return.
    for cut, is_down in (start + MINUTE, False), (end - SECOND, True):
        past = site_store(rasmine, site, tmp_path / str(is_down), cut.isoformat())
        whole, cut_off = (rasmine.json("nodes", one, "--at", cut.isoformat(), "--top", 400)
                          for one in (store, past))
        assert whole == cut_off
        assert {node["node"]: node["down"] for node in whole["nodes"]}[crash["node"]] == is_down


def test_planted_bad_nodes_lead_and_a_dark_rack_does_not(rasmine, simulated):
    site, store = simulated
    with open(site / "truth/bad-nodes.csv") as bad_nodes, open(site / "truth/outages.csv") as truth:
        bad = {row["node"] for row in csv.DictReader(bad_nodes)}
        dark = [row for row in csv.DictReader(truth) if row["cause"] == "power"]
    result = rasmine.json("nodes", store)
    assert result["simulated"]
    assert bad <= {node["node"] for node in result["nodes"][:2 * len(bad)]}
    assert bad == {node["node"] for node in result["chronic_nodes"]}
    assert 0 < result["rankers"]["risk"]["node_hours_lost"] <= result["node_hours_lost"]

    start = datetime.fromisoformat(dark[-1]["start"][:19])
    rack = {row["node"] for row in dark if row["mass_failure"] == dark[-1]["mass_failure"]}
    before, after = ({node["node"] for node in
                      rasmine.json("nodes", store, "--at", at.isoformat())["nodes"]}
                     for at in (start - HOUR, start + 8 * HOUR))
    assert len(rack) > 20 and len(after & rack - before) <= 1


def test_with_little_history_it_falls_back_and_says_so(rasmine, tmp_path):
    rows = [failure(MONDAY + day * DAY, "cn01", cause="GPU") for day in (0, 9, 18)]
    rows += [failure(MONDAY + 19 * DAY, "cn02", 9 * DAY), error(MONDAY + DAY, "cn03")]
    store = store_of(rasmine, tmp_path / "store", rows)
    result = rasmine.json("nodes", store)
    assert result["ranked_by"] == "most-failures"
    assert [(node["node"], node["down"], node["reasons"]) for node in result["nodes"]] == [
        ("cn01", False,
         ["3 GPU outages in 29 days, 2 in the last 28, the last on 24 January for 1 hour"]),
        ("cn02", False, ["1 memory outage on 25 January for 9 days"])]
    text = rasmine("nodes", store, "--at", (MONDAY + 20 * DAY).isoformat()).stdout
    assert "too little history" in text and "DOWN NOW" in text and "'cn[01-02]'" in text


def test_run_lists_nodes_unless_there_is_no_outage(rasmine, made_up, tmp_path):
    store = tmp_path / "run"
    result = rasmine.json("run", made_up[2].with_suffix(".csv"), "-o", store)
    shutil.copytree(store, tmp_path / "again", ignore=shutil.ignore_patterns("rankings.h5"))
    assert "run 'rasmine nodes" in rasmine.error("export", tmp_path / "again", "rankings")
    assert result["nodes"] == rasmine.json("nodes", tmp_path / "again")
    assert rasmine.json("verify", store)["unaccounted"] == []

    quiet = write_log(tmp_path / "quiet.csv", [error(MONDAY + i * DAY, "cn01") for i in range(9)])
    assert "no outage" in rasmine.json("run", quiet, "-o", tmp_path / "quiet")["nodes"]["skipped"]
    assert rasmine.json("nodes", tmp_path / "quiet")["ranked_by"] == "recent-errors"


def test_names_from_a_log_stay_text(rasmine, tmp_path):
    names = ["cn1", "cn2", "$(reboot)", "x';id;'", "ALL", "=1+1", "\x1b[2J"]
    rows = [failure(MONDAY + week * WEEK + i * HOUR, name)
            for i, name in enumerate(names) for week in range(4)]
    store = store_of(rasmine, tmp_path / "store", rows)
    listed = rasmine("nodes", store, "--host-list")
    assert listed.stdout == "cn[1-2]\n"
    assert listed.stderr.count("no plain host name") == 5
    assert "\x1b" not in listed.stderr + rasmine("nodes", store).stdout
    assert "'=1+1" in {row["node"] for row in rasmine.rows("export", store, "rankings")}


@pytest.mark.parametrize("option, value, cause", [
    ("--at", "2024-01-01", "the log begins at"), ("--at", "2030-01-01", "more than a year"),
    ("--horizon", "999d", "at most 366d"), ("--horizon", "0", "--horizon"), ("--top", 0, "--top")])
def test_wrong_options_are_refused(rasmine, made_up, option, value, cause):
    assert cause in rasmine.error("nodes", made_up[2], option, value)


@pytest.mark.parametrize("name, cuts, failing, baselines, least", [
    ("infinitehbd", 33, 300, [33, 60, 0], 60), ("lanl-system18", 121, 2554, [218, 157, 0], 245),
    ("lanl-system20", 135, 981, [165, 168, 0], 199), ("backblaze", 26, 147, [0, 0, 25], 36)])
def test_real_machines(rasmine, data, tmp_path, name, cuts, failing, baselines, least):
    rasmine("ingest", data / f"nodes/{name}.csv.gz", "--store", tmp_path / "store")
    result = rasmine.json("nodes", tmp_path / "store")
    risk = result["rankers"]["risk"]
    assert (result["cuts"], risk["failing"]) == (cuts, failing)
    assert [result["rankers"][baseline]["hits"] for baseline in BASELINES] == baselines
    assert risk["hits"] >= least
    expected = sum(bin["expected"] for bin in result["calibration"])
    assert 0.67 < expected / risk["hits"] < 1.5
