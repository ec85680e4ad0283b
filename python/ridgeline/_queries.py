"""Queries over tables."""

import datetime
from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import Any, Unpack

import numpy as np

from . import _core
from ._columns import as_array, as_arrow, frame_of, table_library
from ._table import ArrowTable, Table, columns_of
from ._types import Options, Transfer

Parameter = float | str | Decimal | datetime.date | datetime.time | datetime.timedelta | np.generic
WORDS = {"W": "week", "D": "day", "h": "hour", "m": "minute", "s": "second"}
WORDS |= {"ms": "millisecond", "us": "microsecond", "ns": "nanosecond"}


def as_literal(name: str, value: Any) -> Any:
    """Times, and decimals that no float stands for, travel as the text of a literal."""
    if type(value) in (int, float, str):
        return value
    if isinstance(value, datetime.timedelta):
        value = (
            value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)
        )
    if isinstance(value, (np.datetime64, np.timedelta64)):
        unit, multiple = np.datetime_data(value.dtype)
        if np.isnat(value) or (isinstance(value, np.timedelta64) and unit not in WORDS):
            raise ValueError(f"{name} is {value!r}, which is no instant and no length of time")
        if isinstance(value, np.timedelta64):
            return f"{int(value.astype(np.int64)) * multiple} {WORDS[unit]}s"
        return str(value.astype("M8[D]") if unit in ("Y", "M", "W") else value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if (
        isinstance(value, Decimal)
        and value.is_finite()
        and value != Decimal(f"{float(value):.15g}")
    ):
        return f"{value:f}"
    return value


def as_arrays_or_frame(columns: dict[str, Any]) -> Any:
    """A dictionary of arrays if that loses nothing, and otherwise a table with Arrow's types."""
    arrays = {name: as_array(column) for name, column in columns.items()}
    rich = [name for name, array in arrays.items() if array is None and columns[name] is not None]
    if not rich:
        return arrays
    library = table_library(f"{rich[0]} has a type that NumPy lacks")
    plain = {name: array for name, array in arrays.items() if name not in rich}
    frame = frame_of(library, Table(0, plain)) if plain else {}
    ready = {n: as_arrow(library, c) if n in rich else frame[n] for n, c in columns.items()}
    return frame_of(library, ready)


def stages_of(text: str | Sequence[str]) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def literals_of(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    return {name: as_literal(name, value) for name, value in parameters.items()}


class Part(IntEnum):
    """Of a query over a table in partitions."""

    WHOLE = 0
    EACH_PARTITION = 1
    COMBINATION = 2


def query_arrow(
    stages: tuple[str, ...],
    table: Any,
    parameters: Mapping[str, Parameter] | None,
    valid: str | None,
    part: Part,
    options: Mapping[str, Any],
) -> ArrowTable:
    if valid is not None:
        name = valid.replace('"', '""')
        stages = (f'GET ALL FROM input WHEN bool("{name}")', *stages)
    values = None if parameters is None else literals_of(parameters)
    stream = table.__arrow_c_stream__()
    return ArrowTable(*_core.query_arrow(stages, values, stream, part, dict(options)))


def query(
    text: str | Sequence[str],
    table: Any,
    parameters: Mapping[str, Parameter] | None = None,
    *,
    valid: str | None = None,
    transfer: Transfer | None = None,
    out: Any = None,
    **options: Unpack[Options],
) -> Table:
    """Runs "GET outputs FROM input [WHEN ...] [GROUP BY ...] [ORDER BY ...] [LIMIT n]".

    text: a query, or a list of stages that run as one pass.
    table: a dict of vectors or Series, a structured array, or what exports an Arrow stream.
    parameters: values for names that no column has: numbers, text, times or decimals.
    valid: leave out the rows where this column is 0.
    transfer: how the GPU reads pinned input. Not with Arrow.
    out: a dict of vectors or a structured array with room for the result, which is then a view of
        its first rows. Not with Arrow.

    >>> table = {"name": ["ant", "bee", "cat"], "legs": np.array([6, 6, 4])}
    >>> found = ridgeline.query("GET name FROM input WHEN legs > least", table, {"least": 4})
    >>> len(found), found["name"].tolist()
    (2, ['ant', 'bee'])
    """
    stages = stages_of(text)
    if type(table) in (dict, Table) or not hasattr(table, "__arrow_c_stream__"):
        table = table.copy() if type(table) is dict else columns_of(table, "table")
        if not _core.are_plain_arrays(table, None):
            table = as_arrays_or_frame(table)
    if type(table) is not dict:
        if out is not None or transfer is not None:
            raise ValueError("out and transfer need a table of arrays, not an Arrow stream")
        return query_arrow(stages, table, parameters, valid, Part.WHOLE, options)
    values = None if parameters is None else literals_of(parameters)
    room = None if out is None else columns_of(out, "out")
    rows, columns = _core.query_columns(stages, values, table, valid, transfer, room, options)
    if room is not None:
        columns = {name: column[:rows] for name, column in room.items()}
    return Table(rows, columns)


class Query:
    """A query that is parsed now. Calling it takes the other arguments of `query`.

    >>> total = ridgeline.Query("GET sum(x) AS total FROM input")
    >>> total({"x": np.arange(5)})["total"]
    array([10])
    """

    def __init__(self, text: str | Sequence[str]) -> None:
        self.stages = stages_of(text)
        _core.parse(self.stages, False, None)

    def __call__(
        self,
        table: Any,
        parameters: Mapping[str, Parameter] | None = None,
        *,
        valid: str | None = None,
        transfer: Transfer | None = None,
        out: Any = None,
        **options: Unpack[Options],
    ) -> Table:
        return query(
            self.stages, table, parameters, valid=valid, transfer=transfer, out=out, **options
        )

    def __repr__(self) -> str:
        return f"Query({list(self.stages)!r})"
