"""Cutting Dask arrays into blocks that the library can take."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.array.overlap import ensure_minimum_chunksize
from numpy.typing import NDArray


def stand_in(shape: Sequence[int], dtype: Any) -> NDArray[Any]:
    """An array without memory, for the library to check and to work out shapes from."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def cuts_of(chunks: tuple[int, ...], least: int, step: int) -> tuple[int, ...]:
    """Chunks like these that start at multiples of `step`, and are one or at least `least` long."""
    length = sum(chunks)
    if length < 2 * least:
        return (length,)
    edges = sorted({0, length, *(edge // step * step for edge in accumulate(chunks[:-1]))})
    steps = [(high - low) // step for low, high in pairwise(edges)]
    sizes = [count * step for count in ensure_minimum_chunksize(least // step, tuple(steps))]
    return (*sizes[:-1], sizes[-1] + length % step)
