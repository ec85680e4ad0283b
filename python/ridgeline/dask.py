"""The operations over Dask collections, for data that is larger than one machine.

Every function is lazy, and takes the options of its namesake in `ridgeline`, but not `out`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

import ridgeline

from . import _core
from ._dask_blocks import channel_axis_of, stand_in, with_halos
from ._dask_expressions import evaluate
from ._dask_filters import convolve, correlate, gaussian, window
from ._meshes import properties_from
from ._queries import Part, query_arrow
from ._types import Point

__all__ = [
    "convolve",
    "correlate",
    "evaluate",
    "gaussian",
    "mesh_properties",
    "query",
    "ssim",
    "ssim_map",
    "tetra_sums",
    "tetra_volumes",
    "window",
]

Text = str | Sequence[str]


def _block_ssim(a: NDArray[Any], b: NDArray[Any], **options: Any) -> Any:
    return ridgeline.ssim(a, b, map=True, **options).map


def _check_depth(extremes: NDArray[Any], c1: float | None, c2: float | None) -> NDArray[Any]:
    """Gives 0, or raises what `ridgeline.ssim` does for images with these extreme samples."""
    ridgeline.ssim(extremes, extremes, window=[1], c1=c1, c2=c2)
    return np.zeros((), np.float32)


def ssim_map(a: Any, b: Any, **options: Any) -> Any:
    """A Dask array of each window's value, as from `ridgeline.ssim` with `map=True`."""
    if options.get("volume") or options.get("multiscale") or options.get("scales"):
        raise ValueError("Dask's SSIM is of images at one scale; use ridgeline.ssim")
    a, b = da.asarray(a), da.asarray(b)
    if (a.shape, a.dtype) != (b.shape, b.dtype):
        raise ValueError(f"a is {a.dtype} {a.shape}, but b is {b.dtype} {b.shape}")

    def outline_for(shape: Sequence[int], **changes: Any) -> Any:
        image = stand_in(shape, a.dtype)
        return ridgeline.ssim(image, image, map=..., **{**options, **changes})

    outline_for(a.shape)
    axis = channel_axis_of(a, options)
    a, b = da.moveaxis(a, axis, -1), da.moveaxis(b, axis, -1)
    outline, first, span = outline_for(a.shape), int(a.ndim == 4), 1 << 20
    # The window and the stride may be a preset's, so they are read off the maps of a large image.
    large = (*a.shape[:first], span, span, *a.shape[first + 2 :])[: a.ndim]
    inside = outline_for(large, border="valid", stride=1)[0]
    window = {
        axis: span - length + 1 for axis, length in enumerate(inside[first : first + 2], first)
    }
    step = round(span / outline_for(large, border="zero")[0][first])
    wraps = options.get("border") == "wrap"
    # Whether a wide integer type needs a range depends on the whole images, not on a dark block.
    is_wide = a.dtype in (np.uint16, np.int16, np.int32)
    checks_depth = is_wide and options.get("range") is options.get("like") is None
    if checks_depth:
        options["range"] = 256**a.itemsize - 1
    values = with_halos(partial(_block_ssim, **options), [a, b], window, step, wraps, outline)
    if checks_depth:
        colours = np.s_[..., : None if options.get("background") is None else -1]
        extremes = da.stack([end(each[colours]) for each in (a, b) for end in (da.min, da.max)])
        constants = options.get("c1"), options.get("c2")
        checked = dask.delayed(_check_depth)(extremes, *constants)
        values = values + da.from_delayed(checked, (), np.float32)
    return da.moveaxis(values, -1, axis)


def ssim(a: Any, b: Any, **options: Any) -> Any:
    """The score, as a Dask array without axes.

    >>> image = da.random.random((40, 40), chunks=20)
    >>> float(ridgeline.dask.ssim(image, image, range=1))
    1.0
    """
    return ssim_map(a, b, **options).mean(dtype=np.float64)


def _pieces(mesh: Any) -> Any:
    mesh = da.asarray(mesh)
    return mesh.rechunk(dict.fromkeys(range(1, mesh.ndim), -1))


def tetra_volumes(mesh: Any, **options: Any) -> Any:
    """A Dask array of volumes, for corners of the shape (n, 3, 3) or (n, 9)."""
    mesh, volumes = _pieces(mesh), partial(ridgeline.tetra_volumes, **options)
    meta = ridgeline.tetra_volumes(np.empty((0, *mesh.shape[1:]), mesh.dtype), **options)
    return mesh.map_blocks(volumes, drop_axis=list(range(1, mesh.ndim)), meta=meta)


def _add_sums(parts: list[ridgeline.TetraSums]) -> ridgeline.TetraSums:
    signed, absolute = (p.signed_sum for p in parts), (p.absolute_sum for p in parts)
    return ridgeline.TetraSums(math.fsum(signed), math.fsum(absolute))


