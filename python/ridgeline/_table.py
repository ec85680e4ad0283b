"""A query's result."""

from collections.abc import Iterator, KeysView, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._columns import frame_of, table_library
from ._kinds import to_numpy
from ._types import Array

# By the start of an Arrow format. What is not here is objects.
DTYPES = {
    **dict(zip("bcCsSiIlLfg", "?bBhHiIqQfd", strict=True)),
    "tdD": "M8[D]",
    "tdm": "M8[ms]",
    **{
        f"t{what}{letter}": f"{code}[{unit}]"
        for what, code in (("s", "M8"), ("t", "m8"), ("D", "m8"))
        for letter, unit in zip("smun", ("s", "ms", "us", "ns"), strict=True)
    },
}


class Table:
    """Named columns, which pyarrow, Polars, pandas and DuckDB read as an Arrow stream.

    `len(table)` counts rows, and `table[name]` and `dict(table)` give arrays: of the input's kind,
    or NumPy's after an Arrow input. Text, decimals and nested values are arrays of objects, with
    None for NULL. Times are datetime64 or timedelta64, in UTC if they have a zone, with NaT for
    NULL. Any other column that holds a NULL is a masked array, as are such times from Arrow.
    """

    def __init__(self, rows: int, columns: dict[str, Array]) -> None:
        self._rows, self._columns = rows, columns

    def keys(self) -> KeysView[str]:
        """The names of the columns."""
        return self._columns.keys()

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __repr__(self) -> str:
        return f"<Table of {len(self)} row{'' if len(self) == 1 else 's'}: {', '.join(self)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        columns = {name: to_numpy(column) for name, column in self._columns.items()}
        return _core.batches_to_stream(_core.batches_from_columns(columns, None), None)


class ArrowTable(Table):
    """Holds Arrow batches, and makes arrays only when they are asked for."""

    def __init__(self, rows: int, formats: dict[str, str], batches: object) -> None:
        self._rows, self._formats, self._batches = rows, formats, batches
        self._columns = {}

    def keys(self) -> KeysView[str]:
        return self._formats.keys()

    def __getitem__(self, name: str) -> Array:
        if not self._columns:
            parts = _core.batches_to_columns(self._batches, None)
            self._columns = {
                key: join([part[key] for part in parts], arrow_format)
                for key, arrow_format in self._formats.items()
            }
        if self._columns[name] is None:
            column = frame_of(table_library(f"{name} has nested values"), self)[name]
            values = column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
            self._columns[name] = np.fromiter(values, object, len(values))
        return self._columns[name]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core.batches_to_stream(self._batches, None)

    def __reduce__(self) -> tuple[Any, ...]:
        if all(map(fits_numpy, self._formats.values())):
            return Table, (self._rows, dict(self))
        return from_frame, (frame_of(table_library("NumPy lacks a column's type"), self),)


def from_frame(frame: Any) -> ArrowTable:
    stream = frame.__arrow_c_stream__()
    return ArrowTable(
        *_core.query_arrow(("GET ALL FROM input",), None, stream, 0, {"device": "cpu"})
    )


def fits_numpy(arrow_format: str) -> bool:
    """Whether an array says all that the format does."""
    if arrow_format[0] == "t":
        return arrow_format[:3] in DTYPES and arrow_format[1] != "t" and not arrow_format[4:]
    return arrow_format in DTYPES or arrow_format in ("U", "Z", "n")


def decimals(digits: NDArray[Any], scale: int) -> NDArray[Any]:
    stored, width = np.ma.getdata(digits).tobytes(), digits.itemsize
    values = (
        None
        if is_null
        else Decimal(
            f"{int.from_bytes(stored[i * width : (i + 1) * width], 'little', signed=True)}E{-scale}"
        )
        for i, is_null in enumerate(np.ma.getmaskarray(digits).tolist())
    )
    return np.fromiter(values, object, len(digits))


def as_values(part: Any, arrow_format: str) -> NDArray[Any]:
    """One batch's column, as the extension gives it: for categories, places and values."""
    array: NDArray[Any]
    nulls: NDArray[np.bool_]
    if isinstance(part, tuple):
        places, values = part[0], as_values(part[1], arrow_format)
        nulls = np.ma.getmaskarray(places)
        array = np.zeros(len(places), values.dtype)
        array[~nulls] = values[np.ma.getdata(places)[~nulls]]
    elif arrow_format.startswith("d:"):
        return decimals(part, int(arrow_format.split(",")[1]))
    elif part.dtype.kind in "Mm":
        array, nulls = part, np.isnat(part)
    else:
        array, nulls = part, np.zeros(0, bool)
    if not nulls.any():
        return array
    if array.dtype.kind != "O":
        return np.ma.MaskedArray(array, nulls)
    array[nulls] = None
    return array


def join(parts: list[Any], arrow_format: str) -> NDArray[Any] | None:
    """None if NumPy cannot hold the values."""
    arrow_format = arrow_format.removeprefix("ordered ")
    if not parts:
        return np.empty(0, DTYPES.get(arrow_format[:3], "O"))
    if parts[0] is None:
        return None
    arrays = [as_values(part, arrow_format) for part in parts]
    library: Any = np.ma if any(map(np.ma.isMaskedArray, arrays)) else np
    whole: NDArray[Any] = library.concatenate(arrays) if arrays[1:] else arrays[0]
    return whole


def columns_of(table: Any, name: str) -> dict[str, Array]:
    """A new dictionary of the columns of a mapping or a structured array."""
    if isinstance(table, (dict, Table, Mapping)):
        return dict(table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {field: table[field] for field in table.dtype.names}
    raise TypeError(f"{name} takes a table of named columns, not {type(table).__name__}")
