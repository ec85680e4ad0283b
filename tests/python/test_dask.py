"""ridgeline.dask on a cluster of several processes, against one process's result."""

import os

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
spread = pytest.importorskip("ridgeline.dask")

# Uneven, and in places shorter than a halo.
CHUNKS = ((13, 1, 12, 11), (17, 22, 2))


@pytest.fixture(scope="module", autouse=True)
def client():
    where = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, scheduler_kwargs=scheduler, **where
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        yield client


def assert_same(lazy, expected, **tolerance):
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_allclose(lazy.compute(), expected, **{"rtol": 0, **tolerance}, strict=True)


@pytest.mark.parametrize("shape", ["same", "full", "valid"])
@pytest.mark.parametrize("border", ["zero", "mirror", "wrap"])
def test_conv(border, shape, random):
    image, kernel = random.integers(0, 99, (37, 41), np.uint8), random.integers(-9, 9, (4, 7))
    options = {"border": border, "shape": shape, "anchor": (3, 1), "type": "i16"}
    name = "convolve" if border == "wrap" else "correlate"
    lazy = getattr(spread, name)(da.from_array(image, CHUNKS), kernel, **options)
    assert lazy.npartitions > 4
    assert_same(lazy, getattr(ridgeline, name)(image, kernel, **options))


@pytest.mark.parametrize("kernel", ["gaussian:5:1", "box:1", "box:50"])
def test_conv_of_a_batch(kernel, random):
    images = random.random((2, 37, 41, 3))
    lazy = spread.correlate(da.from_array(images, (1, 19, 21, 3)), kernel, border="wrap")
    assert_same(lazy, ridgeline.correlate(images, kernel, border="wrap"), rtol=1e-13)


@pytest.mark.parametrize(
    ("shape", "chunks", "axis"),
    [((6, 25, 27), (2, 13, 3), 0), ((2, 3, 25, 27), (1, 2, 13, 14), 1), ((50,), 17, None)],
)
def test_other_axes(shape, chunks, axis, random):
    a, b = random.integers(0, 256, (2, *shape), np.uint8)
    pair = da.from_array(a, chunks), da.from_array(b, chunks)
    for kernel in ("sobel-x", [1, 2, -3]):
        expected = ridgeline.correlate(a, kernel, channel_axis=axis)
        assert_same(spread.correlate(pair[0], kernel, channel_axis=axis), expected)
    options = {"like": "torchmetrics", "channel_axis": None if axis else axis, "precision": "f64"}
    expected = ridgeline.ssim(a, b, map=True, **options).map
    assert_same(spread.ssim_map(*pair, **options), expected, atol=1e-12)


def test_the_whole_image_decides_what_is_refused(random):
    with pytest.raises(ValueError, match="channel_axis"):
        spread.correlate(da.ones((6, 9, 9), chunks=3), "box:3")
    a, b = random.integers(0, 4096, (2, 30, 30), np.uint16)
    with pytest.raises(ValueError, match="4095"):
        spread.ssim(da.from_array(a, 15), b).compute()
    a[0, 0] = 4096
    assert float(spread.ssim(da.from_array(a, 15), b)) == pytest.approx(ridgeline.ssim(a, b), 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"like": "ffmpeg"},
        {"like": "matlab", "background": 255},
        {"window": np.arange(1, 7).reshape(2, 3) / 21, "border": "zero", "stride": 3},
        {"window": "box:4", "border": "wrap", "stride": 5},
        {"window": "box:2", "stride": 6},
    ],
    ids=str,
)
def test_ssim(options, random):
    a, b = random.integers(0, 256, (2, 37, 41, 3), np.uint8)
    options = {"precision": "f64", **options}
    pair = da.from_array(a, (*CHUNKS, 2 if "background" in options else 3)), da.from_array(b)
    score = ridgeline.ssim(a, b, map=True, **options)
    assert_same(spread.ssim_map(*pair, **options), score.map, atol=1e-12)
    if "window" not in options:
        assert float(spread.ssim(*pair, **options)) == pytest.approx(score, abs=1e-12)


