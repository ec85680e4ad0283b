"""`evaluate` over Dask arrays. Each block gets halos that are deep enough for several steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import overlap

from . import _core
from ._dask_blocks import cuts_of, stand_in
from ._expressions import LOOP_OPTIONS, OPTIONS, Loop, run, take_loop
from ._kinds import Outline

# A block's halos add at most about this share of its length, unless one step needs more.
HALO_SHARE = 1 / 4


@dataclass
class Axis:
    """An axis of the results, and how it is cut."""

    chunks: tuple[int, ...]
    halo: int = 0  # Of one step.


@dataclass
class Job:
    text: str
    type: Any
    options: dict[str, Any]
    constants: dict[str, Any]
    loop: Loop
    # For each array, the result's axis that each of its own runs along, or -1.
    along: dict[str, list[int]] = field(default_factory=dict)
    axes: list[Axis] = field(default_factory=list)

    def depth(self, axis: int, steps: int) -> int:
        is_cut = axis >= 0 and len(self.axes[axis].chunks) > 1
        return steps * self.axes[axis].halo if is_cut else 0


def run_block(job: Job, steps: int, *blocks: Any) -> tuple[Any, ...]:
    """Takes each array's block, and then the block's number along each axis. A block at an edge has
    no halo there, so the border applies as to the whole. Only a wrapped one comes from afar."""
    border, fill, _, update, _ = job.loop
    places, owned = [], []
    for index, (axis, numbers) in enumerate(zip(job.axes, blocks[len(job.along) :], strict=True)):
        number = int(numbers[0])
        skipped = job.depth(index, steps) if number or str(border).lower() == "wrap" else 0
        places.append((sum(axis.chunks[:number]) - skipped, max(sum(axis.chunks), 1)))
        owned.append(slice(skipped, skipped + axis.chunks[number]))
    variables = job.constants | dict(zip(job.along, blocks, strict=False))
    loop = border, fill, steps, update, tuple(places)
    results = run(job.text, variables, job.type, None, dict(job.options), loop)
    return tuple(each[tuple(owned)] for each in (results if type(results) is tuple else (results,)))


def run_steps(job: Job, arrays: dict[str, Any], outlines: list[Outline], steps: int) -> list[Any]:
    indices = tuple(range(len(job.axes)))
    spare_indices = count(len(indices))
    boundary = "periodic" if str(job.loop[0]).lower() == "wrap" else "none"
    operands: list[Any] = []
    for name, along in job.along.items():
        cuts = tuple(job.axes[axis].chunks if axis >= 0 else -1 for axis in along)
        depths = {own: job.depth(axis, steps) for own, axis in enumerate(along)}
        array = arrays[name].rechunk(cuts)
        operands.append(overlap(array, depths, boundary) if any(depths.values()) else array)
        operands.append(tuple(axis if axis >= 0 else next(spare_indices) for axis in along))
    for index, axis in enumerate(job.axes):
        operands += da.arange(len(axis.chunks), chunks=1), (index,)
    both = da.blockwise(
        partial(run_block, job, steps),
        indices,
        *operands,
        adjust_chunks={index: axis.chunks for index, axis in enumerate(job.axes)},
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0,) * len(indices)),
    )
    return [
        both.map_blocks(getitem, number, meta=np.empty((0,) * len(indices), dtype))
        for number, (_, dtype, _) in enumerate(outlines)
    ]


def plan_blocks(job: Job, arrays: dict[str, Any], keywords: dict[str, Any]) -> list[Outline]:
    """An axis is cut as the array that has the most blocks along it."""
    variables = job.constants | {name: stand_in(x.shape, x.dtype) for name, x in arrays.items()}
    described: tuple[list[Outline], list[tuple[str, int, int, int]]] = _core.evaluate(
        job.text, variables, keywords, job.type, ..., job.loop, job.options
    )
    outlines, dependences = described
    job.axes = [Axis((length,)) for length in outlines[0][0]]
    job.along = {name: [] for name in arrays}
    for name, own, axis, halo in dependences:
        if name in arrays:
            job.along[name].append(axis)
            if axis >= 0 and len(arrays[name].chunks[own]) > len(job.axes[axis].chunks):
                job.axes[axis] = Axis(cuts_of(arrays[name].chunks[own], max(halo, 1), 1), halo)
    return outlines


def evaluate(text: str, variables: Mapping[str, Any] | None = None, /, **keywords: Any) -> Any:
    """Dask arrays with the values that `ridgeline.evaluate` gives for the whole arrays.

    Several results must have one shape. An axis that is reduced comes whole to each task, so reduce
    along the others here, and over the rest with Dask.

    >>> u = da.from_array(np.array([1, 0, 0, 0, 0]), chunks=2)
    >>> ridgeline.dask.evaluate("u[-1] + u", u=u, update="u", steps=4).compute()
    array([1, 4, 6, 4, 1])
    """
    type, options = keywords.pop("type", None), OPTIONS.intersection(keywords)
    loop = take_loop(text, variables, keywords, [keywords.pop(name, None) for name in LOOP_OPTIONS])
    job = Job(text, type, {name: keywords.pop(name) for name in options}, {}, loop)
    arrays, update = {}, loop[3]
    for name, value in {**(variables or {}), **keywords}.items():
        is_used = name in update or _core.mentions(text, name, None)
        if is_used and (isinstance(value, da.Array) or np.ndim(value) or name in update):
            arrays[name] = da.asarray(value)
        elif is_used or name in keywords:
            job.constants[name] = value
    outlines = plan_blocks(job, arrays, keywords)
    steps = loop[2] or 1
    room = [min(axis.chunks) // axis.halo for axis in job.axes if axis.halo and axis.chunks[1:]]
    at_once = max(int(min(room) * HALO_SHARE / 2), 1) if room else steps
    for done in range(0, steps, at_once):
        results = run_steps(job, arrays, outlines, min(at_once, steps - done))
        arrays |= zip(update, results, strict=False)
    return tuple(results) if results[1:] else results[0]
