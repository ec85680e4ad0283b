"""Python's floats are doubles, so Numba computes a formula with literals in f64."""

import math
from typing import Any

import numpy as np
from example import run
from numba import cuda, float32

COUNT, STEPS = 1 << 24, 500


@cuda.jit(lineinfo=True)
def in_double(values: Any) -> None:
    i = cuda.grid(1)
    values[i] = math.pow(values[i] * 0.5 + 0.5, 0.4) * math.exp(values[i] - 1.0)


@cuda.jit(lineinfo=True, fastmath=True)
def in_float(values: Any) -> None:
    i = cuda.grid(1)
    x, half = values[i], float32(0.5)
    values[i] = math.pow(x * half + half, float32(0.4)) * math.exp(x - float32(1))


def repeat(kernel: Any) -> float:
    for _ in range(STEPS):
        kernel[COUNT // 256, 256](on_gpu)
    return float(on_gpu[-1])


on_gpu = cuda.to_device(np.full(COUNT, 0.5, "f4"))
run(lambda: repeat(in_double), lambda: repeat(in_float), 0.6636)
