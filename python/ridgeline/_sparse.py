"""The sparse matrices of SciPy, CuPy and PyTorch, and `SparseMatrix`."""

import sys
import threading
from typing import Any, Self, Unpack

import numpy as np

from . import _core
from ._types import Array, Options

# By ridge_sparse_format.
FORMATS = {"csr": 1, "csc": 2, "coo": 3}
# The format, the shape, and the arrays of the rows, the columns and the values.
Parts = tuple[int, tuple[int, ...], Array, Array, Array]


def parts_of_scipy(a: Any) -> Parts:
    """CuPy's classes copy SciPy's. The other formats are their library's to convert."""
    if a.format == "csr":
        return FORMATS["csr"], a.shape, a.indptr, a.indices, a.data
    if a.format == "csc":
        return FORMATS["csc"], a.shape, a.indices, a.indptr, a.data
    a = a if a.format == "coo" else a.tocoo()
    return FORMATS["coo"], a.shape, a.row, a.col, a.data


def parts_of_torch(a: Any) -> Parts:
    torch = sys.modules["torch"]
    if a.requires_grad:
        raise ValueError("a requires a gradient, which would be lost; use a.detach()")
    if a.dense_dim():
        raise ValueError("a has dense dimensions; a sparse matrix has two sparse ones")
    if a.layout == torch.sparse_csr:
        return FORMATS["csr"], tuple(a.shape), a.crow_indices(), a.col_indices(), a.values()
    if a.layout == torch.sparse_csc:
        return FORMATS["csc"], tuple(a.shape), a.row_indices(), a.ccol_indices(), a.values()
    # The public accessors refuse a tensor that is not coalesced.
    a = a if a.layout == torch.sparse_coo else a.to_sparse_coo()
    rows, columns = a._indices()
    return FORMATS["coo"], tuple(a.shape), rows, columns, a._values()


def sparse_parts(a: Any, transpose: bool) -> Parts | tuple[object, bool] | None:
    """None for a dense array. For a `SparseMatrix`, its analysis and whether to transpose that."""
    if isinstance(a, SparseMatrix):
        return a._analysis.ready_for(transpose != a._is_turned), transpose != a._is_turned
    torch = sys.modules.get("torch")
    if torch and isinstance(a, torch.Tensor):
        read = parts_of_torch if a.layout != torch.strided else None
    else:
        read = parts_of_scipy if hasattr(a, "tocoo") and hasattr(a, "format") else None
    if read and len(a.shape) != 2:
        raise ValueError(f"a has the shape {tuple(a.shape)}, but a matrix has two axes")
    return read(a) if read else None


class Analysis:
    """What a matrix shares with its transpose. Its context serves one thread at a time."""

    def __init__(self, a: Any, options: Options) -> None:
        self.handle, self.shape, self.dtype, self.nnz = _core.analyse(a, options)
        self.options, self.has_transpose, self.lock = options, False, threading.Lock()

    def ready_for(self, transpose: bool) -> object:
        if transpose and not self.has_transpose:
            with self.lock:
                _core.analyse_transpose(self.handle, self.options)
                self.has_transpose = True
        return self.handle


class SparseMatrix:
    """A copy of a sparse matrix, checked once and laid out for fast products on one device.

    `a` is a sparse matrix of SciPy, CuPy or PyTorch. By default it stays on the device where it is.
    A `device` that is given also becomes the default of the calls that take this matrix. It goes
    wherever `matvec` and `solve` take a matrix, or SciPy a `LinearOperator`. The first product with
    the transpose lays that out too.

    >>> from scipy import sparse
    >>> a = ridgeline.SparseMatrix(sparse.csr_array([[4.0, 1], [0, 3]]))
    >>> a @ np.array([1.0, 2]), a.T @ np.array([1.0, 2])
    (array([6., 6.]), array([4., 7.]))
    """

    ndim = 2
    __array_ufunc__ = None  # NumPy then leaves `x @ a` to __rmatmul__.

    def __init__(self, a: Array, **options: Unpack[Options]) -> None:
        self._analysis = Analysis(a, options)
        self._is_turned = False

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self._analysis.shape
        return (columns, rows) if self._is_turned else (rows, columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._analysis.dtype

    @property
    def nnz(self) -> int:
        """The entries, once those in one place have been added up."""
        return self._analysis.nnz

    def transpose(self) -> Self:
        turned = object.__new__(type(self))
        turned._analysis, turned._is_turned = self._analysis, not self._is_turned
        return turned

    T = H = property(transpose)

    def _multiply(self, x: Array, transpose: bool) -> Array:
        """Columns and complex parts go one at a time."""
        threads = self._analysis.options.get("threads")
        if isinstance(x, np.matrix) or not hasattr(x, "shape"):
            x = np.asarray(x)
        if isinstance(x, np.ndarray) and x.dtype.kind == "c":
            y = self._multiply(x.real, transpose)
            y = y.astype(np.result_type(y, np.complex64))
            y.imag = self._multiply(x.imag, transpose)
            return y
        if len(x.shape) != 2:
            return _core.matvec(self, x, transpose, None, None, None, None, {"threads": threads})
        library = sys.modules[type(x).__module__.partition(".")[0]]
        columns = [self._multiply(x[:, j], transpose) for j in range(x.shape[1])]
        return getattr(library, "stack", np.stack)(columns, 1)

    def matvec(self, x: Array) -> Array:
        """The product with a vector, or with each column of a dense matrix."""
        return self._multiply(x, False)

    def rmatvec(self, x: Array) -> Array:
        """The same with the transpose."""
        return self._multiply(x, True)

    dot = matmat = __matmul__ = __call__ = matvec
    rmatmat = rmatvec

    def __rmatmul__(self, x: Array) -> Array:
        return self.rmatvec(x.T).T if len(np.shape(x)) == 2 else self.rmatvec(x)

    def __reduce__(self) -> Any:
        raise TypeError("a SparseMatrix cannot be pickled; send the matrix that it was made from")

    def __repr__(self) -> str:
        return f"<SparseMatrix {self.shape[0]}x{self.shape[1]} {self.dtype}, {self.nnz} entries>"
