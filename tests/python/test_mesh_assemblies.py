"""Random bodies that share edges and faces, wound either way, against the count of their cells."""

import itertools
from functools import cache

import numpy as np
import pytest
from test_meshes import CUBE, QUADS, box, grid_box, inward, split, tilted, voxels

import ridgeline

EMPTY = -1


@cache
def lattice(cell, side):
    """Each cell's outward faces, and the cell behind each face. The last one is the outside."""
    shapes = CUBE[QUADS][None]
    if cell == "tetrahedron":
        paths = np.cumsum(np.eye(4)[[(0, *p) for p in itertools.permutations((1, 2, 3))], 1:], 1)
        shapes = paths[:, [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]]
        shapes = np.array([s if np.linalg.det(s).sum() > 0 else inward(s) for s in shapes])
    faces = np.concatenate([shapes + at for at in np.ndindex(side, side, side)])
    behind, seen = np.full(faces.shape[:2], len(faces)), {}
    for at in np.ndindex(behind.shape):
        other = seen.setdefault(tuple(faces[at].sum(0)), at)
        if other != at:
            behind[at], behind[other] = other[0], at[0]
    return faces, behind


def regions(labels, behind):
    """Names each cell for the last one that faces join it to, through cells of its label."""
    names = np.arange(len(labels))
    joined = labels[behind] == labels[:-1, None]
    while (wider := np.where(joined, names[behind], 0).max(1) > names[:-1]).any():
        names[:-1][wider] = np.where(joined, names[behind], 0).max(1)[wider]
    return names


def assembly(cell, random):
    """Bodies of one cell or of many, their volume, and the bodies around each enclosed void."""
    faces, behind = lattice(cell, int(random.integers(2, 6 if cell == "cube" else 4)))
    labels = random.integers(0, random.choice([2, 4, 1 << 30, 1 << 30]), len(faces) + 1)
    labels[random.random(len(labels)) > random.uniform(0.1, 1)] = EMPTY
    labels[random.integers(len(faces))], labels[-1] = 0, EMPTY
    names = regions(labels, behind)
    solids = list(np.unique(names[labels != EMPTY]))
    bodies = [faces[(names[:-1, None] == name) & (names[behind] != name)] for name in solids]
    if cell == "cube":
        bodies = [split(quads, random) for quads in bodies]
    voids = [
        [solids.index(wall) for wall in set(names[behind[names[:-1] == name]].flat) - {name}]
        for name in np.unique(names[labels == EMPTY])[:-1]
    ]
    return bodies, (labels != EMPTY).sum() / (1 if cell == "cube" else 6), voids


def wound(bodies, random):
    """The triangles, body after body, and which bodies are inside out."""
    turned = random.random(len(bodies)) < random.choice([0, 0.1, 0.5, 0.5, 1])
    corners = np.concatenate([inward(b) if t else b for b, t in zip(bodies, turned, strict=True)])
    return tilted(corners, random) if random.random() < 0.5 else corners * 1.0, turned


def flipped(corners, random):
    chosen = random.random(len(corners)) < random.choice([0.01, 0.1, 0.5])
    return np.where(chosen[:, None, None], inward(corners), corners)


def measure(corners, **options):
    return ridgeline.mesh_properties(corners, device="cpu", **options).volume


def check_touching(bodies, volume, voids, random):
    """Only a void among several bodies may leave a doubt, and only once they are shuffled."""
    right = pytest.approx(volume, rel=1e-4)
    corners, turned = wound(bodies, random)
    faulty, order = flipped(corners, random), random.permutation(len(corners))
    assert measure(corners) == right
    assert measure(faulty, reorient=True) == right
    mixed = any(len(set(turned[walls])) > 1 for walls in voids)
    assert measure(corners[order]) in (right, None if mixed else right)
    assert measure(corners[order], reorient=True) in (right, None if mixed else right)
    several = any(len(walls) > 1 for walls in voids)
    assert measure(faulty[order], reorient=True) in (right, None if several else right)


