"""Small made-up inputs in real formats, each with its right values in expected.json."""

import json

import pytest
from conftest import ROOT
from log_samples import column

FOLDER = ROOT / "tests" / "fixtures" / "cases"
CASES = [pytest.param(path.parent, case, id=case["file"])
         for path in sorted(FOLDER.rglob("expected.json"))
         for case in json.loads(path.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("folder, case", CASES)
def test_case(rasmine, tmp_path, folder, case):
    places = {"{file}": folder / case["file"], "{store}": tmp_path / "store"}
    *first, last = ([places.get(word, word) for word in case[step]]
                    for step in ("command", "then") if step in case)
    for command in first:
        rasmine(*command, cwd=folder)
    if "without" in case:
        printed = rasmine(*last, cwd=folder).stdout
        assert printed and not [text for text in case["without"] if text in printed]
    elif "json" in case:
        summary = json.loads(rasmine(*last, cwd=folder).stdout)
        for key, right in case["json"].items():
            is_rounded = isinstance(right, float)
            assert summary[key] == (pytest.approx(right, abs=1e-4) if is_rounded else right), key
    else:
        rows = rasmine.rows(*last, cwd=folder)
        assert {name: column(rows, name) for name in case["columns"]} == case["columns"]
