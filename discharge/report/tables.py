"""A table of formatted text, which the page, the terminal and Markdown each escape in their own way."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Column:
    """`format` turns a value into text and aligns it as a number. Without it, the value is text."""

    key: str
    title: str
    format: Callable[[Any], str] | None = None
    hint: str = ""


@dataclass(frozen=True)
class Table:
    """The first column names each row. `strong` holds the row and column of cells to stress."""

    columns: list[Column]
    rows: list[list[str]]
    strong: frozenset[tuple[int, int]] = frozenset()


def table_of(frame: pd.DataFrame, columns: Iterable[Column]) -> Table:
    """Format the columns that the frame has and that hold anything."""
    kept, cells = [], []
    for column in columns:
        values = frame[column.key].tolist() if column.key in frame else []
        texts = ["" if pd.isna(value) else (column.format or str)(value) for value in values]
        if any(texts):
            kept.append(column)
            cells.append(texts)
    return Table(kept, [list(row) for row in zip(*cells, strict=True)])
