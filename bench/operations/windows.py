"""Everyday filters, the other aggregates, volumes, and the largest kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

import ridgeline
from bench.machine import Processor, cores
from bench.results import Result, check
from bench.timing import events, wall

Filter = Callable[..., Any]
FOUR_K, VOLUME, ALL = (2160, 3840), (256, 512, 512), (0, 1, 2)


@dataclass
class Case:
    """`ours` and `opencv` take the pixels and `out`. `scipy` takes a module like scipy.ndimage and
    the pixels, and defines the result. It is the peer on the GPU, and where OpenCV has none."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    ours: Filter
    scipy: Filter
    opencv: Filter | None = None
    # Ratios for "gpu", "cpu" and "core", and for the GPU against a "copy" of the pixels.
    targets: dict[str, float] = field(default_factory=dict)
    tolerance: float = 0

    def __str__(self) -> str:
        return f"{self.name}, {'x'.join(map(str, self.shape))} {self.dtype}"

    def verify(self, name: str, pixels: NDArray[Any], got: Any) -> None:
        """A corner, with its borders. A peer may round a whole unit further."""
        around, inner = (np.s_[:96],) * len(self.shape), (np.s_[:40],) * len(self.shape)
        corner = got[inner] if isinstance(got, np.ndarray) else got[inner].get()
        expected = self.scipy(ndimage, pixels[around].astype(float))[inner]
        rounding = 0 if corner.dtype.kind == "f" or not self.tolerance else 0.5
        bound = self.tolerance + rounding * (1 if name == "Ridgeline" else 5)
        check(f"{self}: {name}", np.abs(corner - expected).max(), bound)


