"""Gives the columns of an exported table their types."""

from __future__ import annotations

from typing import IO

import pandas as pd

TIMES = {"time", "last_time", "start", "end", "submit", "outage_start", "cover_start", "cover_end",
         "incident_time", "down_from"}
FLAGS = {"fatal", "mass_failure", "true"}
COUNTS = {"outage_id", "incident_id", "victims", "records", "runs", "events", "line", "nodes",
          "cpus", "gpus", "time_limit_minutes", "exit_code", "signal", "seen", "followed", "fold",
          "rank"}
NUMBERS = {"hours", "node_hours", "gpu_hours", "support", "confidence", "lift",
           "event_set_confidence", "rule_window_seconds"}


def typed(column: pd.Series) -> pd.Series:
    """Any other column stays text, so a job "007" or a node "NA" is not changed."""
    if column.name in TIMES:
        return pd.to_datetime(column, utc=True)
    if column.name in FLAGS:
        return column == "1"
    if column.name in COUNTS:
        return pd.to_numeric(column).astype("Int64")
    if column.name in NUMBERS:
        return column.replace("", "nan").astype(float)
    return column


def read_table(csv: IO[bytes]) -> pd.DataFrame:
    text = pd.read_csv(csv, dtype=str, na_filter=False, lineterminator="\n")
    text = text.reset_index(drop=True)
    return pd.DataFrame({name: typed(column) for name, column in text.items()})