def random_box(random):
    low = random.integers(0, 4, 3)
    return low, low + random.integers(1, 4, 3)


def overlap(a, b):
    return (a[0] < b[1]).all() and (b[0] < a[1]).all()


@pytest.mark.parametrize("cell", ["cube", "tetrahedron"])
def test_bodies_that_touch(cell, random):
    for _ in range(150):
        check_touching(*assembly(cell, random), random)


def test_boxes_that_share_some_of_their_edges(random):
    for _ in range(60):
        boxes = []
        for new in (random_box(random) for _ in range(25)):
            boxes += [] if any(overlap(new, old) for old in boxes) else [new]
        bodies = [(box, grid_box)[random.integers(2)](*each, random) for each in boxes]
        check_touching(bodies, sum(np.prod(high - low) for low, high in boxes), [], random)


def test_boxes_that_cross_along_shared_edges(random):
    for _ in range(400):
        boxes = [random_box(random) for _ in range(random.integers(2, 5))]
        pairs = list(itertools.permutations(boxes, 2))
        nested = any((a[0] <= b[0]).all() and (b[1] <= a[1]).all() for a, b in pairs)
        if nested or not any(overlap(a, b) for a, b in pairs):
            continue
        corners, _ = wound([grid_box(*each, random) for each in boxes], random)
        assert measure(flipped(corners, random), reorient=True) is None
        corners = random.permutation(corners)
        assert measure(corners) is measure(corners, reorient=True) is None
        corners[0] = corners[0, ::-1].copy()
        assert measure(corners, reorient=True) is None


def test_a_void_among_bodies_of_both_windings(random):
    """Six cubes around a seventh place have the triangles of a rod through a cross."""
    steps = np.concatenate([np.eye(3), -np.eye(3)])
    cubes = [inward(box(at, at + 1)) if at[0] else box(at, at + 1) for at in steps]
    assert measure(np.concatenate(cubes)) == 6
    assert measure(random.permutation(np.concatenate(cubes))) is None
    # No one body has a wall within it, as those beside a longer void would.
    places = [at for at in np.ndindex(3, 3, 4) if at not in ((1, 1, 1), (1, 1, 2))]
    cubes = [box(at, np.add(at, 1)) for at in places]
    cubes = [cube if at[0] else inward(cube) for at, cube in zip(places, cubes, strict=True)]
    assert measure(random.permutation(np.concatenate(cubes))) == 34


def test_sheets_that_close_off_a_void(random):
    """Within one body that is a pocket, but between two it is what is left of an overlap."""
    left, right = grid_box([0, 0, 0], [2, 1, 1]), grid_box([2, 0, 0], [4, 1, 1])
    for _ in range(10):
        pocket = [grid_box([0, 0, 0], [3, 3, 2]), inward(box([1, 1, 0], [2, 2, 1]))]
        assert measure(random.permutation(np.concatenate(pocket))) == 17
        across = [left, right, inward(grid_box([1, 0, 0], [3, 1, 1]))]
        assert measure(random.permutation(np.concatenate(across))) is None


def test_a_body_fills_a_cavity_that_meets_the_outside_along_an_edge():
    filled = np.ones((3, 3, 3), bool)
    filled[1, 1, 1] = filled[0, 0, 1] = False
    assert measure(np.concatenate([voxels(filled), box(1, 2)])) == 26


def test_a_large_assembly_on_any_number_of_threads(random):
    cubes = box(0, 1) + np.argwhere(np.ones((20, 20, 20)))[:, None, None]
    turned = random.random(len(cubes)) < 0.5
    cubes[turned] = cubes[turned, :, ::-1]
    corners = random.permutation(cubes.reshape(-1, 3, 3))
    one, many = (ridgeline.mesh_properties(corners, threads=n, device="cpu") for n in (1, 5))
    assert (one.volume, one.bodies) == (many.volume, many.bodies)
    assert (one.volume, sum(body["inside_out"] for body in one.bodies)) == (8000, turned.sum())
    assert measure(flipped(corners, random), reorient=True, threads=5) == 8000
