"""Every operation on about 1,000 elements, as people call it: default options and a new result."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import ridgeline
from bench.machine import Processor, installed
from bench.operations.ssim import ssim_map
from bench.results import Result, check

CALLS, ROUNDS = 100, 101
Call = Callable[[], Any]


def race(name: str, ours: Call, peers: dict[str, Call], unpack: Callable[[Any], Any]) -> Result:
    """The calls take turns, so that a change in the clock rate reaches all of them."""
    for peer, theirs in peers.items():
        error = np.abs(np.asarray(unpack(ours())) - np.asarray(theirs())).max()
        check(f"{name} beside {peer}", error, 1e-7)
    timers = [timeit.Timer(call) for call in (ours, *peers.values())]
    rounds = [[timer.timeit(CALLS) / CALLS for timer in timers] for _ in range(ROUNDS)]
    seconds, *others = map(median, zip(*rounds, strict=True))
    result = Result(name, "CPU", seconds)
    for peer, time in zip(peers, others, strict=True):
        result.against(peer, time, 1 if peer == "NumPy" else None)
    return result


def same(value: Any) -> Any:
    return value


def images(random: np.random.Generator) -> Iterator[Result]:
    (a, b), kernel = random.random((2, 32, 32)), random.random((3, 3))
    peers: dict[str, Call] = {
        "NumPy": lambda: np.einsum("ijkl,kl->ij", sliding_window_view(a, (3, 3)), kernel)
    }
    if cv2 := installed("cv2"):
        peers["OpenCV"] = lambda: cv2.filter2D(a, -1, kernel)[1:-1, 1:-1]
    yield race("conv 32x32 3x3", lambda: ridgeline.correlate(a, kernel, shape="valid"), peers, same)

    weights = ridgeline.named_kernel("gaussian:11:1.5").sum(axis=0)
    band = np.array([np.pad(weights, (row, 21 - row)) for row in range(22)])
    peers = {"NumPy": lambda: ssim_map(lambda x: band @ x @ band.T, a, b).mean()}
    yield race("ssim 32x32", lambda: ridgeline.ssim(a, b, range=1), peers, same)


def meshes(random: np.random.Generator) -> Iterator[Result]:
    faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    corners = random.random((28, 4, 3))[:, faces].reshape(-1, 3, 3)
    peers: dict[str, Call] = {"NumPy": lambda: np.linalg.det(corners) / 6}
    yield race("tetrahedra 112 x 9", lambda: ridgeline.tetra_volumes(corners), peers, same)

    def volume_and_area() -> tuple[float, float]:
        a, b, c = corners.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        return np.vdot(a, normals) / 6, np.linalg.norm(normals, axis=1).sum() / 2

    # The default also finds the bodies, which must be wound outward and lie apart.
    inverted = np.linalg.det(corners).reshape(28, 4).sum(axis=1).repeat(4) < 0
    corners[inverted] = corners[inverted, ::-1]
    corners[..., 0] += np.arange(28).repeat(4)[:, None]
    for signed in True, False:
        yield race(
            "mesh properties 112 x 9" + ", signed" * signed,
            partial(ridgeline.mesh_properties, corners, signed=signed),
            {"NumPy": volume_and_area},
            lambda found: (found.volume, found.area),
        )


def matrices(random: np.random.Generator) -> Iterator[Result]:
    def product(dtype: str) -> Result:
        a, x = random.integers(0, 99, (32, 32)).astype(dtype), np.arange(32, dtype=dtype)
        name = f"matvec 32x32 {dtype}"
        return race(name, lambda: ridgeline.matvec(a, x), {"NumPy": lambda: a @ x}, same)

    yield from map(product, ("float64", "int32"))
    a, b = np.cov(random.normal(size=(32, 500))), random.random(32)
    peers: dict[str, Call] = {"NumPy": lambda: np.linalg.solve(a, b)}
    yield race("solve 32x32", lambda: ridgeline.solve(a, b), peers, lambda found: found.x)


def expressions(random: np.random.Generator) -> Iterator[Result]:
    (a, b), length = random.random((2, 1000)), ridgeline.Expression("sqrt(a*a+b*b)")
    peers: dict[str, Call] = {"NumPy": lambda: np.sqrt(a * a + b * b)}
    yield race("sqrt(a*a+b*b) 1000", lambda: length(a=a, b=b), peers, same)

    table = {
        n: random.integers(0, top, 1000, "int32")
        for n, top in zip("abc", (2000, 10, 1000), strict=True)
    }
    query = ridgeline.Query("GET ALL FROM input WHEN a<1000 & b>2 & c%2==0")

    def masked() -> list[Any]:
        keep = (table["a"] < 1000) & (table["b"] > 2) & (table["c"] % 2 == 0)
        return [column[keep] for column in table.values()]

    yield race("filter 1000", lambda: query(table), {"NumPy": masked}, lambda t: [t[n] for n in t])


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    for group in (images, meshes, matrices, expressions) if cpus else ():
        yield from group(np.random.default_rng(0))
