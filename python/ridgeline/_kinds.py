"""Every kind of array but NumPy's plain one: how it is read, and how a result is made like it.

The extension calls the functions here. Nothing is imported during a call: a child that was forked
while another thread held a module's lock would wait for it for ever. A library whose array is met
has been loaded already.
"""

import math
import sys
from functools import cache
from typing import Any

import numpy as np
import numpy.ma  # NumPy would load it on first use.
from numpy.typing import NDArray

from . import _core
from ._errors import DataError
from ._gpu_array import DLPACK_CUDA, GpuArray
from ._sparse import sparse_parts as sparse_parts

DLPACK_PINNED = 3
DEFAULT_STREAM, NO_ORDERING = 1, -1
# JAX copies a host array that is less aligned.
ALIGNMENT = 64
BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])

Ints = tuple[int, ...]
# A shape, a dtype and strides.
Outline = tuple[Ints, np.dtype[Any], Ints]
# A DLPack capsule, whether its memory is pinned, and its owner's stream.
Loan = tuple[object, bool, int]


class Kind:
    """Any library with DLPack. Its results are made in our memory, and then handed over."""

    is_mutable = True

    def stream(self, array: Any) -> int:
        """The stream that the array's library works on, or 0 if it does not say."""
        return 0

    def lend(self, array: Any, stream: int) -> Loan:
        """`stream` is the call's, or 0 if no array has yet decided it."""
        device, own, asked = array.__dlpack_device__()[0], 0, None
        if device == DLPACK_CUDA:
            own = self.stream(array)
            stream = stream or own or DEFAULT_STREAM
            asked = NO_ORDERING if stream == own else stream
        try:
            capsule = array.__dlpack__(stream=asked, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=asked)
        return capsule, device == DLPACK_PINNED, own

    def note_write(self, array: Any) -> None:
        """Tells the array's library that its elements are about to change."""

    def as_f32(self, array: Any) -> Any:
        return array.astype(np.float32)

    def empty(self, like: Any, shape: Ints, dtype: np.dtype[Any], strides: Ints) -> Any:
        if (gpu_index := gpu_index_of(like)) is not None:
            return GpuArray(shape, dtype, gpu_index=gpu_index)._view(shape, strides)
        block = np.empty(math.prod(shape) * dtype.itemsize + ALIGNMENT, np.uint8)
        return np.ndarray(shape, dtype, block, -block.ctypes.data % ALIGNMENT, strides)

    def deliver(self, like: Any, made: Any) -> Any:
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(made)
        return made


