"""Logs large enough to be cut into many slices give the same results on any number of ranks."""

import shutil

import h5py
import pytest

# Blocks are cut further only from 500,000 runs on.
CUT_FROM_RUNS = 500_000
LOGS = {
    "long": ["machine", "--records", 2_200_000, "--days", 120],
    # Its slices last a few hours, and most hold no failure.
    "short": ["machine", "--nodes", 1000, "--routine", "7m", "--days", 3, "--records", 60_000],
    "node": ["node", "--nodes", 30, "--routine", "10m", "--days", 150, "--records", 60_000],
}


def results(rasmine, store, scope, *options, ranks=None):
    options = ["--scope", scope, *options, "--json"]
    model = store / "test.model"
    summaries = [rasmine(command, store, *options, ranks=ranks).stdout
                 for command in ("mine", "evaluate")]
    rasmine("train", store, "--model", model, *options, ranks=ranks)
    exports = [rasmine("export", store, table).stdout for table in ("rules", "warnings")]
    return [*summaries, *exports, model.read_bytes()]


@pytest.fixture(scope="module", params=LOGS)
def case(request, rasmine, tmp_path_factory):
    (scope, *options), folder = LOGS[request.param], tmp_path_factory.mktemp("slices")
    rasmine("simulate", "ras", "-o", folder / "log", *options)
    ingested = rasmine.json("ingest", folder / "log", "--store", folder / "empty")
    assert ingested["runs"] > CUT_FROM_RUNS
    (folder / "log").unlink()
    shutil.copytree(folder / "empty", folder / "alone")
    return scope, folder / "empty", results(rasmine, folder / "alone", scope)


# At a scope, 36 ranks make several rank groups.
@pytest.mark.parametrize("ranks", [7, 36])
def test_results_are_those_of_one_rank(rasmine, case, tmp_path, ranks):
    scope, empty, expected = case
    store = shutil.copytree(empty, tmp_path / "store")
    assert results(rasmine, store, scope, ranks=ranks) == expected


def test_warnings_past_the_memory_budget_go_through_the_disk(rasmine, tmp_path):
    lines = [f"{1_700_000_000 + 20 * n},cn{n * n % 499},FATAL,panic\n" for n in range(30_000)]
    (tmp_path / "log.csv").write_text("time,node,severity,message\n" + "".join(lines))
    found = []
    for memory, ranks, batched in [("1G", None, False), ("16M", None, True), ("16M", 2, True)]:
        store = tmp_path / f"{memory}-{ranks}"
        rasmine("ingest", tmp_path / "log.csv", "--store", store)
        found.append(results(rasmine, store, "node", "--memory", memory, ranks=ranks))
        with h5py.File(store / "evaluation.h5") as file:
            assert ("warnings-1" in file) == batched
        assert not list(store.glob("*.partial"))
    assert found[0] == found[1] == found[2]


def test_failures_that_outgrow_the_memory_budget_are_announced(rasmine, tmp_path):
    lines = [f"{1_700_000_000 + n},cn{n % 499},FATAL,panic\n" for n in range(220_000)]
    (tmp_path / "log.csv").write_text("time,node,severity,message\n" + "".join(lines))
    rasmine("ingest", tmp_path / "log.csv", "--store", tmp_path / "store")
    mined = rasmine("mine", tmp_path / "store", "--scope", "node", "--memory", "16M")
    assert "all 220,000 failures" in mined.stderr


def test_the_model_that_comes_with_an_evaluation_is_the_one_learnt_apart(rasmine, tmp_path):
    rasmine("simulate", "ras", "-o", tmp_path / "log", "--records", 100_000)
    rasmine("run", tmp_path / "log", "-o", tmp_path / "run", ranks=2)
    rasmine("ingest", tmp_path / "log", "--store", tmp_path / "apart")
    assert rasmine.json("mine", tmp_path / "apart") == rasmine.json("mine", tmp_path / "run")
    rasmine("train", tmp_path / "apart", "--model", tmp_path / "apart.model")
    assert (tmp_path / "apart.model").read_bytes() == (tmp_path / "run" / "ras.model").read_bytes()
