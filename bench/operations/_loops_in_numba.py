"""The loops of loops.py as Numba runs them fastest: parallel, in f32, with the edges peeled off and
leave to reorder sums. Each writes its last argument."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import prange

Loop = Callable[..., None]
parallel: Callable[[Loop], Loop] = numba.njit(parallel=True, fastmath=True, error_model="numpy")
f32 = np.float32


@parallel
def heat(u: Any, out: Any) -> None:
    rows, n = u.shape
    for i in prange(rows):
        row, up, down, new = u[i], u[max(i - 1, 0)], u[min(i + 1, rows - 1)], out[i]
        for j in range(n - 2):
            around = up[j + 1] + down[j + 1] + row[j] + row[j + 2]
            new[j + 1] = row[j + 1] + f32(0.2) * (around - f32(4) * row[j + 1])
        for j, inner in (0, 1), (n - 1, n - 2):
            new[j] = row[j] + f32(0.2) * (up[j] + down[j] + row[inner] - f32(3) * row[j])


@parallel
def heat_3d(u: Any, out: Any) -> None:
    planes, rows, n = u.shape
    for k in prange(planes):
        for i in range(rows):
            row, new = u[k, i], out[k, i]
            a, b = u[max(k - 1, 0), i], u[min(k + 1, planes - 1), i]
            c, d = u[k, max(i - 1, 0)], u[k, min(i + 1, rows - 1)]
            for j in range(n - 2):
                around = a[j + 1] + b[j + 1] + c[j + 1] + d[j + 1] + row[j] + row[j + 2]
                new[j + 1] = row[j + 1] + f32(0.1) * (around - f32(6) * row[j + 1])
            for j, inner in (0, 1), (n - 1, n - 2):
                around = a[j] + b[j] + c[j] + d[j] + row[inner]
                new[j] = row[j] + f32(0.1) * (around - f32(5) * row[j])


@parallel
def life(c: Any, out: Any) -> None:
    rows, n = c.shape
    for i in prange(rows):
        row, up, down, new = c[i], c[(i + rows - 1) % rows], c[(i + 1) % rows], out[i]
        for j in range(n - 2):
            sides = up[j] + row[j] + down[j] + up[j + 2] + row[j + 2] + down[j + 2]
            count = np.uint8(sides + up[j + 1] + down[j + 1])
            new[j + 1] = (count == 3) | ((count == 2) & (row[j + 1] == 1))
        for j, k in (0, 1), (n - 1, 0):
            sides = up[j - 1] + row[j - 1] + down[j - 1] + up[k] + row[k] + down[k]
            count = np.uint8(sides + up[j] + down[j])
            new[j] = (count == 3) | ((count == 2) & (row[j] == 1))


@parallel
def scaled(x: Any, m: Any, out: Any) -> None:
    for i in prange(len(x)):
        for j in range(len(m)):
            out[i, j] = (x[i, j] - m[j]) / (m[j] + f32(1))


@parallel
def distances(x: Any, m: Any, out: Any) -> None:
    for i in prange(len(x)):
        total = f32(0)
        for j in range(len(m)):
            total += (x[i, j] - m[j]) * (x[i, j] - m[j])
        out[i] = np.sqrt(total)


@parallel
def squares(x: Any, out: Any) -> None:
    blocks = 1024
    partials = np.zeros((blocks, len(out)), f32)
    for block in prange(blocks):
        own = partials[block]
        for i in range(len(x) * block // blocks, len(x) * (block + 1) // blocks):
            for j in range(len(out)):
                own[j] += x[i, j] * x[i, j]
    out[:] = partials.astype(np.float64).sum(0)


@parallel
def nearest(p: Any, q: Any, out: Any) -> None:
    for i in prange(len(p)):
        least, found = f32(3e38), 0
        x, y, z = p[i, 0, 0], p[i, 0, 1], p[i, 0, 2]
        for j in range(q.shape[1]):
            distance = (x - q[0, j, 0]) ** 2 + (y - q[0, j, 1]) ** 2 + (z - q[0, j, 2]) ** 2
            if distance < least:
                least, found = distance, j
        out[i] = found


@parallel
def nearest_in_any_space(p: Any, q: Any, out: Any) -> None:
    for i in prange(len(p)):
        least, found = f32(3e38), 0
        for j in range(q.shape[1]):
            distance = f32(0)
            for k in range(q.shape[2]):
                distance += (p[i, 0, k] - q[0, j, k]) * (p[i, 0, k] - q[0, j, k])
            if distance < least:
                least, found = distance, j
        out[i] = found