def tetra_sums(mesh: Any, **options: Any) -> Any:
    """A delayed `TetraSums`, for corners of the shape (n, 3, 3) or (n, 9)."""
    sums = dask.delayed(partial(ridgeline.tetra_sums, **options))
    return dask.delayed(_add_sums)([sums(piece) for piece in _pieces(mesh).to_delayed().flat])


def _first_corner(corners: NDArray[Any]) -> NDArray[Any]:
    return corners.flat[:3] if corners.size else np.zeros(3)


def _add_piece(corners: NDArray[Any], reference: Point, options: dict[str, Any]) -> bytes:
    return _core.mesh_add(corners, None, reference, options)


def _finish(sums: list[bytes], *options: Any) -> ridgeline.MeshProperties:
    return properties_from(_core.mesh_finish(sums, *options, None))


def mesh_properties(
    mesh: Any,
    *,
    density: float | None = None,
    scale: float | None = None,
    origin: Point | None = None,
    signed: bool = False,
    **options: Any,
) -> Any:
    """A delayed `MeshProperties`, for corners of the shape (n, 3, 3) or (n, 9).

    Finding the bodies needs the whole mesh on one worker. With `signed` no worker sees more than a
    piece, unless there is `weld` or `reorient`, and the mesh is still checked as a whole.
    """
    mesh = _pieces(mesh)
    if not signed or {"weld", "reorient"} & options.keys():
        options.update(density=density, scale=scale, origin=origin, signed=signed)
        return dask.delayed(partial(ridgeline.mesh_properties, **options))(mesh)
    reference = dask.delayed(_first_corner)(mesh[:1])
    sums = [dask.delayed(_add_piece)(piece, reference, options) for piece in mesh.to_delayed().flat]
    return dask.delayed(_finish)(sums, origin, scale, density)


def _to_arrow(partition: Any, types: dict[str, Any]) -> Any:
    """`types` are for the columns that have no values to take a type from."""
    import pyarrow

    table = pyarrow.Table.from_pandas(partition, preserve_index=False)
    fields = (
        field.with_type(types.get(field.name, field.type)) if field.type == "null" else field
        for field in table.schema
    )
    return table.cast(pyarrow.schema(fields)) if types else table


def _object_types(frame: Any) -> dict[str, Any]:
    """Only its values tell what an object column holds, so this computes the first partition, and
    more while a column has had none."""
    import pyarrow

    unknown = [name for name, dtype in frame.dtypes.items() if dtype == np.dtype(object)]
    types = dict.fromkeys(map(str, unknown), pyarrow.string())
    for index in range(frame.npartitions):
        if not unknown:
            break
        schema = _to_arrow(frame[unknown].partitions[index].compute(), {}).schema
        types |= {field.name: field.type for field in schema if field.type != "null"}
        unknown = [name for name in unknown if schema.field(str(name)).type == "null"]
    return types


def _query_partition(
    partition: Any, *, run: Callable[[Any], ridgeline.Table], types: dict[str, Any]
) -> Any:
    import pandas
    import pyarrow

    return pyarrow.table(run(_to_arrow(partition, types))).to_pandas(types_mapper=pandas.ArrowDtype)


def _by_partition(frame: Any, run: Callable[[Any], ridgeline.Table]) -> Any:
    each = partial(_query_partition, run=run, types=_object_types(frame))
    meta = each(frame._meta_nonempty.iloc[:0])
    return frame.map_partitions(each, meta=meta, clear_divisions=True)


def _needs_all_rows(stages: Sequence[str]) -> bool:
    """The library takes no stage after one that does."""
    try:
        ridgeline.Query([*stages, "GET ALL FROM input"])
    except ValueError:
        return True
    return False


def query(
    text: Text,
    frame: Any,
    parameters: Mapping[str, float | str] | None = None,
    *,
    combine: Text | None = None,
    valid: str | None = None,
    **options: Any,
) -> Any:
    """Runs a query on each partition of a Dask DataFrame, and gives another. Its index is ignored.

    A query that reduces, groups, sorts or limits gives one partition, with the result for the whole
    frame. Only a median or a quantile cannot be merged from several partitions.

    combine: a second query, over all the partitions' results together. `text` then runs on each
        partition as it stands.

    Columns of Python objects have their first values computed at once, to learn their types.
    """
    each = ridgeline.Query(text)
    if combine is None and frame.npartitions > 1 and _needs_all_rows(each.stages):
        part = partial(query_arrow, each.stages, parameters=parameters, options=options)
        parts = _by_partition(frame, partial(part, valid=valid, part=Part.EACH_PARTITION))
        merge = partial(part, valid=None, part=Part.COMBINATION)
        return _by_partition(parts.repartition(npartitions=1), merge)
    results = _by_partition(frame, partial(each, parameters=parameters, valid=valid, **options))
    if combine is None:
        return results
    together = partial(ridgeline.Query(combine), parameters=parameters, **options)
    return _by_partition(results.repartition(npartitions=1), together)