class Jax(Kind):
    is_mutable = False

    def empty(self, like: Any, shape: Ints, dtype: np.dtype[Any], strides: Ints) -> Any:
        """JAX would narrow 64 bits without a word, whereas the library checks for overflow."""
        narrow = sys.modules["jax"].dtypes.canonicalize_dtype(dtype)
        strides = tuple(stride * narrow.itemsize // dtype.itemsize for stride in strides)
        return super().empty(like, shape, narrow, strides)

    def deliver(self, like: Any, made: Any) -> Any:
        """NumPy cannot lend bfloat16."""
        if isinstance(made, np.ndarray) and made.dtype == bfloat16():
            return sys.modules["jax"].device_put(made, like.device)
        return super().deliver(like, made)


class Torch(Kind):
    """__dlpack__ and current_stream take longer than many kernels, so this goes round them."""

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.to_dlpack = self.torch.utils.dlpack.to_dlpack

    def stream(self, array: Any) -> int:
        return self.torch._C._cuda_getCurrentRawStream(array.get_device()) or DEFAULT_STREAM

    def lend(self, array: Any, stream: int) -> Loan:
        if array.is_neg():
            raise BufferError("the tensor is negated lazily; use tensor.resolve_neg()")
        own = self.stream(array) if array.is_cuda else 0
        if array.requires_grad or (own and stream not in (0, own)):
            return super().lend(array, stream)
        return self.to_dlpack(array), array.is_cpu and array.is_pinned(), own

    def note_write(self, array: Any) -> None:
        """Autograd compares versions to see that a tensor which it saved has been overwritten."""
        if not array.is_inference():
            self.torch.autograd.graph.increment_version(array)

    def as_f32(self, array: Any) -> Any:
        return array.float()

    def empty(self, like: Any, shape: Ints, dtype: np.dtype[Any], strides: Ints) -> Any:
        steps = [stride // dtype.itemsize for stride in strides]
        own = getattr(self.torch, name_of(dtype))
        return self.torch.empty_strided(shape, steps, dtype=own, device=like.device)


class CuPy(Kind):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def stream(self, array: Any) -> int:
        return self.cupy.cuda.get_current_stream(array.data.device_id).ptr or DEFAULT_STREAM

    def empty(self, like: Any, shape: Ints, dtype: np.dtype[Any], strides: Ints) -> Any:
        with like.device:
            memory = self.cupy.cuda.alloc(math.prod(shape) * dtype.itemsize)
            return self.cupy.ndarray(shape, dtype, memory, strides)

    def deliver(self, like: Any, made: Any) -> Any:
        return made


KINDS: dict[str, type[Kind]] = {"torch": Torch, "cupy": CuPy, "jax": Jax, "jaxlib": Jax}


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to work this out."""
    return "bfloat16" if dtype == BFLOAT16_BITS else dtype.name


def bfloat16() -> np.dtype[Any]:
    """NumPy has no such dtype of its own. JAX's arrays, and others, use that of ml_dtypes."""
    package = sys.modules.get("ml_dtypes")
    return np.dtype(package.bfloat16) if package else BFLOAT16_BITS


def empty_bfloat16(outline: Outline) -> NDArray[Any]:
    shape, dtype, strides = outline
    if dtype == BFLOAT16_BITS:
        raise TypeError("a NumPy array cannot hold bfloat16 until ml_dtypes has been imported")
    return np.ndarray(shape, dtype, strides=strides)


@cache
def kind_of(array_type: type) -> Kind | None:
    """None for what NumPy can read."""
    if issubclass(array_type, np.ndarray) or not hasattr(array_type, "__dlpack__"):
        return None
    packages = (base.__module__.partition(".")[0] for base in array_type.__mro__)
    return next((KINDS[package] for package in packages if package in KINDS), Kind)()


def kind(array: Any) -> Kind:
    return kind_of(array.__class__) or Kind()


def gpu_index_of(array: Any) -> int | None:
    if not kind_of(array.__class__):
        return None
    device, index = array.__dlpack_device__()
    return int(index) if device == DLPACK_CUDA else None


def as_numpy(given: Any, name: str, is_written: bool) -> NDArray[Any]:
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        raise ValueError(f"{name} has masked values; fill them first")
    if isinstance(given, bytes) or (is_written and not isinstance(given, np.ndarray)):
        try:
            given = memoryview(given)
        except TypeError:
            raise TypeError(f"{name} takes an array, not {type(given).__name__}") from None
    array = np.asarray(given)
    if array.dtype.isnative:
        return array
    if is_written:
        raise TypeError(f"{name} must have this machine's byte order")
    return array.astype(array.dtype.newbyteorder())


def lend(array: Any, name: str, is_written: bool, stream: int) -> NDArray[Any] | Loan:
    owner = kind_of(array.__class__)
    if not owner:
        return as_numpy(array, name, is_written)
    if is_written and not owner.is_mutable:
        raise ValueError(f"{name} is read-only")
    loan = owner.lend(array, stream)
    if is_written:
        owner.note_write(array)
    return loan


def widen_halves(array: Any) -> Any:
    """float16 and bfloat16 as float32, and anything else as it is."""
    dtype = getattr(array, "dtype", None)
    has_halves = str(getattr(dtype, "name", dtype)).endswith("float16")
    return kind(array).as_f32(array) if has_halves else array


def check_exact_in_f64(array: Any, name: str) -> None:
    """For 64-bit integers."""
    values = np.asarray(to_numpy(array))
    magnitudes = np.abs(values).astype(np.uint64)
    # Trailing zeros cost no digits, so each is divided by its lowest set bit.
    inexact = magnitudes // np.maximum(magnitudes & -magnitudes, 1) >= 2**53
    if inexact.any():
        raise DataError(
            f"{name} holds {values[inexact][0]}, which has no exact f64 form; "
            f"to accept the rounding, convert {name} to floats"
        )


def empty(like: Any, outline: Outline) -> Any:
    return kind(like).empty(like, *outline)


def temporary(like: Any, outline: Outline) -> Any:
    """On the device of `like`, and of exactly that dtype. It may be dropped while the call is still
    queued: a library frees in the order of its stream, and a `GpuArray` makes the call wait."""
    owner = kind(like)
    return (owner if owner.is_mutable else Kind()).empty(like, *outline)


def deliver(like: Any, made: Any) -> Any:
    return kind(like).deliver(like, made)


def copy_of_vector(like: Any, vector: Any) -> Any:
    wanted = _core.outline(vector, "a column", None)
    made = empty(like, wanted)
    if _core.outline(made, "a column", None) == wanted:
        _core.copy(vector, made, True, None)
    else:
        _core.narrow(vector, made, None)
    return deliver(like, made)


def deliver_rows(like: Any, made: Any, rows: int) -> Any:
    """A view would keep all of `made` alive, so a small part is copied."""
    if 2 * rows < len(made):
        return copy_of_vector(like, made[:rows])
    return deliver(like, made[:rows])


def to_numpy(array: Any) -> NDArray[Any]:
    if isinstance(array, np.ndarray):
        return array
    shape, dtype, _ = _core.outline(array, "a column", None)
    host = np.empty(shape, dtype)
    _core.copy(array, host, True, None)
    return host


def split_column(column: Any) -> tuple[Any, NDArray[np.bool_] | None]:
    """Its values, and where they are NULL. Text becomes a new array of objects."""
    if kind_of(column.__class__):
        return column, None
    nulls = np.array(np.ma.getmaskarray(column)) if np.ma.is_masked(column) else None
    values = np.asarray(column)
    if values.dtype.kind in "OUT":
        return values.astype(object, order="C"), nulls
    return values.copy() if 0 in values.strides else values, nulls


def join_column(values: Any, nulls: Any) -> Any:
    mask = to_numpy(nulls)
    return np.ma.MaskedArray(to_numpy(values), mask) if mask.any() else values


def convert_columns(like: Any, columns: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """Text, and columns with NULL, stay in NumPy."""
    return {
        name: column
        if np.ma.isMaskedArray(column) or column.dtype.kind in "OS"
        else copy_of_vector(like, column)
        for name, column in columns.items()
    }
