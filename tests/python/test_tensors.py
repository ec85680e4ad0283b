"""Real tensors of PyTorch, CuPy and JAX, on either device and on their streams."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

KERNEL = np.arange(6.0).reshape(2, 3)
# About a tenth of a second.
CYCLES = 200_000_000


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture(
    params=["torch cpu", "jax cpu", "torch gpu", "jax gpu", "cupy gpu", "ridgeline gpu"]
)
def kind(request):
    """`of` makes a tensor. `check` compares one with NumPy's, and its kind and place too."""
    name, place = request.param.split()
    if place == "gpu":
        request.getfixturevalue(name if name == "torch" else "gpu")
    library = pytest.importorskip(name)
    of, back = {
        "torch": (
            lambda a: library.tensor(a, device=place.replace("gpu", "cuda")),
            lambda t: t.cpu(),
        ),
        "jax": (lambda a: library.device_put(a, library.devices(place)[0]), np.asarray),
        "cupy": (lambda a: library.asarray(a), lambda t: t.get()),
        "ridgeline": (ridgeline.to_gpu, lambda t: t.numpy()),
    }[name]
    try:
        model = of(np.ones(1, np.float32))
    except RuntimeError as error:
        pytest.skip(str(error))

    def check(got, expected):
        assert (type(got), got.__dlpack_device__()) == (type(model), model.__dlpack_device__())
        assert tuple(got.shape) == np.shape(expected)
        assert_allclose(np.asarray(back(got)), expected, rtol=1e-4, atol=1e-5)

    return SimpleNamespace(name=name, of=of, check=check)


@pytest.mark.parametrize("where", ["auto", "forced"])
def test_every_operation(kind, where, random, device):
    a, b = random.random((2, 14, 15), np.float32)
    spd = (a @ a.T + 9 * np.eye(14)).astype("f4")
    calls = [
        (ridgeline.correlate, a, KERNEL.astype("f4")),
        (ridgeline.matvec, a, b[0]),
        (ridgeline.tetra_volumes, a[:, :9].copy()),
        (lambda a, b, **o: ridgeline.ssim(a, b, range=1, map=True, **o).map, a, b),
        (lambda a, b, **o: ridgeline.solve(a, b, **o).x, spd, b[0, :14]),
        (lambda a, b, **o: ridgeline.evaluate("a > b", a=a, b=b, **o), a, b[0]),
        (lambda a, **o: ridgeline.evaluate("sum(a)", a=a, **o), a),
        (lambda a, **o: ridgeline.correlate(a.T, KERNEL, type="f64", **o), a),
        (lambda a, **o: ridgeline.evaluate("a + 1", a=a[:0], **o), a),
        (ridgeline.correlate, a > 0.5, b[0, :3] > 0.1),
        (ridgeline.correlate, (a[0] * 99).astype("i1"), b[0, :3]),
        (ridgeline.correlate, (a * 99).astype("u4"), KERNEL.astype("f4")),
        (lambda a, **o: ridgeline.correlate(a, KERNEL, type="i8", **o), a),
        (lambda a, **o: ridgeline.correlate(a, KERNEL, channel_axis=0, **o), np.stack([a, b])),
        (lambda a, b, **o: ridgeline.ssim(a, b, map=True, **o).map, a > 0.5, b > 0.5),
    ]
    for function, *arrays in calls:
        got = function(*map(kind.of, arrays), device=device if where == "forced" else where)
        kind.check(got, function(*arrays, device="cpu"))


@pytest.mark.parametrize(
    "text",
    [
        "GET ALL FROM input WHEN x < 5",
        "GET x + y AS z, x % (y + 1) AS r FROM input WHEN x > 5",
        "GET x FROM input WHEN x < 0",
        "GET y, sum(x) AS total FROM input GROUP BY y ORDER BY total DESC",
    ],
)
def test_queries(kind, text, device):
    table = {"x": np.arange(50, dtype="i4"), "y": np.arange(50, dtype="i4") % 3}
    expected = ridgeline.query(text, table)
    got = ridgeline.query(text, {name: kind.of(c) for name, c in table.items()}, device=device)
    assert ridgeline.report().operation == "query"
    assert list(got) == list(expected)
    for name in expected:
        kind.check(got[name], expected[name])
    pyarrow = pytest.importorskip("pyarrow")
    assert pyarrow.table(got).to_pydict() == pyarrow.table(expected).to_pydict()


def test_out(kind, device):
    x = kind.of(np.ones(4, np.float32))
    if kind.name == "jax":
        with pytest.raises(ValueError, match="out is read-only"):
            ridgeline.evaluate("x + 1", x=x, out=x)
    else:
        assert ridgeline.evaluate("x + 1", x=x, out=x, device=device) is x
        kind.check(x, np.full(4, 2))


@pytest.mark.parametrize(
    "write",
    [
        "evaluate('a * 5', a=a, out=x)",
        "evaluate('a * 5', a=a[0], out=x.detach()[0])",
        "correlate(a, KERNEL, out=x)",
        "ssim(a, a, range=1, border='zero', map=x)",
        "matvec(a, a[0], out=x[0])",
        "solve(a, a[0], out=x[0])",
        "tetra_volumes(np.ones((4, 9)), out=x[0])",
        "query('GET v FROM input', {'v': a[0]}, out={'v': x[0]})",
        "copy(a, x)",
    ],
)
def test_autograd_sees_a_write(write):
    torch = pytest.importorskip("torch")
    a, x, weights = torch.eye(4), torch.ones(4, 4), torch.ones(4, 4, requires_grad=True)
    read, written = (weights * a).sum(), (weights * x).sum()
    eval("ridgeline." + write, globals(), {"a": a, "x": x})
    read.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        written.backward()


