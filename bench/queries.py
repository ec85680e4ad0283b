"""The part of include/ridgeline.h that the benchmarks call, through ctypes."""

import ctypes as c
from collections.abc import Callable, Mapping
from enum import IntEnum
from importlib import import_module
from typing import Any

from bench.library import MEMORY_GPU, Array, Context, RidgeError, Sized, describe

MEMORY_PINNED = 1


class Transfer(IntEnum):
    AUTO = 0
    COPIED = 1
    MAPPED = 2


class Column(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("form", c.c_int),
        ("type", c.c_int),
        ("data", c.c_void_p),
        ("stride", c.c_int64),
        ("rest", c.c_int64 * 4),
    )


class Table(Sized):
    _fields_ = (
        ("rows", c.c_int64),
        ("column_count", c.c_int64),
        ("columns", c.POINTER(Column)),
        ("memory", c.c_int),
        ("valid", c.c_char_p),
    )


class Options(Sized):
    _fields_ = (("want", c.c_int32), ("transfer", c.c_int), ("into", c.POINTER(Table)))


class Outcome(Sized):
    _fields_ = (("rows", c.c_int64),)


class Argument(c.Structure):
    _fields_ = (("name", c.c_char_p), ("array", Array), ("is_bool", c.c_int64))


def peer(name: str) -> Any:
    """The module, or None after a note."""
    try:
        return import_module(name)
    except ImportError:
        print(f"{name} is not installed", flush=True)
        return None


def table_of(columns: Mapping[str, Any], pinned: bool = False, valid: str | None = None) -> Table:
    """A view of NumPy or CuPy vectors."""
    views = {name: describe(column) for name, column in columns.items()}
    first = next(iter(views.values()))
    described = [
        Column(name=name.encode(), type=view.type, data=view.data, stride=view.strides[0])
        for name, view in views.items()
    ]
    table = Table(
        rows=first.shape[0],
        column_count=len(views),
        columns=(Column * len(views))(*described),
        memory=MEMORY_PINNED if pinned and first.memory != MEMORY_GPU else first.memory,
        valid=valid.encode() if valid else None,
    )
    table.owners = views
    return table


class Query:
    """A query, or with kind "map" an expression."""

    def __init__(self, context: Context, text: str, kind: str = "query") -> None:
        self._context, self._library, self._handle = context, context._library, c.c_void_p()
        context.bind(f"{kind}_parse", text.encode(), c.byref(self._handle))()

    def __del__(self) -> None:
        self._library.ridge_query_free(self._handle)

    def _check(self, status: int) -> None:
        if status:
            raise RidgeError(self._library.ridge_message(self._context._handle).decode())

    def bind_run(
        self, table: Table, into: Table, transfer: Transfer = Transfer.AUTO
    ) -> Callable[[], int]:
        """The call returns how many rows it kept."""
        outcome, options = Outcome(), Options(transfer=transfer, into=c.pointer(into))
        function = self._library.ridge_query_run
        arguments = (self._handle, c.byref(table), c.byref(outcome), c.byref(options))

        def call() -> int:
            self._check(function(*arguments))
            return int(outcome.rows)

        return call

    def bind_map(self, arrays: Mapping[str, Any], out: Any) -> Callable[[], None]:
        given = [Argument(name.encode(), describe(array)) for name, array in arrays.items()]
        listed = (Argument * len(given))(*given)
        function = self._library.ridge_map
        arguments = (self._handle, listed, c.c_int64(len(given)), c.byref(describe(out)))
        return lambda: self._check(function(*arguments))