def gaussian(shape: tuple[int, ...], size: int, targets: dict[str, float]) -> Case:
    how = {"mode": "mirror", "radius": size // 2, "axes": (0, 1)}
    return Case(
        f"Gaussian {size}",
        shape,
        "uint8",
        partial(ridgeline.correlate, kernel=f"gaussian:{size}:{size / 5}", border="mirror"),
        lambda module, x: module.gaussian_filter(x, size / 5, **how),
        lambda x, out: cv2.GaussianBlur(x, (size, size), size / 5, out),
        targets,
        1e-2,
    )


def ranked(name: str, size: int, dtype: str, targets: dict[str, float]) -> Case:
    aggregate: Any = name.removesuffix("imum")
    square, replicate = np.ones((size, size), np.uint8), cv2.BORDER_REPLICATE
    return Case(
        f"{name} {size}",
        FOUR_K,
        dtype,
        partial(ridgeline.window, aggregate=aggregate, size=size, border="replicate"),
        lambda module, x: getattr(module, f"{name}_filter")(x, size, mode="nearest"),
        (lambda x, out: cv2.medianBlur(x, size, out))
        if name == "median"
        else (lambda x, out: cv2.erode(x, square, out, borderType=replicate)),
        targets,
    )


def variance(size: int, targets: dict[str, float]) -> Case:
    def of_means(module: Any, x: Any) -> Any:
        return module.uniform_filter(x * x, size) - module.uniform_filter(x, size) ** 2

    ours = partial(ridgeline.window, aggregate="var", size=size)
    return Case(f"variance {size}", FOUR_K, "float32", ours, of_means, None, targets, 0.05)


def cases() -> Iterator[Case]:
    for size in (3, 5, 15):
        copy = {"copy": 0.5} if size < 15 else {}
        yield gaussian((*FOUR_K, 3), size, {"cpu": 1, "core": 1, **copy})
        if copy:
            yield gaussian((8192, 8192), size, copy)
    for dtype in ("uint8", "float32"):
        yield ranked("minimum", 15, dtype, {"gpu": 5, "cpu": 1})
        yield ranked("minimum", 101, dtype, {})
        yield ranked("median", 3, dtype, {"gpu": 4, "cpu": 3, "core": 1})
        yield ranked("median", 5, dtype, {"gpu": 5, "cpu": 3, "core": 1})
    yield ranked("median", 21, "uint8", {})
    yield variance(7, {"gpu": 8})
    yield variance(101, {})
    yield Case(
        "Gaussian sigma 2",
        VOLUME,
        "float32",
        partial(ridgeline.gaussian, sigma=2, axes=ALL),
        lambda module, x: module.gaussian_filter(x, 2),
        targets={"gpu": 10, "cpu": 40},
        tolerance=1e-3,
    )
    weights = np.random.default_rng(1).random((5, 5, 5), np.float32) / 64

    def correlate(module: Any, x: Any) -> Any:
        return module.correlate(x, weights if module is ndimage else on_card(weights))

    ours = partial(ridgeline.correlate, kernel=weights, axes=ALL, border="symmetric")
    yield Case("5x5x5", VOLUME, "float32", ours, correlate, targets={"gpu": 10}, tolerance=1e-3)


def on_card(array: NDArray[Any]) -> Any:
    import cupy

    return cupy.asarray(array)


def race(case: Case, on: Processor) -> Result:
    host = (np.random.default_rng(0).random(case.shape, np.float32) * 256).astype(case.dtype)
    pixels = host if on.threads else on_card(host)
    out, timer = pixels * 0, wall if on.threads else events
    where = f"CPU x{on.threads}" if on.threads else "GPU"
    result = Result(str(case), where, timer(partial(case.ours, pixels, out=out, **on.options)))
    case.verify("Ridgeline", host, out)
    if not on.threads:
        from cupyx.scipy import ndimage as on_gpu

        name, peer = "CuPy", partial(case.scipy, on_gpu, pixels)
        result.against(
            "a copy", events(partial(out.__setitem__, ..., pixels)), case.targets.get("copy")
        )
    elif case.opencv:
        name, peer = "OpenCV", partial(case.opencv, pixels, np.zeros_like(out))
    else:
        name, peer = "SciPy", partial(case.scipy, ndimage, pixels)
    case.verify(name, host, peer())
    kind = "gpu" if not on.threads else "core" if on.threads == 1 else "cpu"
    result.against(name, timer(peer), case.targets.get(kind))
    return result


def large_kernels(on: Processor) -> Iterator[Result]:
    """The outputs are checked against SciPy's, to within what its FFT can be off."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[-32:33, -32:33]
    square, stars = random.random((256, 256)), random.random((1024, 1024)) * 1e-3
    stars.flat[random.integers(0, stars.size, 500)] = 1e4
    moffat = (1 + (x * x + x * y + y * y) / 9) ** -2.5
    jobs: list[tuple[str, NDArray[Any], NDArray[Any], Any, Filter]] = [
        ("256x256 autocorrelation", square, square[::-1, ::-1], "full", signal.fftconvolve),
        ("65x65 on a dark 1024x1024", stars, moffat, "same", signal.fftconvolve),
        (
            "2001 taps on 2M",
            random.normal(size=1 << 21),
            random.random(2001),
            "same",
            signal.oaconvolve,
        ),
    ]
    for name, image, kernel, shape, peer in jobs:
        for dtype in ("float32", "float64"):
            arrays = image.astype(dtype), kernel.astype(dtype)
            ours = partial(ridgeline.convolve, *arrays, shape=shape, **on.options)
            expected = peer(*arrays, shape)
            bound = 100 * np.finfo(dtype).eps * np.abs(expected).max()
            check(name, np.abs(ours() - expected).max(), bound)
            result = Result(f"{name} {dtype}", f"CPU x{on.threads}", wall(ours))
            result.against("SciPy", wall(partial(peer, *arrays, shape)), 0.8)
            yield result


def psnr(on: Processor) -> Result:
    a, b = np.random.default_rng(0).integers(0, 256, (2, *FOUR_K, 3), np.uint8)
    ours = partial(ridgeline.psnr, a, b, **on.options)
    check("PSNR", abs(ours() - cv2.PSNR(a, b)), 1e-9)
    result = Result("PSNR, 2160x3840x3 uint8", f"CPU x{on.threads}", wall(ours))
    result.against("OpenCV", wall(partial(cv2.PSNR, a, b)), 0.8)
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if gpu:
        yield from (race(case, gpu) for case in cases())
    for cpu in cpus:
        with cores(cpu.threads), fft.set_workers(cpu.threads):
            # SciPy's filters have one thread, and take many seconds for a volume.
            yield from (race(case, cpu) for case in cases() if case.opencv or cpu is cpus[0])
            yield from large_kernels(cpu)
            yield psnr(cpu)