def test_mistakes_are_found_before_anything_runs():
    image = da.ones((20, 20), chunks=10)
    with pytest.raises(ValueError, match="border takes"):
        spread.correlate(image, "box:3", border="nearest")
    with pytest.raises(ValueError, match=r"but b is float64 \(19, 20\)"):
        spread.ssim(image, image[1:], range=1)


def assert_evaluates(text, arrays, chunks, **options):
    """`chunks` has those of the arrays that are given as Dask's."""
    lazy = {name: da.from_array(arrays[name], cuts) for name, cuts in chunks.items()}
    got = spread.evaluate(text, arrays | lazy, **options)
    expected = ridgeline.evaluate(text, arrays, **options)
    got, expected = (x if isinstance(x, tuple) else (x,) for x in (got, expected))
    for own, values, right in zip(got, dask.compute(*got), expected, strict=True):
        assert (own.shape, own.dtype) == (right.shape, right.dtype), text
        assert_array_equal(values, right, f"{text} {options}", strict=True)
    return got[0]


@pytest.mark.parametrize("border", [*programs.PADS, "keep"])
def test_stencils(border, random):
    u, v = random.random((2, 37, 41))
    arrays = {"u": u, "v": v, "row": random.random(41), "k": 0.3}
    text = "t = u[-1,0] + v[0,2]*row[-1]; (k*(t[1,-1] + u) + index(0), v[-2,0] - u*index(1)/99)"
    options = {"border": border, "update": ("u", "v"), "steps": 2}
    options |= {"fill": 2} if border == "constant" else {}
    assert assert_evaluates(text, arrays, {"u": CHUNKS, "row": 30}, **options).npartitions > 4


@pytest.mark.parametrize("border", ["mirror", "wrap", "keep"])
def test_several_steps_between_exchanges(border, random):
    arrays = {"u": random.random((150, 9))}
    options = {"border": border, "update": "u", "steps": 13}
    text = "(u[-1,0] + u[1,1] + index(0)) / 2"
    assert assert_evaluates(text, arrays, {"u": ((48, 60, 42), 9)}, **options).npartitions == 3


@pytest.mark.parametrize(
    "text",
    [
        "sum(x, axis=0)",
        "(argmax(x, axis=1), min(x + row, axis=1))",
        "x[1,0] - max(x, axis=1, keepdims=true)",
        "x - sum(x)",
        "sum(x[0,1] * row, axis=0)[2]",
        "sum(x * index(0))",
        "x[50,0] + x[0,-30]",
        "x > row",
    ],
)
def test_reductions_and_long_offsets(text, random):
    arrays = {"x": random.integers(0, 99, (37, 41)), "row": np.arange(41)}
    assert_evaluates(text, arrays, {"x": CHUNKS}, border="symmetric")


