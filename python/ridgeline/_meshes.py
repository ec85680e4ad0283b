"""Tetrahedra, and the properties of a triangle mesh."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._types import Array, Options, Point, Type


def tetra_volumes(
    mesh: Array,
    indices: Array | None = None,
    *,
    each_as: Literal["signed", "absolute", "determinant"] | None = None,
    origin: Point | None = None,
    scale: float | None = None,
    type: Type = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """The volume of the tetrahedron that each triangle forms with the origin.

    mesh: f32 or f64 corners of the shape (n, 3, 3) or (n, 9); or a dict of the vectors ax, ay, az,
        bx, ..., cz; or, with `indices`, vertices of the shape (v, 3).
    indices: (n, 3), or (n, 4) for tetrahedra with four corners of their own.
    each_as: default: "signed". "determinant" is six times that.
    origin: the fourth corner, before scaling. Default: (0, 0, 0).
    scale: multiplies lengths.
    type: "f32" or "f64". Default: f64.

    >>> ridgeline.tetra_volumes([[[1.0, 0, 0], [0, 2, 0], [0, 0, 3]]])
    array([1.])
    """
    return _core.tetra_volumes(mesh, indices, origin, scale, each_as, type, out, options)


@dataclass(slots=True)
class TetraSums:
    """The sums of the signed volumes, and of their magnitudes."""

    signed_sum: float
    absolute_sum: float


def tetra_sums(
    mesh: Array,
    indices: Array | None = None,
    *,
    origin: Point | None = None,
    scale: float | None = None,
    **options: Unpack[Options],
) -> TetraSums:
    """Sums `tetra_volumes` without writing them, and without checking that the mesh is closed.

    >>> ridgeline.tetra_sums(np.vstack([np.zeros(3), np.diag([1, 2, 3])]), [[0, 2, 1, 3]])
    TetraSums(signed_sum=-1.0, absolute_sum=1.0)
    """
    return TetraSums(*_core.tetra_sums(mesh, indices, origin, scale, options))


class Body(TypedDict):
    """A closed shell that is no cavity, less the cavities directly within it.

    inside_out: its outer shell is wound inward.
    overlaps: the index of a body that it overlaps or coincides with.
    """

    first_triangle: int
    triangles: int
    cavities: int
    inside_out: bool
    overlaps: int | None
    volume: float
    area: float
    bounds: list[list[float]]
    centroid: list[float] | None


@dataclass(slots=True, eq=False)
class MeshProperties:
    """What `ridge volume --json` gives, with None where that has null.

    closed: no edge belongs to one triangle only; `boundary_edges` counts those that do.
    oriented: every other edge runs equally often each way; `miswound_edges` counts the rest.
    bounds: the lowest coordinates, and the highest.
    volume, mass, centroid, inertia: of the solid, or None if the mesh is open or miswound or its
        bodies overlap. The inertia is about the centroid.
    signed_sum: as from `tetra_sums`.
    welded_vertices: moved by `weld`, or to close cracks no wider than rounding.
    bodies: a dict for each; empty unless the mesh is closed and oriented, and None with `signed`.

    With `signed`, `ridgeline.dask` counts no edges: without a volume the first four are None.
    """

    triangles: int
    closed: bool | None
    oriented: bool | None
    boundary_edges: int | None
    miswound_edges: int | None
    area: float
    bounds: NDArray[np.float64] | None
    volume: float | None
    mass: float | None
    centroid: NDArray[np.float64] | None
    inertia: NDArray[np.float64] | None
    signed_sum: float
    welded_vertices: int
    bodies: list[Body] | None


def properties_from(fields: tuple[Any, ...]) -> MeshProperties:
    triangles, boundary, miswound, *measures = fields
    if boundary < 0:
        return MeshProperties(triangles, None, None, None, None, *measures)
    return MeshProperties(triangles, not boundary, not miswound, boundary, miswound, *measures)


def mesh_properties(
    mesh: Array,
    indices: Array | None = None,
    *,
    density: float | None = None,
    scale: float | None = None,
    origin: Point | None = None,
    weld: float | None = None,
    reorient: bool = False,
    signed: bool = False,
    **options: Unpack[Options],
) -> MeshProperties:
    """Measures the solid within a triangle mesh, given as for `tetra_volumes`.

    A shell within another is a cavity, whichever way it is wound.

    density: for the mass and inertia. Default: 1.
    weld: first join vertices this near, before scaling.
    reorient: first repair triangles that are wound against their neighbours.
    signed: sum the triangles as they are wound, in one pass. A body that is inside out is then
        negative, and a part that two bodies share counts twice.

    >>> vertices = np.vstack([np.zeros(3), np.diag([1, 2, 3])])
    >>> faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    >>> found = ridgeline.mesh_properties(vertices, faces)
    >>> found.volume, found.area, found.centroid
    (1.0, 9.0, array([0.25, 0.5 , 0.75]))
    >>> found = ridgeline.mesh_properties(vertices, faces[:3])
    >>> found.volume, found.closed, found.boundary_edges
    (None, False, 3)
    """
    return properties_from(
        _core.mesh_properties(
            mesh, indices, origin, scale, density, (weld, reorient), signed, options
        )
    )
