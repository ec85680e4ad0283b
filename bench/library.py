"""The part of include/ridgeline.h that the benchmarks call, through ctypes."""

import ctypes as c
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar

TYPES = (
    "uint8",
    "int8",
    "uint16",
    "int16",
    "uint32",
    "int32",
    "uint64",
    "int64",
    "float32",
    "float64",
)
MEMORY_GPU = 2
STREAM_LEGACY = 1


class Device(IntEnum):
    AUTO = 0
    CPU = 1
    GPU = 2


class RidgeError(RuntimeError):
    pass


class Array(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("memory", c.c_int),
        ("ndim", c.c_int64),
        ("shape", c.c_int64 * 8),
        ("strides", c.c_int64 * 8),
    )


class Sized(c.Structure):
    """A struct that begins with its own size, so it may stop after the last field that is used."""

    _fields_: ClassVar[Any] = (("size", c.c_size_t),)

    def __init__(self, **fields: object) -> None:
        super().__init__(size=c.sizeof(self), **fields)


class Settings(Sized):
    _fields_ = (("device", c.c_int), ("threads", c.c_int32), ("stream", c.c_void_p))


class Report(Sized):
    _fields_ = (
        ("operation", c.c_char_p),
        ("device", c.c_int),
        ("threads", c.c_int32),
        ("processor", c.c_char_p),
        ("kernel", c.c_char_p),
    )


class Roofs(Sized):
    _fields_ = tuple((name, c.c_double) for name in ("read", "copy", "f32", "f64"))


def describe(array: Any) -> Array:
    """A view of a NumPy or CuPy array."""
    on_gpu = hasattr(array, "__cuda_array_interface__")
    view = Array(
        data=array.data.ptr if on_gpu else array.ctypes.data,
        type=TYPES.index(array.dtype.name) + 1,
        memory=MEMORY_GPU if on_gpu else 0,
        ndim=array.ndim,
    )
    view.shape[: array.ndim] = array.shape
    view.strides[: array.ndim] = array.strides
    view.owner = array
    return view


class Context:
    def __init__(self, library: Path) -> None:
        self.library = library
        self.command = library.with_name("ridge")
        self._library = c.CDLL(str(library))
        self._library.ridge_message.restype = c.c_char_p
        self._handle = c.c_void_p()
        if self._library.ridge_create(c.byref(self._handle), None):
            raise MemoryError

    def bind(self, name: str, *arguments: object) -> Callable[[], None]:
        """ridge_<name> with its arguments converted once, so that timing it times the library."""
        function = getattr(self._library, f"ridge_{name}")
        converted = [c.byref(a) if isinstance(a, c.Structure) else a for a in arguments]

        def call() -> None:
            if function(self._handle, *converted):
                raise RidgeError(self._library.ridge_message(self._handle).decode())

        return call

    def use(self, device: Device, threads: int = 0) -> None:
        """GPU calls queue on the default stream, as CuPy's and PyTorch's do."""
        stream = STREAM_LEGACY if device == Device.GPU else None
        self.bind("configure", Settings(device=device, threads=threads, stream=stream))()

    def report(self) -> Report:
        report = Report()
        self.bind("get_report", report)()
        return report

    def roofs(self, device: Device) -> Roofs:
        roofs = Roofs()
        self.bind("measure_roofs", int(device), roofs)()
        return roofs
