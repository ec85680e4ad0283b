"""The devices under test, and their roofs. A roof is the higher of Ridgeline's and a peer's."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from bench.library import Context, Device
from bench.timing import events, wall


@dataclass(frozen=True)
class Processor:
    """A device, or some of the CPU's cores."""

    name: str
    threads: int
    read_rate: float
    copy_rate: float
    flop_rates: dict[str, float]

    def __str__(self) -> str:
        rates = ", ".join(f"{r / 1e9:,.0f} GFLOP/s {name}" for name, r in self.flop_rates.items())
        memory = f"read {self.read_rate / 1e9:,.0f} GB/s, copy {self.copy_rate / 1e9:,.0f} GB/s"
        return f"{self.name}: {memory}, {rates}"


def is_installed(module: str) -> bool:
    if not find_spec(module):
        print(f"{module} is not installed, so it has no figures")
    return find_spec(module) is not None


@contextmanager
def cores(context: Context, threads: int) -> Iterator[None]:
    """Puts Ridgeline and the peers on the same number of threads."""
    context.use(Device.CPU, threads)
    cv2.setNumThreads(threads)
    with threadpool_limits(threads):
        yield


def _gemm_rate(dtype: str, order: int) -> float:
    matrix = np.random.default_rng(0).random((order, order)).astype(dtype)
    other, product = matrix.copy(), np.empty_like(matrix)
    return 2 * order**3 / wall(lambda: np.matmul(matrix, other, out=product))


def measure_cpus(context: Context) -> list[Processor]:
    """All the cores, and one. The FMA roof is OpenBLAS's matrix product."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processors = []
    for threads in sorted({len(os.sched_getaffinity(0)), 1}, reverse=True):
        with cores(context, threads):
            order = 4096 if threads > 2 else 2048
            rates = {dtype: _gemm_rate(dtype, order) for dtype in ("float32", "float64")}
            name = f"{model[1] if model else 'CPU'}, {threads} thread(s)"
            roofs = context.roofs(Device.CPU)
            processors.append(Processor(name, threads, roofs.read, roofs.copy, rates))
    return processors


def measure_gpu(context: Context) -> Processor:
    roofs = context.roofs(Device.GPU)
    import cupy

    source = cupy.random.random(1 << 27)
    target = cupy.empty_like(source)
    copy_rate = max(roofs.copy, 2 * source.nbytes / events(lambda: cupy.copyto(target, source)))
    read_rate = max(roofs.read, source.nbytes / events(source.sum))
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return Processor(name, 0, read_rate, copy_rate, {"float32": roofs.f32, "float64": roofs.f64})
