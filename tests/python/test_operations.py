"""Each option means what it means to the command, and a wrong one is refused by name."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

VERTICES = np.vstack([np.zeros(3), np.diag([1, 2, 3])]) + 5
FACES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
IMAGE, MATRIX = np.ones((12, 12)), np.eye(3)


def flags(options):
    for name, value in options.items():
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield ",".join(map(str, value)) if isinstance(value, tuple) else value


def assert_same(got, expected):
    assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fill": 7},
        {"anchor": (0, 3)},
        {"round": "away"},
        *({"shape": shape} for shape in ("same", "full", "valid")),
        *({"type": name} for name in ("u16", "i16", "i32", "f32", "f64")),
        *({"border": b} for b in ("zero", "constant", "replicate", "symmetric", "mirror", "wrap")),
    ],
    ids=str,
)
def test_conv(options, command, random, device):
    image, kernel = random.integers(0, 20, (9, 11, 2), np.uint8), random.integers(0, 3, (3, 4)) / 2
    for function, flip in ((ridgeline.correlate, []), (ridgeline.convolve, ["--flip"])):
        expected, _ = command("conv", image, kernel, "-o", "out.npy", *flip, *flags(options))
        assert_same(function(image, kernel, device=device, **options), expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": "box:4", "stride": 2, "covariance": "sample"},
        {"range": 100, "k1": 0.2, "k2": 0.3},
        {"c1": 500, "c2": 9000, "precision": "f64"},
        {"background": 0},
        *({"like": like} for like in ("wang", "skimage", "matlab", "torchmetrics", "ffmpeg")),
        *({"border": b} for b in ("valid", "zero", "replicate", "symmetric", "mirror", "wrap")),
    ],
    ids=str,
)
def test_ssim(options, command, random, device):
    a, b = random.integers(0, 256, (2, 20, 24, 4), np.uint8)
    values, record = command("ssim", a, b, "--map", "out.npy", *flags(options))
    score = ridgeline.ssim(a, b, map=True, device=device, **options)
    assert_allclose([score, score.psnr], [record["ssim"], record["psnr"]], rtol=1e-13)
    assert_allclose(score.channels, record["channels"], rtol=1e-13)
    assert_array_equal(score.map, values)


def test_ssim_of_a_batch(random, device):
    a, b = random.random((2, 3, 14, 14, 2))
    out = np.empty((3, 4, 4, 2), np.float32)
    score = ridgeline.ssim(a, b, range=1, map=out, device=device)
    assert score.map is out
    assert_allclose(score.channels, out.mean(axis=(1, 2)), atol=1e-6)
    assert score.squared_error == pytest.approx(np.mean((a - b) ** 2))
    assert ridgeline.ssim(a, b, range=1).map is None
    assert_same(pickle.loads(pickle.dumps(score)).channels, score.channels)


@pytest.mark.parametrize("each_as", ["signed", "absolute", "determinant"])
def test_tetrahedra(each_as, command, random, device):
    corners, frame = random.random((50, 3, 3)), {"origin": (1, 2, 3), "scale": 2}
    words = "--soup", "--each", "out.npy", "--each-as", each_as, *flags(frame)
    expected, record = command("volume", corners, *words)
    columns = {
        f"{c}{a}": corners[:, i, j] for i, c in enumerate("abc") for j, a in enumerate("xyz")
    }
    indexed = corners.reshape(-1, 3), np.arange(150).reshape(-1, 3)
    for mesh in ((corners,), (corners.reshape(-1, 9),), (columns,), indexed):
        assert_same(
            ridgeline.tetra_volumes(*mesh, each_as=each_as, device=device, **frame), expected
        )
        sums = ridgeline.tetra_sums(*mesh, device=device, **frame)
        assert sums == ridgeline.TetraSums(record["signed_sum"], record["absolute_sum"])


@pytest.mark.parametrize(
    "options", [{}, {"density": 3, "scale": 2}, {"weld": 0.1, "reorient": True}]
)
def test_mesh_properties(options, command, device):
    corners = VERTICES[FACES]
    if "weld" in options:
        corners[3] = corners[3, ::-1] + 0.01
    _, record = command("volume", corners, *flags(options))
    found = ridgeline.mesh_properties(corners, device=device, **options)
    assert found.volume == pytest.approx(options.get("scale", 1) ** 3)
    for name in found.__slots__:
        assert_array_equal(getattr(found, name), record[name], name)


def test_a_mesh_without_a_volume(device):
    found = ridgeline.mesh_properties(VERTICES, [*FACES[:3], FACES[3, ::-1]], device=device)
    assert (found.closed, found.oriented, found.miswound_edges) == (True, False, 3)
    assert found.volume is found.mass is found.centroid is found.inertia is None
    assert ridgeline.mesh_properties(np.empty((0, 9)), device=device).bounds is None


@pytest.mark.parametrize("options", [{}, {"transpose": True}, {"type": "i32"}, {"type": "f32"}])
def test_matvec(options, command, random, device):
    a, x = random.integers(-99, 99, (7, 7), np.int16), random.integers(0, 99, 7, np.uint8)
    expected, _ = command("matvec", a, x, "-o", "out.npy", *flags(options))
    assert_same(ridgeline.matvec(a, x, device=device, **options), expected)


def test_alpha_and_beta(device):
    out = np.ones(3)
    assert ridgeline.matvec(MATRIX, [1.0, 2, 3], alpha=2, beta=10, out=out, device=device) is out
    assert out.tolist() == [12, 14, 16]
    assert ridgeline.matvec(MATRIX, out, alpha=0, device=device).tolist() == [0, 0, 0]


@pytest.mark.parametrize("options", [{}, {"rtol": 0.01, "type": "f32", "max_iter": 50}])
def test_solve(options, command, random, device):
    a, b = np.cov(random.random((12, 60))), random.random(12)
    expected, record = command("solve", a, b, "-o", "out.npy", *flags(options))
    found = ridgeline.solve(a, b, device=device, **options)
    assert_same(found.x, expected)
    assert (found.iterations, found.residual) == (record["iterations"], record["residual"])
    again = ridgeline.solve(a, b, guess=found.x, **options)
    assert again.iterations == 0 and again.x is not found.x
    assert ridgeline.solve(a, b, guess=found.x, out=found.x, **options).iterations == 0


def test_solve_in_f32_by_default(device):
    a, b = 2 * np.eye(30) - np.eye(30, k=1) - np.eye(30, k=-1), np.linspace(1, 2, 30)
    found = ridgeline.solve(a, b, type="f32", guess=[0] * 30, device=device)
    assert_allclose(found.x, np.linalg.solve(a, b).astype("f4"), rtol=2**-23, strict=True)
    assert found.residual == pytest.approx(np.linalg.norm(b - a @ found.x) / np.linalg.norm(b))


def test_no_convergence(random, device):
    a, b = np.cov(random.random((12, 60))), random.random(12)
    with pytest.raises(ridgeline.ConvergenceError, match="raise max_iter") as caught:
        ridgeline.solve(a, b, max_iter=2, device=device)
    last = pickle.loads(pickle.dumps(caught.value)).solution
    assert last.residual == pytest.approx(np.linalg.norm(b - a @ last.x) / np.linalg.norm(b))


def test_evaluate(random, device):
    a, b = random.random((4, 5), np.float32), random.integers(0, 9, 5)
    run = partial(ridgeline.evaluate, device=device)
    assert_same(run("a*k + 1", a=a, k=2.5), a * 2.5 + 1)
    assert_same(run("a*k", a=a, k=np.float64(2.5)), a.astype(float) * 2.5)
    assert_same(run("where(m, a, b)", a=a, b=b, m=a > 0.5), np.where(a > 0.5, a, b))
    assert_same(run("b > 4 & on", b=b, on=True), b > 4)
    assert_same(
        run("b > 4", {"b": b, "unused": 1, "extra": np}, type="u8"), (b > 4).astype("uint8")
    )
    assert_same(run("out + type", {"out": b, "type": 1}, type=np.int8), (b + 1).astype("int8"))
    assert run("sum(b)", b=b) == b.sum() and isinstance(run("sum(b)", b=b), np.int64)
    many = {f"v{i}": b for i in range(20)}
    assert_same(run("+".join(many), many), 20 * b)
    expected = -a
    assert run("-a", a=a, out=a) is a
    assert_same(a, expected)


def test_a_parameter_does_not_outlast_its_call():
    add = ridgeline.Expression("x + k")
    assert [add(x=np.array(1), k=k) for k in (1, 2, 0.5, np.array(7))] == [2, 3, 1.5, 8]
    with pytest.raises(ValueError, match="k"):
        add(x=np.array(1))


def test_more_expressions_than_are_kept():
    first = ridgeline.Expression("x * 2")
    assert [ridgeline.evaluate(f"x + {i}", x=np.array(1)) for i in range(600)] == [*range(1, 601)]
    assert pickle.loads(pickle.dumps(first))(x=np.array(4)) == first(x=np.array(4)) == 8


def test_bad_data_gives_its_row(device):
    with pytest.raises(ridgeline.DataError, match="overflow in row 2") as caught:
        ridgeline.evaluate("x * x", x=np.array([1, 2, 2**40, 2**41]), device=device)
    assert pickle.loads(pickle.dumps(caught.value)).row == 2


@pytest.mark.parametrize("expression", ["x * x", "sum(x * x)"])
@pytest.mark.parametrize("order", "CF")
def test_bad_data_in_an_image_gives_its_index(expression, order, device):
    x = np.ones((4, 5, 3), np.int64, order=order)
    x[1, 3, 2] = 2**40
    with pytest.raises(ridgeline.DataError, match=r"overflow at index \[1, 3, 2\]"):
        ridgeline.evaluate(expression, x=x, device=device)


def test_the_report(random, device):
    image = random.random((40, 40))
    ridgeline.correlate(image, "box:3", device=device, threads=1, explain=True, verify=True)
    ridgeline.named_kernel("box:5"), ridgeline.Expression("x")
    last = ridgeline.report()
    assert (last.operation, last.device, last.threads) == ("conv", device, device == "cpu")
    assert last.bytes >= 2 * image.nbytes and last.seconds["kernel"] > 0 and last.share_of_bound < 1
    assert "roof reached" in str(last)
    ridgeline.matvec(image, image[0], device=device)
    assert ridgeline.report().operation == "matvec" and "roof" not in str(ridgeline.report())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("correlate(IMAGE, MATRIX, border='reflect')", ValueError, "'symmetric'.*'mirror'"),
        ("ssim(IMAGE, IMAGE, border='reflect_101')", ValueError, "'symmetric'.*'mirror'"),
        ("correlate(IMAGE, MATRIX, border='edge')", ValueError, r"zero\|constant.*'edge'$"),
        ("correlate(IMAGE, MATRIX, border='wrap', fill=1)", ValueError, "fill goes with"),
        ("correlate(IMAGE, MATRIX, anchor=(1,))", ValueError, "anchor takes two"),
        ("correlate(IMAGE, MATRIX, anchor=(1, 0.5))", ValueError, "anchor takes a row"),
        ("correlate(IMAGE, MATRIX, type='f8')", ValueError, "type takes u8"),
        ("correlate(IMAGE, MATRIX, type='f32', out=IMAGE + 0)", ValueError, "out is f64"),
        ("correlate(IMAGE, MATRIX, out=IMAGE)", ValueError, "overlap"),
        ("correlate(IMAGE, MATRIX, out=IMAGE > 0)", TypeError, "truth values"),
        ("correlate(IMAGE, MATRIX, out=IMAGE.tolist())", TypeError, "out takes an array"),
        ("correlate(IMAGE, MATRIX, out=np.broadcast_to(1.0, (12, 12)))", ValueError, "read-only"),
        ("correlate(IMAGE, 'blur')", ValueError, "no kernel has that name"),
        ("correlate(IMAGE, 'box:3\\0x')", ValueError, "NUL"),
        ("correlate(IMAGE, MATRIX, devise='cpu')", TypeError, "unexpected keyword.*devise"),
        ("correlate(IMAGE, MATRIX, device='cuda')", ValueError, r"auto\|cpu\|gpu"),
        ("correlate(IMAGE, MATRIX, threads=0)", ValueError, "threads takes.*1 to 1024"),
        ("correlate(IMAGE, MATRIX, threads=1.5)", TypeError, "threads takes a whole"),
        ("correlate(IMAGE * 1j, MATRIX)", TypeError, "image must hold.*complex128"),
        ("correlate(None, MATRIX)", TypeError, "image must hold.*NoneType"),
        ("correlate(np.ones((1,) * 9), MATRIX)", ValueError, "more than 8 axes"),
        ("correlate(np.ma.masked_all((3, 3)), MATRIX)", ValueError, "masked"),
        ("ssim(IMAGE, IMAGE)", ValueError, "range"),
        ("ssim(IMAGE, IMAGE, range=0)", ValueError, "range takes a finite number above 0"),
        ("ssim(IMAGE, IMAGE, range=1, precision='u8')", ValueError, "precision takes"),
        ("ssim(IMAGE, IMAGE[1:], range=1)", ValueError, "shape"),
        ("tetra_volumes(VERTICES, FACES, scale=0)", ValueError, "scale takes"),
        ("tetra_volumes(VERTICES, FACES + 1)", ridgeline.DataError, "index"),
        ("tetra_volumes({'ax': [1.0]})", KeyError, "ay"),
        ("mesh_properties(VERTICES, FACES, density=0)", ValueError, "density takes"),
        ("mesh_properties(VERTICES, FACES, origin='abc')", ValueError, "origin takes three"),
        ("matvec(MATRIX, IMAGE[0])", ValueError, "12"),
        ("matvec(MATRIX, MATRIX[0], beta=1)", ValueError, "needs out"),
        ("solve(MATRIX, MATRIX[0], rtol=0)", ValueError, "rtol takes"),
        ("solve(MATRIX, MATRIX[0], guess=MATRIX)", ValueError, "guess must have"),
        ("solve(-MATRIX, MATRIX[0])", ridgeline.DataError, "positive definite"),
        ("evaluate('x +', x=IMAGE)", ValueError, "column 4"),
        ("evaluate('heigth', height=IMAGE)", ValueError, "height"),
        ("evaluate('x + k', x=IMAGE, k=2**64)", ValueError, "k is not an integer that fits"),
        ("evaluate('x + 1', x=IMAGE.astype(int), out=IMAGE > 0)", TypeError, "truth values"),
        ("evaluate('x', x=IMAGE, devise='gpu')", TypeError, "'devise' is neither an option"),
        ("evaluate('sum(x)', x=IMAGE, axis=0)", TypeError, "'axis' is neither"),
        ("evaluate('sum(x)', x=IMAGE, axis=(0, 1))", TypeError, "'axis' is neither"),
        ("evaluate('max (a)', a=IMAGE, max=1)", TypeError, "'max' is neither"),
        ("evaluate('max(a)', a=IMAGE, x=1)", TypeError, "'x' is neither"),
        ("evaluate('x', {'x': IMAGE}, where=IMAGE > 0)", TypeError, "'where' is neither"),
        ("Expression('sum(x)')(x=IMAGE, dtype=np.float32)", TypeError, "'dtype' is neither"),
        ("evaluate('x * sacle', {'x': IMAGE, 'scale': 2, 'y': None})", ValueError, "scale"),
        ("evaluate(None)", TypeError, "text takes text"),
        ("Expression('(')", ValueError, "column"),
        ("evaluate('a+b', a=np.broadcast_to(1., (2**27, 1)), b=np.broadcast_to(1., 2**27))",
         (MemoryError, ValueError), "allocate|large"),
    ],
)  # fmt: skip
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        eval("ridgeline." + call)
