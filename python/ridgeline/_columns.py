"""Columns of a dictionary that are no arrays: Series, Arrow arrays and lists of times."""

import datetime
import decimal
import sys
from typing import Any

import numpy as np

NUMPY_TIMES = {datetime.date: "M8[D]", datetime.datetime: "M8[us]", datetime.timedelta: "m8[us]"}


def table_library(why: str) -> Any:
    """pyarrow or Polars. A call imports nothing, since a fork could find the import locked."""
    library = sys.modules.get("pyarrow") or sys.modules.get("polars")
    if library is None:
        raise TypeError(f"{why}, which takes pyarrow or Polars; import one of them first")
    return library


def frame_of(library: Any, source: Any) -> Any:
    return library.table(source) if library.__name__ == "pyarrow" else library.DataFrame(source)


def from_objects(column: Any) -> Any:
    first = next((item for item in column if item is not None), None)
    if not isinstance(first, (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal)):
        return column
    is_alike = all(
        item is None or (type(item) is type(first) and not getattr(item, "tzinfo", None))
        for item in column
    )
    dtype = NUMPY_TIMES.get(type(first))
    return np.array(column, dtype) if dtype and is_alike else None


def from_pandas(series: Any) -> Any:
    dtype, nulls = series.dtype, series.isna().to_numpy()
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        values = series.to_numpy()
    elif dtype.kind in "iufb":
        values = series.to_numpy(getattr(dtype, "numpy_dtype", None), na_value=0)
    elif dtype.name in ("object", "str", "string"):
        values = series.to_numpy(object, na_value=None)
        first = next((item for item in values if item is not None), "")
        return values if isinstance(first, (str, bytes)) else None
    else:
        return None
    return np.ma.MaskedArray(values, nulls) if nulls.any() else values


def from_polars(series: Any) -> Any:
    if series.dtype.to_python() is str and not hasattr(series.dtype, "categories"):
        return series.to_numpy()
    if series.dtype.to_python() not in (int, float, bool):
        return None
    if not series.null_count():
        return series.to_numpy()
    values = series.fill_null(strategy="zero").to_numpy()
    return np.ma.MaskedArray(values, series.is_null().to_numpy())


def as_array(column: Any) -> Any:
    """The column as the extension takes it, or None if only Arrow has its type."""
    package = type(column).__module__.partition(".")[0]
    if package == "pandas" and hasattr(column, "isna") and np.ndim(column) == 1:
        return from_pandas(sys.modules["pandas"].Series(column, copy=False))
    if package == "polars" and hasattr(column, "dtype"):
        return from_polars(column)
    if isinstance(column, (list, tuple)):
        return from_objects(column)
    if isinstance(column, np.ndarray):
        return from_objects(column) if column.dtype.kind == "O" and column.ndim == 1 else column
    if hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_c_stream__"):
        is_plain = package == "pyarrow" and not column.null_count
        types = sys.modules["pyarrow"].types if is_plain else None
        if types and (types.is_integer(column.type) or types.is_floating(column.type)):
            return np.asarray(column)
        return None
    return column


def as_arrow(library: Any, column: Any) -> Any:
    """For a column that as_array does not take."""
    if library.__name__ == "polars":
        return library.Series(column.tolist() if isinstance(column, np.ndarray) else column)
    if hasattr(column, "__arrow_c_stream__") and not hasattr(column, "isna"):
        return library.chunked_array(column)
    return library.array(column)
