"""The package's own arrays on the GPU."""

import math
from types import EllipsisType, NoneType
from typing import Any, NoReturn, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike, NDArray

from . import _core

DLPACK_CUDA = 2
# The dtypes that the library computes on.
DTYPE_CODES = "?bBhHiIlLqQefd"
# Those with which NumPy gives a view, and reads nothing.
BASIC_INDICES = int, np.integer, slice, EllipsisType, NoneType


class GpuArray:
    """An array on the GPU, for programs without PyTorch or CuPy. `to_gpu` makes a filled one.

    A call that uses one waits for the GPU, so its contents are always ready. It can be sliced and
    transposed, and other libraries take it without a copy through `from_dlpack`.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    gpu_index: int

    def __init__(
        self, shape: int | tuple[int, ...], dtype: DTypeLike, *, gpu_index: int = 0
    ) -> None:
        """Allocates an uninitialised row-major array. `dtype` is read as NumPy reads it."""
        self.dtype, self.gpu_index = np.dtype(dtype), gpu_index
        is_known = self.dtype.char in DTYPE_CODES or "bfloat16" in str(self.dtype)
        if not is_known or not self.dtype.isnative:
            raise TypeError(f"a GpuArray holds integers or floats, not {self.dtype}")
        self.shape = np.broadcast_shapes(shape)
        self.strides = tuple(
            self.dtype.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim)
        )
        self._owner, self._address = _core.allocate_on_gpu(self.nbytes, gpu_index, None)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> Self:
        return self._view(self.shape[::-1], self.strides[::-1])

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        host = np.empty_like(self._layout())
        _core.copy(self, host, True, None)
        return host

    def _view(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int = 0) -> Self:
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        view.shape, view.strides, view._address = shape, strides, self._address + offset
        return view

    def _layout(self) -> NDArray[Any]:
        """For NumPy to do arithmetic on shapes and strides. It has no elements to read."""
        return as_strided(np.empty(1, self.dtype), self.shape, self.strides, writeable=False)

    def __getitem__(self, index: Any) -> Self:
        parts = index if isinstance(index, tuple) else (index,)
        if any(isinstance(part, bool) or not isinstance(part, BASIC_INDICES) for part in parts):
            raise TypeError("a GpuArray takes only integers and slices as indices")
        whole = self._layout()
        # With an ellipsis NumPy gives a view even of one element.
        part = whole[parts if ... in parts else (*parts, ...)]
        return self._view(part.shape, part.strides, part.ctypes.data - whole.ctypes.data)

    def __len__(self) -> int:
        return len(self._layout())

    def __float__(self) -> float:
        return float(self.numpy())

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __repr__(self) -> str:
        return f"GpuArray({self.shape}, {self.dtype.name!r}, gpu_index={self.gpu_index})"

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a GpuArray is on the GPU; .numpy() copies it to the host")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a GpuArray cannot be pickled; .numpy() copies it to the host")

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.gpu_index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a GpuArray is only lent in place; .numpy() copies it to the host")
        is_versioned = max_version is not None and max_version[0] >= 1
        layout = self._address, self.dtype, self.shape, self.strides, self.gpu_index
        return _core.to_dlpack(self._owner, *layout, is_versioned, None)