def test_an_inference_tensor_has_no_version():
    torch = pytest.importorskip("torch")
    with torch.inference_mode():
        x = torch.ones(2)
        assert ridgeline.evaluate("x + 1", x=x, out=x).tolist() == [2, 2]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_an_image_of_halves(dtype):
    torch = pytest.importorskip("torch")
    got = ridgeline.correlate(torch.tensor([1, 2**-10], dtype=getattr(torch, dtype)), [1, 1])
    assert (got.dtype, got.tolist()) == (torch.float32, [1, 1 + 2**-10])


@pytest.mark.parametrize("where", ["cpu", "gpu"])
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f4", "i8", "f8"])
@pytest.mark.parametrize("index", [np.s_[::-1], np.s_[:, ::-1], np.s_[::-2, ::-3]], ids=str)
def test_cupy_views_with_negative_strides(index, dtype, where, cupy, random):
    host = random.integers(0, 3, (70, 90)).astype(dtype)
    calls = [
        lambda a, **o: ridgeline.correlate(a, KERNEL, border="wrap", type="f64", **o),
        lambda a, **o: ridgeline.ssim(a, a[::-1], range=2, precision="f64", map=True, **o).map,
        lambda a, **o: ridgeline.matvec(a, a[0], **o),
        lambda a, **o: ridgeline.matvec(a, a[:, 0], transpose=True, **o),
        lambda a, **o: ridgeline.evaluate("a + 2 * b", a=a, b=a[0], **o),
        lambda a, **o: ridgeline.evaluate("sum(a + 0)", a=a, **o),
        lambda a, **o: ridgeline.query("GET x FROM input WHEN x + 0 > 0", {"x": a[0]}, **o)["x"],
    ]
    for call in calls:
        got = call(cupy.asarray(host)[index], device=where)
        assert_allclose(got.get(), call(host[index], device="cpu"), atol=1e-12)
    expected, written = np.zeros(host.shape), cupy.zeros(host.shape)
    for out, device in ((expected, "cpu"), (written, where)):
        ridgeline.correlate(host[index], KERNEL, out=out[index], device=device)
    assert_array_equal(written.get(), expected)


def test_widening_is_queued_too(torch):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.zeros(30, 30, dtype=torch.int8, device="cuda")
        ridgeline.correlate(x.fill_(0), KERNEL, device="gpu") * 2
        torch.cuda._sleep(CYCLES)
        y = ridgeline.correlate(x.fill_(5), KERNEL, device="gpu") * 2
        assert not stream.query()
        assert y[9, 9].item() == 150


def test_jax_never_wraps_an_integer():
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.array([2**30, 2**30], "i4"), jax.devices("cpu")[0])
    for call in (
        lambda: ridgeline.matvec(x[None], x),
        lambda: ridgeline.query("GET sum(x) FROM input", {"x": x}),
    ):
        with pytest.raises(ridgeline.DataError):
            call()


def test_tensors_that_are_more_than_their_memory_are_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        ridgeline.evaluate("x", x=torch.ones(2, requires_grad=True))
    with pytest.raises(BufferError, match="resolve_neg"):
        ridgeline.evaluate("x", x=torch.tensor([1j]).conj().imag)


def add_one(x, **options):
    return ridgeline.evaluate("x + 1", x=x, device="gpu", **options)


def test_work_is_queued_on_the_current_stream_of_torch(torch):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.zeros(1000, device="cuda")
        add_one(x.fill_(0)) * 2
        torch.cuda._sleep(CYCLES)
        y = add_one(x.fill_(5)) * 2
        assert not stream.query()
        assert y.tolist() == [12] * 1000


def test_work_is_queued_on_the_current_stream_of_cupy(cupy, torch):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros((30, 30))
        ridgeline.correlate(x + 5, KERNEL, device="gpu") * 2
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(CYCLES)
        y = ridgeline.correlate(x + 5, KERNEL, device="gpu") * 2
        assert not stream.done
        assert y.get()[9, 9] == 150


@pytest.mark.parametrize("where", ["cpu", "gpu"])
@pytest.mark.parametrize("first", ["torch", "cupy", "ridgeline"])
def test_arrays_on_other_streams_are_waited_for(first, where, torch, cupy):
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        arrays = {
            "torch": torch.zeros(99, device="cuda"),
            "cupy": cupy.ones(99, "f4"),
            "ridgeline": ridgeline.to_gpu(np.ones(99, "f4")),
        }
        arrays, out = {first: arrays[first], **arrays}, torch.zeros(99, device="cuda")
        for value in (1, 5):
            torch.cuda._sleep(CYCLES)
            arrays["torch"].fill_(value)
            ridgeline.evaluate("torch + cupy + ridgeline", arrays, out=out, device=where)
            assert out.tolist() == [value + 2] * 99


def test_a_queued_error_comes_from_synchronize(torch):
    x = torch.tensor([1, 2**40], device="cuda")
    ridgeline.evaluate("x * x", x=x, device="gpu")
    with pytest.raises(ridgeline.DataError, match="overflow in row 1"):
        ridgeline.synchronize()
    ridgeline.synchronize()


def test_pinned_tensors(torch):
    x = torch.ones(1000).pin_memory()
    assert add_one(x).tolist() == [2] * 1000


@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_other_libraries_borrow_a_gpu_array(name, torch):
    resident = ridgeline.to_gpu(np.arange(6, dtype="f4").reshape(2, 3))
    borrowed = pytest.importorskip(name).from_dlpack(resident)
    add_one(resident, out=resident)
    del resident
    gc.collect()
    assert_array_equal(borrowed.tolist(), [[1, 2, 3], [4, 5, 6]])
