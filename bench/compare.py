"""Times two builds of Ridgeline in turns, on the rows of docs/performance.md.

Each build lives in a process of its own, and their results must agree.
"""

import argparse
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

TURNS = 5
TURN_SECONDS = 0.04
FILTER = "GET ALL FROM input WHEN a<1000 & b>2 & c%2==0"

Work = Callable[[], Any]


class Place(NamedTuple):
    """Where a row's arrays are, and what computes."""

    module: str
    device: str

    @property
    def xp(self) -> Any:
        return import_module(self.module)

    def random(self, shape: Any, dtype: str, high: float = 1) -> Any:
        """Repeats after a prime number of elements, so that large arrays are quick to make."""
        period = (np.random.default_rng(0).random(100_003) * high).astype(dtype)
        count = int(np.prod(shape))
        return self.xp.tile(self.xp.asarray(period), count // len(period) + 1)[:count].reshape(
            shape
        )

    def bind(self, name: str, *arguments: Any, **options: Any) -> Work:
        function = getattr(import_module("ridgeline"), name)
        return partial(function, *arguments, device=self.device, **options)


PLACES = {
    "GPU": Place("cupy", "gpu"),
    "host to host": Place("numpy", "gpu"),
    "CPU": Place("numpy", "cpu"),
}


def conv(on: Place, shape: tuple[int, ...], dtype: str, kernel: int | str) -> Work:
    image = on.random(shape, dtype, 255)
    weights = (
        np.random.default_rng(1).random((kernel, kernel)) if isinstance(kernel, int) else kernel
    )
    return on.bind("correlate", image, weights, out=on.xp.empty_like(image))


def ssim(on: Place, shape: tuple[int, ...], dtype: str) -> Work:
    a = on.random(shape, dtype, 255)
    return on.bind("ssim", a, a[::-1].copy(), range=255)


def query(on: Place, text: str, rows: int) -> Work:
    values = on.random(3 * rows, "i4", 2000).reshape(3, rows)
    compiled = import_module("ridgeline").Query(text)
    return partial(compiled, dict(zip("abc", values, strict=True)), device=on.device)


def expression(on: Place, text: str, count: int, dtype: str) -> Work:
    a, b = on.random((2, count), dtype)
    out = {} if text.startswith("sum") else {"out": on.xp.empty_like(a)}
    compiled = import_module("ridgeline").Expression(text)
    return partial(compiled, {"a": a, "b": b}, device=on.device, **out)


def tetrahedra(on: Place, count: int) -> Work:
    return on.bind("tetra_volumes", on.random((count, 9), "f8"), out=on.xp.empty(count))


def matvec(on: Place, order: int, dtype: str, transpose: bool = False) -> Work:
    a = on.random((order, order), dtype, 100)
    return on.bind("matvec", a, a[0].copy(), transpose=transpose)


def solve(on: Place, order: int, dtype: str) -> Work:
    a = on.random((order, order), dtype)
    return on.bind("solve", a + a.T + on.xp.eye(order, dtype=dtype) * order**0.75, a[0].copy())