@pytest.mark.parametrize("kind", [programs.Program, programs.Stencil])
def test_random_programs(kind):
    for seed in range(25 * int(os.environ.get("RIDGE_TEST_EFFORT", "1"))):
        random = np.random.default_rng(seed)
        program = kind(random, 1000)
        if len({each.shape for each in program.expected}) > 1:
            continue
        chunks = {
            name: tuple(int(random.integers(n // 3, n)) + 1 for n in array.shape)
            for name, array in program.arrays.items()
        }
        options = program.options | ({"steps": 3} if "steps" in program.options else {})
        with dask.config.set(scheduler="synchronous"):
            assert_evaluates(program.text, program.arrays, chunks, **options)


def test_mistakes_in_an_expression_are_found_before_anything_runs():
    x = da.ones((20, 20), chunks=10)
    with pytest.raises(ValueError, match="offset for each"):
        spread.evaluate("x[1]", x=x)
    with pytest.raises(ValueError, match="one shape"):
        spread.evaluate("(x, sum(x, axis=0))", x=x)
    with pytest.raises(TypeError, match="bordr"):
        spread.evaluate("x", x=x, bordr="wrap")


def test_volumes(random):
    faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    points = 1000 + random.random((50, 4, 3)) + np.arange(50)[:, None, None] * [1, 0, 0]
    corners = random.permutation(points[:, faces].reshape(-1, 3, 3))
    lazy, frame = da.from_array(corners, (70, 2, 3)), {"scale": 2, "origin": (999, 999, 999)}
    assert_same(spread.tetra_volumes(lazy, **frame), ridgeline.tetra_volumes(corners, **frame))
    for name, options in (("tetra_sums", frame), ("mesh_properties", frame | {"signed": True})):
        got = getattr(spread, name)(lazy, **options).compute()
        expected = getattr(ridgeline, name)(corners, **options)
        for field in set(expected.__slots__) - {"bodies"}:
            assert_allclose(getattr(got, field), getattr(expected, field), atol=1e-8)
    solid = spread.mesh_properties(lazy, **frame).compute()
    assert len(solid.bodies) == 50
    assert solid.volume == pytest.approx(abs(np.linalg.det(np.diff(2 * points, axis=1))).sum() / 6)
    assert spread.mesh_properties(lazy[1:]).compute().boundary_edges == 3
    holed = spread.mesh_properties(lazy[1:], signed=True).compute()
    assert (holed.triangles, holed.volume, holed.closed) == (199, None, None)


def test_queries(random):
    dd, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    table = pandas.DataFrame({"key": random.choice(["a", "b", "c"], 99), "x": np.arange(99)})
    frame = dd.from_pandas(table, npartitions=4)

    def check(lazy, text, **options):
        got, expected = lazy.compute(), ridgeline.query(text, table, **options)
        assert list(got) == list(expected)
        for name in expected:
            assert_array_equal(got[name].tolist(), expected[name])

    text, least = "GET key, x * 2 AS y FROM input WHEN x > least", {"parameters": {"least": 40}}
    check(spread.query(text, frame, **least), text, **least)
    text = "GET key, sum(x) AS x FROM input GROUP BY key ORDER BY key"
    check(spread.query(text, frame, combine=text), text)
    check(spread.query(text, frame), text)


def test_object_columns():
    dd, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    columns = {
        "name": ["a", "b", None, None, "c", "a"],
        "late": [None, None, 3, 4, 5, None],
        "flag": [True, False, None, None, True, True],
        "none": [None] * 6,
    }
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(pandas.DataFrame(columns, dtype=object), npartitions=3)
        got = spread.query("GET name, late + 1 AS n FROM input WHEN flag", frame).compute()
        assert got.fillna({"n": 0}).to_dict("list") == {"name": ["a", "c", "a"], "n": [0, 6, 0]}
        text = "GET name, sum(late) AS late FROM input GROUP BY name"
        got = spread.query(text, frame, combine=text).compute().dropna()
        assert got.to_dict("list") == {"name": ["c"], "late": [5]}


@pytest.mark.parametrize("border", ["symmetric", "wrap"])
def test_windows_along_any_axes(border, random):
    volume = random.random((9, 37, 41))
    lazy, kernel = da.from_array(volume, ((4, 5), *CHUNKS)), random.random((3, 4, 5))
    calls = [
        ("window", ("median", (3, 4, 5)), {}),
        ("window", ("open", 6), {"channel_axis": 0}),
        ("window", ("std",), {"footprint": kernel[0] > 0.3, "axes": (2, 0)}),
        ("gaussian", ((0.5, 0, 2),), {}),
        ("convolve", (kernel,), {"axes": (0, 1, 2), "shape": "full"}),
    ]
    for name, arguments, options in calls:
        expected = getattr(ridgeline, name)(volume, *arguments, border=border, **options)
        got = getattr(spread, name)(lazy, *arguments, border=border, **options)
        assert got.npartitions > 1
        assert_same(got, expected, rtol=1e-12)
