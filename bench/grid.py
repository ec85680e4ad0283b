"""Convolution over types, channels, kinds of kernel and sizes, each against its fastest peer."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

import ridgeline
from bench.machine import Processor, cores
from bench.operations.conv_sizes import Peers, by_fft, gpu_peers
from bench.results import Result, check

SIDES = (64, 512, 2048, 8192)
SIZES = (3, 5, 9, 15, 31, 101, 301)
TYPES = ("uint8", "float32", "float64")
KINDS = {"box": SIZES, "Gaussian": SIZES, "dense": SIZES, "Sobel": (3, 5)}
# A peer that is this much slower than another on one image is not tried on a larger one.
HOPELESS = 2.5


@dataclass(frozen=True)
class Cell:
    dtype: str
    channels: int
    kind: str
    size: int
    side: int

    @property
    def row(self) -> str:
        return f"{self.dtype}{' RGB' * (self.channels > 1)} {self.kind}"

    def __str__(self) -> str:
        return f"{self.row} {self.size}, {self.side}x{self.side}"

    @property
    def name(self) -> str | None:
        names = {"box": f"box:{self.size}", "Gaussian": f"gaussian:{self.size}:{self.size / 5}"}
        return "sobel-x" if (self.kind, self.size) == ("Sobel", 3) else names.get(self.kind)

    def weights(self) -> NDArray[np.float64]:
        if self.name:
            return ridgeline.named_kernel(self.name)
        if self.kind == "Sobel":
            return np.outer([1.0, 4, 6, 4, 1], [-1.0, -2, 0, 2, 1])
        weights = np.random.default_rng(1).random((self.size, self.size))
        return np.asarray(weights / weights.sum())


def cpu_peers(cell: Cell, pixels: NDArray[Any], out: NDArray[Any]) -> Peers:
    """With a mirrored border, but for the FFT."""
    size, weights, depth = (cell.size,) * 2, cell.weights(), cv2.CV_16S if out.dtype == "i2" else -1
    if cell.kind == "Sobel":
        return {"OpenCV": partial(cv2.Sobel, pixels, depth, 1, 0, out, cell.size)}
    if cell.kind == "box":
        uniform = partial(ndimage.uniform_filter, pixels, cell.size, out, "mirror", axes=(0, 1))
        return {"OpenCV": partial(cv2.blur, pixels, size, out), "SciPy": uniform}
    peers: Peers = {"OpenCV": partial(cv2.filter2D, pixels, -1, weights, out)}
    if cell.kind == "Gaussian":
        peers["OpenCV Gaussian"] = partial(cv2.GaussianBlur, pixels, size, cell.size / 5, out)
    if cell.size > 9:
        arithmetic = np.result_type(pixels.dtype, np.float32)
        peers["SciPy FFT"] = partial(by_fft, signal, pixels, weights.astype(arithmetic))
    return peers


def check_output(cell: Cell, name: str, pixels: NDArray[Any], got: Any) -> None:
    """The middle of the image, which no border reaches, against sums in f64."""
    count, weights = min(cell.side - cell.size + 1, 24), cell.weights()
    first = (cell.side - cell.size + 1 - count) // 2
    under = pixels[first : first + count + cell.size - 1, first : first + count + cell.size - 1]
    flipped = weights[::-1, ::-1].reshape(weights.shape + (1,) * (pixels.ndim - 2))
    expected = signal.fftconvolve(under.astype(float), flipped, "valid", (0, 1))
    middle = np.s_[first + cell.size // 2 : first + cell.size // 2 + count]
    got = got[middle, middle] if isinstance(got, np.ndarray) else got[middle, middle].get()
    epsilon = float(np.finfo(np.result_type(pixels.dtype, np.float32)).eps)
    bound = max(weights.size + 2, 100) * epsilon * 256 * np.abs(weights).sum()
    # OpenCV's Gaussian of bytes has 8 bits for a weight, and SciPy cuts off each pass's fraction.
    rounding = 0 if got.dtype.kind == "f" else 0.5 if name == "Ridgeline" else 3
    check(f"{cell}: {name}", np.abs(got - expected).max(), bound + rounding)


def least_times(works: Peers, wait: Callable[[], object], inspect: Any) -> dict[str, float]:
    """In turns, so that a busy moment of the host does not fall on one alone."""
    times = dict.fromkeys(works, math.inf)
    for turn in range(4):
        for name, work in works.items():
            deadline = time.perf_counter() + 0.004
            while (started := time.perf_counter()) < deadline:
                got = work()
                wait()
                times[name] = min(times[name], time.perf_counter() - started)
            if not turn:
                inspect(name, got)
        if sum(times.values()) * (turn + 1) > 1:
            break
    return times


def race(cell: Cell, host: NDArray[Any], on: Processor, dropped: set[str]) -> tuple[Result, float]:
    arrays: Any = np
    if not on.threads:
        import cupy as arrays  # type: ignore[no-redef]
    pixels = arrays.asarray(host)
    out = arrays.ones(
        host.shape, "i2" if (cell.kind, cell.dtype) == ("Sobel", "uint8") else host.dtype
    )
    options: Any = {"border": "mirror" if on.threads else "zero", **on.options}
    ours = partial(ridgeline.correlate, pixels, cell.name or cell.weights(), out=out, **options)
    if on.threads:
        peers = cpu_peers(cell, pixels, np.ones_like(out))
    else:
        peers = gpu_peers(cell.weights(), cell.kind in ("box", "Gaussian"), pixels)
    peers = {name: peer for name, peer in peers.items() if name not in dropped}
    wait = (lambda: None) if on.threads else arrays.cuda.Device().synchronize
    inspect = lambda name, got: check_output(cell, name, host, got)  # noqa: E731
    times = least_times({"Ridgeline": ours, **peers}, wait, inspect)
    result = Result(
        str(cell), f"CPU x{on.threads}" if on.threads else "GPU", times.pop("Ridgeline")
    )
    result.against_fastest(times, 0.8)
    fastest = min(times.values())
    dropped |= {name for name in times if cell.side > SIDES[0] and times[name] > HOPELESS * fastest}
    return result, fastest / result.seconds


def run(on: Processor, sides: Sequence[int]) -> Iterator[tuple[Cell, Result, float]]:
    """Each cell whose kernel fits in its image, with our speed as a multiple of the peer's."""
    with cores(max(on.threads, 1)), fft.set_workers(max(on.threads, 1)):
        for dtype, channels in ((dtype, channels) for dtype in TYPES for channels in (1, 3)):
            dropped: dict[tuple[str, int], set[str]] = {}
            for side in sorted(sides):
                shape = (side, side) + (channels,) * (channels > 1)
                host = (np.random.default_rng(0).random(shape, np.float32) * 256).astype(dtype)
                for kind, sizes in KINDS.items():
                    for size in (size for size in sizes if size < side):
                        cell = Cell(dtype, channels, kind, size, side)
                        yield cell, *race(cell, host, on, dropped.setdefault((kind, size), set()))
