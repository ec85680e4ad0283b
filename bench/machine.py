"""The devices under test, and their roofs. A roof is the higher of Ridgeline's and a peer's."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import _ridgeline_native
import ridgeline
from bench.timing import SETTLE_SECONDS, events, wall

# The build of the command that goes with the package.
COMMAND = Path(_ridgeline_native.COMMAND).resolve()


@dataclass(frozen=True)
class Processor:
    """A device, or some of the CPU's cores."""

    name: str
    threads: int
    read_rate: float
    copy_rate: float
    flop_rates: dict[str, float]

    @property
    def options(self) -> ridgeline.Options:
        """The keywords that put a call here."""
        return {"device": "cpu", "threads": self.threads} if self.threads else {"device": "gpu"}

    def __str__(self) -> str:
        rates = ", ".join(f"{r / 1e9:,.0f} GFLOP/s {name}" for name, r in self.flop_rates.items())
        memory = f"read {self.read_rate / 1e9:,.0f} GB/s, copy {self.copy_rate / 1e9:,.0f} GB/s"
        return f"{self.name}: {memory}, {rates}"


@cache
def installed(module: str) -> Any:
    """The module, or None after a note."""
    try:
        return import_module(module)
    except ImportError:
        print(f"{module} is not installed, so it has no figures", flush=True)
        return None


def is_installed(module: str) -> bool:
    return installed(module) is not None


@contextmanager
def cores(threads: int) -> Iterator[None]:
    """Puts the peers on this many threads."""
    cv2.setNumThreads(threads)
    with threadpool_limits(threads):
        yield


def _gemm_rate(dtype: str, order: int) -> float:
    matrix = np.random.default_rng(0).random((order, order)).astype(dtype)
    other, product = matrix.copy(), np.empty_like(matrix)
    return 2 * order**3 / wall(lambda: np.matmul(matrix, other, out=product))


def _memory_rates(threads: int) -> tuple[float, float]:
    """Read and copy. A roof that a busy moment has lowered would flatter every share of it."""
    time.sleep(SETTLE_SECONDS)
    tries = [ridgeline.measure_roofs("cpu", threads=threads) for _ in range(3)]
    return max(t.read_bytes_per_second for t in tries), max(t.copy_bytes_per_second for t in tries)


def measure_cpus() -> list[Processor]:
    """All the cores, and one. The FMA roof is OpenBLAS's matrix product."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processors = []
    for threads in sorted({len(os.sched_getaffinity(0)), 1}, reverse=True):
        with cores(threads):
            order = 4096 if threads > 2 else 2048
            rates = {dtype: _gemm_rate(dtype, order) for dtype in ("float32", "float64")}
            name = f"{model[1] if model else 'CPU'}, {threads} thread(s)"
            processors.append(Processor(name, threads, *_memory_rates(threads), rates))
    return processors


def measure_gpu() -> Processor:
    roofs = ridgeline.measure_roofs("gpu")
    import cupy

    source = cupy.random.random(1 << 27)
    target = cupy.empty_like(source)
    copy_rate = max(
        roofs.copy_bytes_per_second, 2 * source.nbytes / events(lambda: cupy.copyto(target, source))
    )
    read_rate = max(roofs.read_bytes_per_second, source.nbytes / events(source.sum))
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    rates = {"float32": roofs.f32_flops_per_second, "float64": roofs.f64_flops_per_second}
    return Processor(name, 0, read_rate, copy_rate, rates)
