"""Jobs that a wrong clock has dated change no score and no model."""

import json
import random
from datetime import datetime, timedelta

import pytest

LEARNING = ["--trees", "3", "--train-window", "10d"]


@pytest.fixture(scope="module")
def trace(rasmine, tmp_path_factory):
    path = tmp_path_factory.mktemp("job-outliers") / "trace"
    rasmine("simulate", "jobs", "-o", path, "--jobs", 1500, "--days", 20)
    return path.read_text().splitlines(keepends=True)


def results(rasmine, store, ranks=None):
    scores = rasmine.json("jobs", "evaluate", store, *LEARNING, ranks=ranks)
    del scores["jobs"], scores["states"]
    found = [scores, rasmine("export", store, "job-predictions").stdout]
    for method in ("forest", "history"):
        model = store / f"{method}.model"
        trained = rasmine.json("jobs", "train", store, "--model", model, "--method", method,
                               *LEARNING, ranks=ranks)
        found += [{**trained, "model": ""}, rasmine.json(
            "jobs", "predict", "--model", model, "--user", "u001", "--submit", "2030-01-01")]
    return found


@pytest.fixture(scope="module")
def clean(rasmine, trace, tmp_path_factory):
    store = tmp_path_factory.mktemp("clean")
    summary = rasmine.json("jobs", "ingest", "-", "-o", store, stdin="".join(trace))
    return summary, results(rasmine, store), store


def outlier(rng, row, number, columns):
    """A copy with another year in some of Submit, Start and End."""
    cells = row.split("|")
    year = rng.choice(["2099", "2031"] if 5 in columns and 3 not in columns else
                      ["1970", "2001"] if 5 not in columns else ["1970", "2001", "2031", "2099"])
    for column in columns:
        cells[column] = f"{year}-03-0{column}{cells[column][10:]}"
    return "|".join([str(number), *cells[1:]])


@pytest.mark.parametrize("seed, ranks", [(1, None), (2, 3)])
def test_outliers_are_kept_and_move_nothing(rasmine, trace, clean, tmp_path, seed, ranks):
    rng = random.Random(seed)
    rows = trace[1:]
    for i, columns in enumerate([(3, 4, 5), (3, 4, 5), (3,), (4,), (5,), (4, 5)]):
        row = outlier(rng, rng.choice(trace[1:]), 90_000 + i, columns)
        rows.insert(rng.randrange(len(rows)), row)
    for part in (rows[:900], rows[900:]):
        done = rasmine("jobs", "ingest", "-", "-o", tmp_path, "--append", "--json", ranks=ranks,
                       stdin="".join([trace[0], *part]))
    summary = json.loads(done.stdout)
    assert "6 jobs dated far from the others" in done.stderr and "The first is 9000" in done.stderr
    assert summary == rasmine.json("info", tmp_path)
    assert summary == {**clean[0], "jobs": 1506, "strays": 6, "states": summary["states"]}
    assert len(rasmine.rows("export", tmp_path, "jobs")) == 1506
    assert results(rasmine, tmp_path, ranks) == clean[1]


def test_a_job_that_waited_for_months_is_no_outlier(rasmine, trace, tmp_path):
    cells = trace[-1].split("|")
    late = datetime.fromisoformat(cells[3]) + timedelta(days=150)
    cells[4:6] = [late.isoformat()] * 2
    assert "strays" not in rasmine.json("jobs", "ingest", "-", "-o", tmp_path,
                                        stdin="".join([*trace[:-1], "|".join(cells)]))


def test_a_recent_job_from_the_future_does_not_move_the_present(rasmine, trace, clean, tmp_path):
    cells = trace[-1].split("|")
    cells[3:6] = ["2099-03-01T00:00:00"] * 3
    (tmp_path / "recent").write_text(trace[0] + "|".join(cells))
    done = rasmine("jobs", "predict", "--model", clean[2] / "history.model", "--user", "u001",
                   "--recent", tmp_path / "recent", "--json")
    assert "1 recent job dated far ahead" in done.stderr
    assert json.loads(done.stdout)["submit"] < "2099"
