"""A store, and its tables."""

from __future__ import annotations

import json
import os
from datetime import date
from functools import cached_property
from typing import IO, Any

import pandas as pd

from rasmine.program import find_program, output_of


def typed(column: pd.Series, kind: str) -> pd.Series:
    """Text stays as it is, so a job "007" or a node "NA" is not changed."""
    if kind == "time":
        return pd.to_datetime(column, utc=True)
    if kind == "flag":
        return column == "1"
    if kind == "integer":
        return pd.to_numeric(column).astype("Int64")
    if kind == "number":
        return column.replace("", "nan").astype(float)
    return column


def read_table(csv: IO[bytes]) -> pd.DataFrame:
    """The program gives each column's type in the header, as NAME:TYPE."""
    text = pd.read_csv(csv, dtype=str, na_filter=False, lineterminator="\n")
    columns = {}
    for title, column in text.reset_index(drop=True).items():
        name, _, kind = str(title).rpartition(":")
        columns[name] = typed(column, kind)
    return pd.DataFrame(columns)


def period_options(since: str | date | None, until: str | date | None) -> list[str]:
    bounds = {"since": since, "until": until}
    return [f"--{name}={pd.Timestamp(time).isoformat()}"
            for name, time in bounds.items() if time is not None]


class Store:
    """Each table is read when it is first asked for. Times are in UTC."""

    def __init__(self, path: str | os.PathLike[str], program: str | None = None) -> None:
        self.path = os.path.abspath(path)
        self.program = program or find_program()
        self.info = self.summary("info")

    def __repr__(self) -> str:
        return f"rasmine.open({self.path!r})"

    def summary(self, command: str, *options: str) -> dict[str, Any]:
        """What `rasmine COMMAND STORE --json OPTIONS` prints, as for "outages" or "nodes"."""
        with output_of(self.program, *command.split(), self.path, "--json", *options) as output:
            summary: dict[str, Any] = json.load(output)
        return summary

    def table(self, name: str, *options: str) -> pd.DataFrame:
        """Any table of `rasmine export`."""
        with output_of(self.program, "export", self.path, name, "--format", "typed-csv", "--raw",
                       "-q", *options) as output:
            return read_table(output)

    def events(self, since: str | date | None = None,
               until: str | date | None = None) -> pd.DataFrame:
        """Those that start from `since` up to, but without, `until`."""
        return self.table("events", *period_options(since, until))

    @cached_property
    def incidents(self) -> pd.DataFrame:
        table = self.table("incidents")
        return table.assign(incident_id=pd.array(range(1, len(table) + 1), dtype="Int64"))

    @cached_property
    def outages(self) -> pd.DataFrame:
        return self.table("outages")

    @cached_property
    def planned(self) -> pd.DataFrame:
        return self.table("planned")

    @cached_property
    def victims(self) -> pd.DataFrame:
        return self.table("victims")

    @cached_property
    def jobs(self) -> pd.DataFrame:
        return self.table("jobs")

    @cached_property
    def rankings(self) -> pd.DataFrame:
        return self.table("rankings")

    @cached_property
    def types(self) -> pd.DataFrame:
        return self.table("types")

    @cached_property
    def rules(self) -> pd.DataFrame:
        return self.table("rules")

    @cached_property
    def warnings(self) -> pd.DataFrame:
        return self.table("warnings")


def open(path: str | os.PathLike[str], program: str | None = None) -> Store:
    """Raises RasmineError if `path` is no store."""
    return Store(path, program)
