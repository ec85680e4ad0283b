"""mesh_properties: the solid's bodies, cavities and overlaps."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeline

CUBE = np.array([[x, y, z] for z in (0, 1) for y in (0, 1) for x in (0, 1)], float)
QUADS = np.array(
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
)


def split(quads, random=None):
    """With `random`, along either diagonal."""
    if random is not None:
        other = random.random(len(quads)) < 0.5
        quads = np.where(other[:, None, None], np.roll(quads, 1, 1), quads)
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)


def box(low, high, random=None):
    return split((low + CUBE * np.subtract(high, low))[QUADS], random)


def voxels(filled, random=None):
    """The outer faces of the filled cells."""
    padded, quads = np.pad(filled, 1), []
    for quad in CUBE[QUADS]:
        step = (2 * quad.mean(0) - 1).astype(int)
        quads.append(np.argwhere(padded & ~np.roll(padded, -step, (0, 1, 2)))[:, None] - 1 + quad)
    return split(np.concatenate(quads), random)


def grid_box(low, high, random=None):
    """Of unit squares, so that boxes share vertices and edges wherever they meet."""
    return voxels(np.ones(np.subtract(high, low), bool), random) + low


def inward(corners):
    return corners[:, ::-1]


def ball(radius, rings=12):
    turn, tilt = np.meshgrid(np.arange(2 * rings) / rings, np.arange(rings + 1) / rings)
    width = np.sin(np.pi * tilt) * (tilt % 1 > 0)
    a = np.stack(
        [width * np.cos(np.pi * turn), width * np.sin(np.pi * turn), np.cos(np.pi * tilt)], -1
    )
    b = np.roll(a, -1, 1)
    return radius * split(np.stack([a[:-1], a[1:], b[1:], b[:-1]], 2).reshape(-1, 4, 3))


def tilted(corners, random, dtype=np.float32, shift=0):
    rotation = np.linalg.qr(random.normal(size=(3, 3)))[0]
    return (sum(corners[..., [i]] * rotation[i] for i in range(3)) + shift).astype(dtype)


def versions(bodies, random):
    """The same solid in ways that must not matter."""
    corners = np.concatenate(bodies)
    yield corners
    yield inward(corners) + 2.0**30
    yield random.permutation(corners) * 1.0
    yield tilted(np.concatenate(bodies[::-1]), random)
    yield tilted(random.permutation(corners), random, shift=100)
    yield tilted(corners, random, np.float64, 1e6)


def volume_of(corners):
    return ridgeline.tetra_sums(corners).signed_sum


SOLIDS = {
    "one is inside out": ([box(0, 10), inward(box(20, 28))], [512, 1000]),
    "mirrored about a shared face": ([box(0, 10), box(0, 10) * [-1, 1, 1]], [1000, 1000]),
    "cavity": ([box(0, 10), inward(box(3, 7))], [936]),
    "cavity wound outward": ([box(0, 10), box(3, 7)], [936]),
    "island": ([box(0, 10), box(2, 8), box(4, 6)], [8, 784]),
    "island on the floor": ([box(0, 10), inward(box(2, 8)), box([4, 4, 2], [6, 6, 4])], [8, 784]),
    "insert that fills a cavity": ([box(0, 10), inward(box(2, 8)), box(2, 8)], [216, 784]),
    "pocket at the wall": ([box(0, 10), inward(box([0, 3, 3], [2, 5, 5]))], [992]),
    "part of a face": ([box(0, 10), box([10, 3, 3], [14, 7, 7])], [64, 1000]),
    "faces that lap": ([box(0, 10), box([10, 5, 5], [20, 15, 15])], [1000, 1000]),
    "whole face": ([box(0, 10), box([10, 0, 0], [12, 10, 10])], [200, 1000]),
    "edge": ([box(0, 10), inward(box([10, 10, 0], [12, 12, 10]))], [40, 1000]),
    "vertex": ([box(0, 10), inward(box(10, 12))], [8, 1000]),
    "peg in a hole": (
        [voxels(np.arange(9).reshape(3, 3, 1) != 4), box([1, 1, -1], [2, 2, 2])],
        [3, 8],
    ),
    "sheet with two sides": ([box(0, 10), box(2, 8)[:1], inward(box(2, 8)[:1])], [1000]),
}


@pytest.mark.parametrize("name", SOLIDS)
def test_solids(name, random, device):
    bodies, volumes = SOLIDS[name]
    for corners in versions(bodies, random):
        found = ridgeline.mesh_properties(corners, device=device)
        assert found.volume == pytest.approx(sum(volumes), rel=1e-4)
        assert sorted(body["volume"] for body in found.bodies) == pytest.approx(volumes, rel=1e-4)


OVERLAPS = {
    "corner": [box(0, 10), box(5, 15)],
    "with faces in common planes": [box(0, 10), box([5, 0, 0], [15, 10, 10])],
    "by a thousandth": [box(0, 10), box([9.99, 0, 0], [20, 10, 10])],
    "cross, with no vertex inside": [box([0, 4, 0], [30, 5, 1]), box([4, 0, 0], [5, 30, 1])],
    "rod through a plate": [box(0, [30, 30, 1]), box([1, 4, -9], [1.1, 4.1, 30])],
    "plate on a larger rod": [box(0, [9, 9, 0.01]), box([1, 4, -9], [2, 5, 30])],
    "duplicate": [box(0, 10), box(0, 10)],
    "reversed duplicate": [box(0, 10), inward(box(0, 10))],
    "duplicate in other triangles": [box(0, 3), grid_box([0, 0, 0], [3, 3, 3])],
    "duplicated cavity": [box(0, 10), inward(box(2, 8)), inward(box(2, 8))],
    "sunk flush": [box(0, 10), box(0, [5, 10, 10])],
    "through a cavity's wall": [box(0, 10), inward(box(2, 6)), box(5, 7)],
    "along shared edges": [grid_box([0, 0, 0], [2, 2, 2]), grid_box([1, 1, 1], [3, 3, 3])],
    "one inside out": [grid_box([0, 0, 0], [2, 2, 2]), inward(grid_box([1, 1, 1], [4, 4, 4]))],
    "inside out, on common faces": [
        grid_box([0, 0, 0], [2, 1, 1]),
        inward(grid_box([1, 0, 0], [4, 1, 1])),
    ],
    "balls": [ball(1), ball(1) + np.array([1.9, 0, 0])],
}


@pytest.mark.parametrize("name", OVERLAPS)
def test_overlaps(name, random, device):
    for i, corners in enumerate(versions(OVERLAPS[name], random)):
        found = ridgeline.mesh_properties(corners, device=device)
        assert found.closed and found.oriented
        assert found.volume is found.mass is found.centroid is found.inertia is None, i
        assert any(body["overlaps"] is not None for body in found.bodies)


def test_faces_that_are_each_followed_by_their_backs():
    both = np.stack([box(0, 1), inward(box(0, 1))], 1).reshape(-1, 3, 3)
    assert ridgeline.mesh_properties(both).volume is None


def test_bodies_and_moments(device):
    parts = [inward(box(20, 22)), box(0, 4), box(1, 2)]
    right = np.concatenate([box(20, 22), box(0, 4), inward(box(1, 2))])
    options = {"scale": 2, "density": 3, "device": device}
    found = ridgeline.mesh_properties(np.concatenate(parts), **options)
    expected = ridgeline.mesh_properties(right, signed=True, **options)
    for name in ("volume", "mass", "area", "centroid", "inertia"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-13)
    assert expected.bodies is None and found.signed_sum == pytest.approx(8 * 57)
    assert found.bodies[0] == {
        **{"first_triangle": 0, "triangles": 12, "cavities": 0, "inside_out": True},
        **{"overlaps": None, "volume": 64, "area": 96},
        **{"bounds": [[40] * 3, [44] * 3], "centroid": [42] * 3},
    }
    hollow = found.bodies[1]
    assert (hollow["first_triangle"], hollow["triangles"], hollow["cavities"]) == (12, 24, 1)
    assert hollow["centroid"] == pytest.approx([2 * (64 * 2 - 1.5) / 63] * 3)


def test_bodies_that_stand_apart(random, device):
    parts = [ball(2, 40), inward(ball(1, 20)) + 4, ball(1, 20) - 4]
    corners = np.concatenate(parts)
    indexed = corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)
    expected = ridgeline.mesh_properties(random.permutation(corners), device=device)
    for mesh in ((corners,), (np.asfortranarray(corners),), indexed):
        found = ridgeline.mesh_properties(*mesh, device=device)
        signed = [body["volume"] * (-1) ** body["inside_out"] for body in found.bodies]
        assert signed == pytest.approx([volume_of(part) for part in parts])
        assert_allclose(found.inertia, expected.inertia, rtol=1e-11)


def test_voxel_models(random):
    for _ in range(20):
        filled = random.random((5, 5, 5)) < random.uniform(0.3, 0.95)
        cubes = [box(cell, cell + 1, random) for cell in np.argwhere(filled)]
        for bodies in (cubes, [voxels(filled, random)]):
            for corners in versions(bodies, random):
                found = ridgeline.mesh_properties(corners)
                assert found.volume == pytest.approx(filled.sum(), rel=1e-4)
                assert bodies is not cubes or len(found.bodies) == len(cubes)
        mixed = np.concatenate([inward(cube) if random.random() < 0.5 else cube for cube in cubes])
        assert ridgeline.mesh_properties(mixed).volume == pytest.approx(filled.sum())


@pytest.mark.parametrize("make", [box, grid_box])
def test_boxes_on_a_grid_against_their_cells(make, random):
    for _ in range(150):
        lows = random.integers(0, 4, (random.integers(2, 5), 3))
        boxes = [(low, low + random.integers(1, 4, 3)) for low in lows]
        pairs = list(itertools.permutations(boxes, 2))
        if any((a[0] < b[0]).all() and (b[1] < a[1]).all() for a, b in pairs):
            continue
        overlap = any((a[0] < b[1]).all() and (b[0] < a[1]).all() for a, b in pairs)
        total = pytest.approx(sum(np.prod(high - low) for low, high in boxes), rel=1e-4)
        for i, corners in enumerate(versions([make(*each, random) for each in boxes], random)):
            volume = ridgeline.mesh_properties(corners).volume
            assert volume == (None if overlap else total), (i, boxes)


def test_deep_nests_and_tilted_stacks(random):
    nest = [box(-size, size) for size in random.permutation(300) + 1]
    expected = sum((-1) ** size * 8 * size**3 for size in range(1, 301))
    found = ridgeline.mesh_properties(tilted(np.concatenate(nest), random, np.float64))
    assert (found.volume, len(found.bodies)) == (pytest.approx(expected), 150)
    for gap in (0, 1):
        plates = [box([0, 0, z], [900, 900, z + 1]) for z in random.permutation(500) * (1 + gap)]
        found = ridgeline.mesh_properties(tilted(np.concatenate(plates), random))
        assert (found.volume, len(found.bodies)) == (pytest.approx(500 * 900**2, rel=1e-4), 500)


def test_large_shells_on_any_number_of_threads(random):
    balls = [ball(radius, 70) for radius in (1, 0.99, 0.5)]
    corners = random.permutation(np.concatenate(balls))
    one, many = (ridgeline.mesh_properties(corners, threads=n, device="cpu") for n in (1, 5))
    assert one.volume == pytest.approx(volume_of(balls[0]) * (1 - 0.99**3 + 0.5**3))
    assert (one.volume, one.bodies) == (many.volume, many.bodies)
    balls[1] += [0.011, 0, 0]
    assert ridgeline.mesh_properties(np.concatenate(balls)).volume is None


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cracks_of_a_few_units_are_welded(dtype, random, device):
    whole = tilted(ball(3), random, dtype, 5)
    unit = np.spacing(whole.max())
    cracked = whole + random.integers(-1, 2, whole.shape).astype(dtype) * unit
    for corners in (cracked, inward(cracked).astype(np.float64)):
        found = ridgeline.mesh_properties(corners, device=device)
        assert found.closed and found.welded_vertices > 0
        assert found.volume == pytest.approx(volume_of(ball(3)), rel=1e-5)
    assert ridgeline.mesh_properties(cracked, signed=True, device=device).volume is None
    whole[100, 0] += 100 * unit
    assert ridgeline.mesh_properties(whole, device=device).boundary_edges == 4


def test_a_hole_far_from_the_origin_is_no_crack():
    found = ridgeline.mesh_properties((box(0, 1)[1:] + 2**23).astype(np.float32))
    assert (found.volume, found.boundary_edges, found.welded_vertices) == (None, 3, 0)
