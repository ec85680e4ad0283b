"""The loops of loops.py for torch.compile, which fuses the padding into the stencil."""

from typing import Any

import torch


def heat(u: Any) -> Any:
    padded = torch.nn.functional.pad(u[None], (1, 1) * u.ndim, "replicate")[0]
    inside = (slice(1, -1),) * u.ndim
    around = sum(
        padded[(*inside[:axis], shifted, *inside[axis + 1 :])]
        for axis in range(u.ndim)
        for shifted in (slice(None, -2), slice(2, None))
    )
    return u + (0.2 if u.ndim == 2 else 0.1) * (around - 2 * u.ndim * u)


def life(c: Any) -> Any:
    n = sum(torch.roll(c, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
    return ((n == 3) | ((n == 2) & (c == 1))).to(torch.uint8)


def scaled(x: Any, m: Any) -> Any:
    return (x - m) / (m + 1)


def distances(x: Any, m: Any) -> Any:
    return ((x - m) ** 2).sum(1).sqrt()


def squares(x: Any) -> Any:
    return (x * x).sum(0)


def nearest(p: Any, q: Any) -> Any:
    return ((p - q) ** 2).sum(2).argmin(1)
