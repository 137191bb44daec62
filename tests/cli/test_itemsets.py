"""The itemsets command."""

import gzip
import itertools
import math
import random
from collections import Counter, defaultdict

import pytest

SMALL = "1 2 3\n1 2\n2 3\n1 2 3 10\n10 5\n"


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="sets.dat"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
    return write_file


def random_lines(count):
    source = random.Random(1)
    labels = [*range(70), 10**6, 2**40, 2**64 - 1]
    return [" ".join(map(str, source.sample(labels, source.randint(1, 9)))) for _ in range(count)]


@pytest.mark.parametrize("options, expected", [
    ([], "1 (3)|1 2 (3)|1 2 3 (2)|1 3 (2)|2 (4)|2 3 (3)|3 (3)|10 (2)"),
    (["--closed"], "1 2 (3)|1 2 3 (2)|2 (4)|2 3 (3)|10 (2)"),
    (["--maximal"], "1 2 3 (2)|10 (2)"),
    (["--max-length", 1], "1 (3)|2 (4)|3 (3)|10 (2)"),
    (["--closed", "--max-length", 1], "2 (4)|10 (2)"),
    (["--count"], "8"),
])
def test_lists_sets_in_order(rasmine, write, options, expected):
    output = rasmine("itemsets", write(SMALL), "--min-support", 2, *options).stdout
    assert output.splitlines() == expected.split("|")


@pytest.mark.parametrize(
    "percent, support", [("28%", 7), ("28.0001%", 8), (".5%", 1), ("100%", 25)])
def test_a_percentage_is_exact(rasmine, write, percent, support):
    summary = rasmine.json("itemsets", write("1 2\n" * 7 + "1\n" * 18), "--min-support", percent)
    assert summary == {"itemsets": 3 if support <= 7 else 1, "kind": "all", "transactions": 25,
                       "min_support": support}


@pytest.mark.parametrize("support", ["0", "0%", "0.5", "101%", "-1", "ten", "%"])
def test_a_wrong_support_is_refused(rasmine, write, support):
    assert "is not a support" in rasmine.error("itemsets", write(SMALL), f"--min-support={support}")


@pytest.mark.parametrize("content", [
    SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
    SMALL.replace("\n", "\r"),
    SMALL.encode("utf-16"),
    SMALL.replace(" ", ", ").rstrip(),
    SMALL.replace(" ", "\t").replace("\n", " \n\n"),
    "# baskets\n" + SMALL.replace("1 2\n", '"2";1;2;;\n'),
    gzip.compress(SMALL.encode(), mtime=0),
], ids=["bom-crlf", "cr", "utf-16", "commas", "tabs", "comment-quotes-repeat", "gzip"])
def test_files_as_people_save_them(rasmine, write, content):
    clean = rasmine("itemsets", "-", "--min-support", "40%", stdin=SMALL).stdout
    assert rasmine("itemsets", write(content), "--min-support", "40%").stdout == clean


def test_output_is_the_same_at_any_rank_count(rasmine, write):
    lines = random_lines(20_000)
    plain = write("\n".join(lines))
    packed = write(gzip.compress("\n".join(reversed(lines)).encode(), 1), "sets.gz")
    expected = rasmine("itemsets", plain, "--min-support", 9).stdout
    assert f"\n{2**40} {2**64 - 1} (" in expected
    for ranks, path in [(2, packed), (3, plain), (7, packed)]:
        assert rasmine("itemsets", path, "--min-support", 9, ranks=ranks).stdout == expected


def test_more_ranks_than_lines(rasmine, write):
    result = rasmine("itemsets", write("4 5"), "--min-support", 1, ranks=7)
    assert result.stdout == "4 (1)\n4 5 (1)\n5 (1)\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_first_wrong_line_is_named(rasmine, write, pack):
    lines = ["1 2 3 4 5 6 7 8 9 10"] * 40_000
    lines[25_000] = "1 2.5"
    lines[39_000] = "x"
    path = write(pack("\n".join(lines).encode()))
    message = rasmine.error("itemsets", path, "--min-support", 1, ranks=3)
    assert message.startswith(f"{path}, line 25001: '2.5' is not an item")


def test_unusable_files(rasmine, write, tmp_path):
    assert "no transactions" in rasmine.error("itemsets", write("\n"), "--min-support", 1)
    assert "line 1" in rasmine.error("itemsets", write(str(2**64)), "--min-support", 1)
    assert "gone" in rasmine.error("itemsets", tmp_path / "gone", "--min-support", 1, ranks=2)


