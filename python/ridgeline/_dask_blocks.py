"""Cutting Dask arrays into blocks that the library can take."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from numpy.typing import NDArray

from ._kinds import Outline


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


def _filter_block(
    *blocks: NDArray[Any],
    function: Callable[..., NDArray[Any]],
    owned: dict[int, list[slice]],
    block_id: tuple[int, ...],
) -> NDArray[Any]:
    part = (owned[axis][i] if axis in owned else slice(None) for axis, i in enumerate(block_id))
    return function(*blocks)[tuple(part)]


def with_halos(
    function: Callable[..., NDArray[Any]],
    images: list[Any],
    window: Mapping[int, int],
    step: int,
    wraps: bool,
    outline: Outline,
) -> Any:
    """Runs `function` on each block with enough of its neighbours, and keeps the block's own part.

    `window` has its length along each axis that it slides along. A block at the image's edge has
    no halo there, so the library's border applies as it would to the whole. Only a wrapped border
    has to come from the far side.
    """
    image, (shape, dtype, _) = images[0], outline
    cuts, chunks, depths, owned = list(image.chunks), list(image.chunks), {}, {}
    for axis, size in window.items():
        depth = -(-size // step) * step
        cuts[axis] = cuts_of(image.chunks[axis], depth, step)
        depths[axis] = depth if cuts[axis][1:] else 0
        length = shape[axis]
        starts = [min(edge // step, length) for edge in accumulate(cuts[axis][:-1], initial=0)]
        chunks[axis] = tuple(high - low for low, high in pairwise([*starts, length]))
        skips = [depths[axis] // step * (wraps or i > 0) for i in range(len(starts))]
        owned[axis] = [slice(skip, skip + n) for skip, n in zip(skips, chunks[axis], strict=True)]
    if image.ndim - 1 not in window and shape[-1] != image.shape[-1]:
        # Every channel needs the opacity.
        cuts[-1], chunks[-1] = image.shape[-1:], shape[-1:]
    boundary = "periodic" if wraps else "none"
    blocks = [overlap(each.rechunk(tuple(cuts)), depths, boundary) for each in images]
    meta = np.empty((0,) * image.ndim, dtype)
    return da.map_blocks(
        _filter_block, *blocks, function=function, owned=owned, chunks=tuple(chunks), meta=meta
    )


def channel_axis_of(image: Any, options: dict[str, Any]) -> int:
    """Where the channels are, for options that the library has accepted. Blocks have theirs last,
    so `options` is changed to say that: a block's own shape could be read otherwise."""
    if image.ndim < 3:
        return -1
    axis, options["channel_axis"] = options.get("channel_axis"), -1
    is_nchw = image.shape[-1] > 4
    return int(axis) if axis is not None else 1 if is_nchw else -1
