"""Convolution over kernel sizes, types and layouts, each beside the fastest peer: no cliff."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

import ridgeline
from bench.machine import Processor, cores
from bench.results import Result, check
from bench.timing import Work

SQUARES = (1, 2, 3, 5, 8, 12, 15, 17, 20, 23, 26, 31, 41, 52, 63)
OBLONGS = ((1, 63), (63, 1), (5, 63), (63, 5), (9, 63), (11, 45), (40, 14))
SEPARABLE = (4, 7, 15, 32, 63)
FEWER = (3, 9, 16, 31, 63)
# A peer's direct sums lose to its FFT long before this many weights, and take too long to wait for.
MOST_DIRECT_WEIGHTS = 700

Peers = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Image:
    dtype: str
    channels: int = 1
    is_view: bool = False  # Of odd size, and off every alignment.

    def __str__(self) -> str:
        return f"{self.dtype}{' RGB' if self.channels > 1 else ''}{' view' if self.is_view else ''}"

    @property
    def arithmetic(self) -> str:
        return "float64" if self.dtype == "float64" else "float32"

    def within(self, whole: Any) -> Any:
        return whole[1:-2, 3:-2] if self.is_view else whole


@dataclass(frozen=True)
class Case:
    image: Image
    rows: int
    columns: int
    kind: str = ""  # Or "separable", or "signed".

    def __str__(self) -> str:
        return f"conv {self.image} {self.rows}x{self.columns} {self.kind}"

    def kernel(self) -> NDArray[Any]:
        weights = np.random.default_rng(1).random((self.rows, self.columns))
        if self.kind == "separable":
            weights = np.outer(weights[:, 0], weights[0])
        if self.kind == "signed":
            weights -= 0.5
        return np.asarray(weights / np.abs(weights).sum())

    def verify(self, name: str, pixels: NDArray[Any], got: Any) -> None:
        """Two corners, the one with a part of the interior, against sums in f64."""
        kernel, eps = self.kernel(), np.finfo(self.image.arithmetic).eps
        # Some peers' FFTs are further off than a small kernel's bound.
        terms = kernel.size + 2 if name == "Ridgeline" else max(kernel.size, 100)
        bound = (terms * eps + 1e-14) * (255 if self.image.dtype == "uint8" else 1)
        for around, inner in ((np.s_[:232], np.s_[:200]), (np.s_[-72:], np.s_[-40:])):
            part = pixels[around, around].astype(np.float64)
            expected = cv2.filter2D(part, -1, kernel, borderType=cv2.BORDER_CONSTANT)
            corner = got[inner, inner]
            corner = corner if isinstance(corner, np.ndarray) else corner.get()
            error = np.abs(corner - expected[inner, inner]).max()
            check(f"{self}: {name}", error, bound + (0.5 if corner.dtype == np.uint8 else 0))


def cases() -> Iterator[Case]:
    for image in (Image("float32"), Image("float64")):
        yield from (Case(image, size, size) for size in SQUARES)
        yield from (Case(image, *shape) for shape in OBLONGS)
        yield from (Case(image, size, size, "signed") for size in (20, 31, 63))
        yield from (Case(image, size, size, "separable") for size in SEPARABLE)
    for image in (
        Image("uint8"),
        Image("uint8", 3),
        Image("float32", 3),
        Image("float32", 1, True),
    ):
        yield from (Case(image, size, size) for size in FEWER)
        yield from (Case(image, size, size, "separable") for size in (7, 15, 63))


@cache
def random_pixels(shape: tuple[int, int], dtype: str, channels: int) -> NDArray[Any]:
    values = np.random.default_rng(0).random(shape + (channels,) * (channels > 1), np.float32)
    return np.asarray(values * (256 if dtype == "uint8" else 1)).astype(dtype)


def least_seconds(work: Work, wait: Work, calls: int) -> float:
    """There are hundreds of rows, so a time is the least of a few samples."""
    least, deadline = math.inf, time.perf_counter() + 0.02
    for sample in range(10):
        started = time.perf_counter()
        for _ in range(calls):
            work()
        wait()
        least = min(least, (time.perf_counter() - started) / calls)
        if sample and time.perf_counter() > deadline:
            break
    return least


def by_fft(module: Any, pixels: Any, kernel: Any) -> Any:
    """Correlates with SciPy's signal module, or CuPy's."""
    flipped = kernel[::-1, ::-1].reshape(kernel.shape + (1,) * (pixels.ndim - 2))
    return module.fftconvolve(pixels.astype(kernel.dtype, copy=False), flipped, "same", (0, 1))


def cpu_peers(case: Case, pixels: NDArray[Any]) -> Peers:
    kernel, out = case.kernel(), np.empty(pixels.shape, pixels.dtype)
    options: dict[str, Any] = {"dst": out, "borderType": cv2.BORDER_CONSTANT}
    if case.kind == "separable":
        factors = kernel.sum(axis=0), kernel.sum(axis=1)
        return {"OpenCV": partial(cv2.sepFilter2D, pixels, -1, *factors, **options)}
    peers: Peers = {"OpenCV": partial(cv2.filter2D, pixels, -1, kernel, **options)}
    if kernel.size > 100:
        peers["SciPy FFT"] = partial(by_fft, signal, pixels, kernel.astype(case.image.arithmetic))
    return peers


def gpu_peers(weights: NDArray[Any], is_separable: bool, pixels: Any) -> Peers:
    """With a border of zeros. Separable weights sum to 1."""
    import cupy
    import torch
    from cupyx.scipy import ndimage
    from cupyx.scipy import signal as gpu_signal

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    arithmetic = np.result_type(pixels.dtype, np.float32)
    kernel = cupy.asarray(weights.astype(arithmetic))
    if is_separable:
        column, row = kernel.sum(axis=1), kernel.sum(axis=0)

        def two_passes() -> Any:
            down = ndimage.correlate1d(pixels, column, 0, arithmetic, mode="constant")
            return ndimage.correlate1d(down, row, 1, mode="constant")

        return {"CuPy": two_passes}

    def cudnn() -> Any:
        planes = torch.from_dlpack(cupy.atleast_3d(pixels).astype(arithmetic, copy=False))
        matrix, padding = torch.from_dlpack(kernel), (kernel.shape[0] // 2, kernel.shape[1] // 2)
        sums = torch.nn.functional.conv2d(
            planes.permute(2, 0, 1)[:, None], matrix[None, None], padding=padding
        )
        height, width = pixels.shape[:2]
        return cupy.from_dlpack(sums[:, 0, :height, :width].permute(1, 2, 0).squeeze(2))

    peers: Peers = {"CuPy FFT": partial(by_fft, gpu_signal, pixels, kernel)}
    if kernel.size <= MOST_DIRECT_WEIGHTS:
        padded = kernel.reshape(kernel.shape + (1,) * (pixels.ndim - 2))
        peers["CuPy"] = partial(ndimage.correlate, pixels, padded, arithmetic, mode="constant")
        peers["cuDNN"] = cudnn
    return peers


def race(case: Case, on: Processor) -> Result:
    """4K on the GPU, and Full HD on the CPU."""
    image = case.image
    whole = random_pixels((1080, 1920) if on.threads else (2160, 3840), image.dtype, image.channels)
    if on.threads:
        arrays: Any = np
        timer = partial(least_seconds, wait=lambda: None, calls=1)
    else:
        import cupy

        arrays = cupy
        timer = partial(least_seconds, wait=cupy.cuda.Device().synchronize, calls=8)
    pixels = image.within(arrays.asarray(whole))
    out = image.within(
        arrays.full(whole.shape, 0 if image.dtype == "uint8" else np.nan, whole.dtype)
    )
    ours = partial(ridgeline.correlate, pixels, case.kernel(), out=out, **on.options)
    result = Result(str(case), f"CPU x{on.threads}" if on.threads else "GPU", timer(ours))
    case.verify("Ridgeline", image.within(whole), out)
    if on.threads:
        peers = cpu_peers(case, pixels)
    else:
        peers = gpu_peers(case.kernel(), case.kind == "separable", pixels)
    for name, peer in peers.items():
        case.verify(name, image.within(whole), peer())
    result.against_fastest({name: timer(peer) for name, peer in peers.items()}, 1)
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if gpu:
        yield from (race(case, gpu) for case in cases())
    for cpu in cpus:
        with cores(cpu.threads), fft.set_workers(cpu.threads):
            yield from (race(case, cpu) for case in cases())