def test_a_long_transaction_is_counted_exactly_and_not_listed(rasmine, write):
    path = write(" ".join(map(str, range(5000))) + "\n1 2\n")
    assert rasmine.json("itemsets", path, "--min-support", 1)["itemsets"] == 2**5000 - 1
    message = rasmine.error("itemsets", path, "--min-support", 1, ranks=2)
    assert "more than 10,000,000 itemsets" in message and "--min-support" in message


def test_a_million_distinct_items(rasmine, write):
    path = write("".join(f"{2 * line} {2 * line + 1}\n" for line in range(500_000)))
    assert rasmine.json("itemsets", path, "--min-support", 1)["itemsets"] == 1_500_000
    assert "--memory" in rasmine.error("itemsets", path, "--min-support", 1, "--memory", "64M")


def test_a_list_that_outgrows_memory_is_stopped(rasmine, write):
    lines = (" ".join(map(str, items)) for items in itertools.combinations(range(21), 20))
    path = write("\n".join(lines))
    message = rasmine.error("itemsets", path, "--min-support", 1, "--memory", "64M")
    assert "that a rank has for them" in message


@pytest.mark.parametrize("name, support, options, count", [
    ("chess", 1918, [], 254_944),
    ("connect", 60_802, [], 27_127),
    ("mushroom", 813, [], 574_431),
    ("retail", 89, [], 7_589),
    ("T10I4D100K", 100, [], 27_532),
    ("chess", 640, [], 289_154_813),
    ("connect", 6756, [], 58_062_343_951),
    ("mushroom", 82, [], 90_751_401),
    ("retail", 3, [], 20_647_331),
    ("T10I4D100K", 2, [], 19_561_714),
    ("chess", 959, ["--closed"], 5_316_467),
    ("connect", 6756, ["--closed"], 8_035_411),
    ("mushroom", 82, ["--closed"], 51_640),
    ("retail", 5, ["--closed"], 504_142),
    ("T10I4D100K", 10, ["--closed"], 283_397),
])
def test_counts_on_the_fimi_sets(rasmine, data, name, support, options, count):
    path = data / "itemsets" / f"{name}.dat.gz"
    summary = rasmine.json("itemsets", path, "--min-support", support, *options, ranks=2)
    assert summary["itemsets"] == count


@pytest.mark.parametrize("scope, ranks", [(None, None), ("node", 2), ("node", 3), ("rack", 7)])
def test_the_types_of_a_store_equal_a_brute_force(rasmine, write, tmp_path, scope, ranks):
    rng = random.Random(ranks)
    records = [(1740000000 + rng.randrange(40000), rng.randrange(6), rng.choice("aaabbcd"))
               for _ in range(3000)]
    records += [(time + 5, node, "e") for time, node, kind in records if kind == "d"]
    log = write("time,node,message\n" + "".join(f"{t},n{n},{kind}\n" for t, n, kind in records))
    nodes = write("node,rack\nn[0-2],r0\nn[3-5],r1\n", "nodes.csv")
    rasmine("ingest", log, "--nodes", nodes, "--store", tmp_path / "store", ranks=ranks)
    windows = defaultdict(set)
    for time, node, kind in records:
        windows[time // 420, {None: 0, "node": node, "rack": node // 3}[scope]].add(kind)
    supports = Counter(subset for kinds in windows.values() for size in range(1, 6)
                       for subset in itertools.combinations(sorted(kinds), size))
    expected = {" + ".join(subset): (support, pytest.approx(
        support / len(windows) / math.prod(supports[kind,] / len(windows) for kind in subset),
        abs=0.006)) for subset, support in supports.items() if support >= 30}

    command = ["itemsets", tmp_path / "store", "--window", "7m", "--min-support", 30]
    command += ["--scope", scope] if scope else []
    rows = [line.split(maxsplit=2) for line in rasmine(*command, ranks=ranks).stdout.splitlines()]
    assert {names: (int(count), float(lift)) for count, lift, names in rows[1:]} == expected
    lifts = [float(row[1]) for row in rows[1:]]
    assert lifts == sorted(lifts, reverse=True)
    assert rasmine.json(*command)["transactions"] == len(windows)
    assert "--temporal-gap" in rasmine.error(*command[:2], "--window", "1m", "--min-support", 1)