def rows() -> Iterator[tuple[str, Callable[[], Work]]]:
    sized: list[tuple[str, str, Callable[..., Work], tuple[Any, ...]]] = [
        ("GPU|host to host|CPU", "conv 1300² f64 15x15", conv, ((1300, 1300), "f8", 15)),
        ("GPU|CPU", "conv 8192² f32 15x15", conv, ((8192, 8192), "f4", 15)),
        ("GPU|host to host|CPU", "conv 8192² f32 5x5", conv, ((8192, 8192), "f4", 5)),
        ("GPU|CPU", "conv 4K f32 31x31", conv, ((2160, 3840), "f4", 31)),
        ("GPU|CPU", "conv 4K RGB u8 separable", conv, ((2160, 3840, 3), "u1", "gaussian:15:3")),
        ("GPU|host to host|CPU", "ssim 4K RGB f32", ssim, ((2160, 3840, 3), "f4")),
        ("GPU|CPU", "ssim 4K RGB u8", ssim, ((2160, 3840, 3), "u1")),
        ("GPU", "ssim 8K RGB f32", ssim, ((4320, 7680, 3), "f4")),
        ("GPU|CPU", "filter 268M", query, (FILTER, 1 << 28)),
        ("host to host", "filter 25M", query, (FILTER, 25_000_000)),
        (
            "host to host",
            "filter 25M, all kept",
            query,
            ("GET ALL FROM input WHEN a>=0", 25_000_000),
        ),
        ("CPU", "group 2M", query, ("GET a, sum(b / 3) AS s FROM input GROUP BY a", 2_000_000)),
        ("GPU|host to host|CPU", "hypot 16M f64", expression, ("sqrt(a*a+b*b)", 1 << 24, "f8")),
        ("GPU|CPU", "hypot 16M f32", expression, ("sqrt(a*a+b*b)", 1 << 24, "f4")),
        ("host to host", "hypot 1M f64", expression, ("sqrt(a*a+b*b)", 1 << 20, "f8")),
        ("GPU|CPU", "dot 64M f64", expression, ("sum(a*b)", 1 << 26, "f8")),
        ("GPU|CPU", "tetrahedra 64M", tetrahedra, (64_000_000,)),
        ("host to host", "tetrahedra 4M", tetrahedra, (4_000_000,)),
        ("GPU|CPU", "matvec 20000² i32", matvec, (20000, "i4")),
        ("GPU", "matvec 20000² i32 transposed", matvec, (20000, "i4", True)),
        ("GPU|CPU", "matvec 20000² f32", matvec, (20000, "f4")),
        ("GPU|CPU", "matvec 20000² f64 transposed", matvec, (20000, "f8", True)),
        ("host to host", "matvec 8000² f32", matvec, (8000, "f4")),
        ("GPU|CPU", "solve 8000² f64", solve, (8000, "f8")),
        ("GPU|CPU", "small conv", conv, ((32, 32), "f8", 3)),
        ("GPU|CPU", "small ssim", ssim, ((32, 32), "f8")),
        ("GPU|CPU", "small tetrahedra", tetrahedra, (112,)),
        ("GPU|CPU", "small hypot", expression, ("sqrt(a*a+b*b)", 1000, "f8")),
        ("GPU|CPU", "small filter", query, (FILTER, 1000)),
        ("GPU|CPU", "small matvec", matvec, (32, "f8")),
        ("CPU", "small solve", solve, (32, "f8")),
    ]
    for places, name, make, arguments in sized:
        for place in places.split("|"):
            yield f"{name}, {place}", partial(make, PLACES[place], *arguments)


def checksum(result: Any) -> float:
    if hasattr(result, "keys"):
        return sum(checksum(result[name]) for name in result.keys())  # noqa: SIM118
    result = getattr(result, "x", result)
    return float(result.sum(dtype="f8") if hasattr(result, "sum") else result)


def turn(work: Work, wait: Callable[[], object]) -> float:
    """The median time of a call, in runs that are long enough to hide the wait."""
    samples: list[float] = []
    calls, deadline = 1, time.perf_counter() + TURN_SECONDS
    while len(samples) < 3 or time.perf_counter() < deadline:
        started = time.perf_counter()
        for _ in range(calls):
            work()
        wait()
        samples.append((time.perf_counter() - started) / calls)
        calls = max(1, int(2e-3 / samples[-1]))
    return statistics.median(samples[1:])


def serve(folder: str, pipe: Connection) -> None:
    sys.path.insert(0, folder)
    makers = dict(rows())
    for name in iter(pipe.recv, None):
        work = makers[name]()
        cupy = import_module("cupy") if name.endswith("GPU") else None
        pipe.send(checksum(work()))
        while pipe.recv():
            pipe.send(turn(work, cupy.cuda.Device().synchronize if cupy else lambda: None))
        del work
        if cupy:
            cupy.get_default_memory_pool().free_all_blocks()


def compare(name: str, pipes: list[Connection]) -> bool:
    """Prints the row, and returns whether the builds agree on its result."""
    for pipe in pipes:
        pipe.send(name)
    old_sum, new_sum = (pipe.recv() for pipe in pipes)
    agree = bool(np.isclose(old_sum, new_sum, rtol=1e-9))
    if not agree:
        print(f"compare: {name}: the builds give {old_sum} and {new_sum}", file=sys.stderr)
    times: list[list[float]] = [[], []]
    for _ in range(TURNS):
        for pipe, own in zip(pipes, times, strict=True):
            pipe.send(True)
            own.append(pipe.recv())
    for pipe in pipes:
        pipe.send(False)
    old, new = map(min, times)
    print(f"{name:44} {1e3 * old:9.4f} ms {1e3 * new:9.4f} ms {new / old - 1:+6.1%}", flush=True)
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    parser.add_argument("folders", nargs=2, metavar="BUILD/python", help="the old, then the new")
    parser.add_argument("--only", default="", help="a pattern that a row's name must hold")
    arguments = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    pipes = []
    for folder in arguments.folders:
        ours, theirs = context.Pipe()
        context.Process(target=serve, args=(folder, theirs), daemon=True).start()
        theirs.close()
        pipes.append(ours)
    agree = [compare(name, pipes) for name, _ in rows() if re.search(arguments.only, name)]
    for pipe in pipes:
        pipe.send(None)
    sys.exit(not all(agree))


if __name__ == "__main__":
    main()
