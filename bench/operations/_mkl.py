"""MKL's sparse product, from the optional package `mkl`."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.timing import Work

NON_TRANSPOSE, GENERAL, MANY_CALLS = 10, 20, 100_000


class Description(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("type", "mode", "diagonal")]


@cache
def library() -> ctypes.CDLL | None:
    for path in Path(sys.prefix).glob("lib/libmkl_rt.so*"):
        return ctypes.CDLL(str(path))
    print("mkl is not installed, so it has no figures", flush=True)
    return None


def address(array: NDArray[Any]) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


@contextmanager
def product(
    mkl: ctypes.CDLL, a: Any, x: NDArray[Any], y: NDArray[Any], threads: int, optimised: bool
) -> Iterator[Work]:
    """For CSR of f64 and i32. `optimised` lets MKL's inspector choose a format of its own."""
    mkl.MKL_Set_Num_Threads(threads)
    handle, general = ctypes.c_void_p(), Description(GENERAL, 0, 0)
    arrays = map(address, (a.indptr, a.indptr[1:], a.indices, a.data))
    failed = mkl.mkl_sparse_d_create_csr(ctypes.byref(handle), 0, *a.shape, *arrays)
    if optimised:
        failed |= mkl.mkl_sparse_set_mv_hint(handle, NON_TRANSPOSE, general, MANY_CALLS)
        failed |= mkl.mkl_sparse_optimize(handle)
    if failed:
        raise RuntimeError("MKL refused the matrix")
    one, zero = ctypes.c_double(1), ctypes.c_double(0)
    arguments = NON_TRANSPOSE, one, handle, general, address(x), zero, address(y)
    try:
        yield lambda: mkl.mkl_sparse_d_mv(*arguments)
    finally:
        mkl.mkl_sparse_destroy(handle)
