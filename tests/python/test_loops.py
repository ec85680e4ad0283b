"""Stencils, time steps and reductions along axes in `evaluate`, against NumPy."""

import functools
import math
import os
import signal
import threading

import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

HEAT = "u + k*(u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)"
EFFORT = int(os.environ.get("RIDGE_TEST_EFFORT", "1"))
SMALL_BUDGET = 1 << 19


@pytest.fixture
def evaluate(device):
    return functools.partial(ridgeline.evaluate, device=device)


@pytest.fixture
def other_ways(device):
    """Options that change how the work is divided."""
    if device == "gpu":
        return [{"gpu_memory": SMALL_BUDGET}, {"gpu_memory": 3 * SMALL_BUDGET}]
    return [{"threads": threads} for threads in (1, 3, 7)]


def on_host(results):
    results = results if isinstance(results, tuple) else (results,)
    return [each.numpy() if hasattr(each, "numpy") else np.asarray(each) for each in results]


def assert_same(got, expected):
    assert_array_equal(got, expected, strict=True)


def assert_same_bits(got, expected):
    for a, b in zip(on_host(got), on_host(expected), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        assert a.tobytes() == b.tobytes()


# ---- Random programs ----


@pytest.mark.parametrize("kind", [programs.Program, programs.Stencil])
@pytest.mark.parametrize(("most_elements", "count"), [(3000, 300), (200_000, 40)])
def test_random_programs(kind, most_elements, count, evaluate, device):
    # On the GPU, each program is compiled.
    for seed in range(EFFORT * count // (10 if device == "gpu" else 1)):
        program = kind(np.random.default_rng([seed, most_elements]), most_elements)
        arrays, options = program.arrays, dict(program.options, verify=most_elements < 5000)
        before = {name: array.copy() for name, array in arrays.items()}
        if device == "gpu" and seed % 3 == 0:
            options["gpu_memory"] = SMALL_BUDGET
        elif device == "gpu" and seed % 3 == 1:
            arrays = {name: ridgeline.to_gpu(array) for name, array in arrays.items()}
        about = f"seed {seed}: {program.text} {options}"
        results = on_host(evaluate(program.text, arrays, **options))
        for got, expected in zip(results, program.expected, strict=True):
            assert got.shape == expected.shape, about
            assert_array_equal(got, expected, about)
        for name, array in arrays.items():
            assert_array_equal(on_host(array)[0], before[name], about)


# ---- Bits ----


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("sum(x)", (700, 901)),
        ("sum(x, axis=0)", (70_001, 9)),
        ("sum(x, axis=0)", (700, 901)),
        ("mean(x, axis=1)", (9, 20_001)),
        ("std(x, axis=(0, 2))", (90, 70, 101)),
        ("prod(1 + x/999, axis=1)", (301, 2003)),
        ("(argmax(floor(x), axis=0), min(x, axis=1))", (700, 901)),
        (
            "e = exp(x - max(x, axis=1, keepdims=true)); e / sum(e, axis=1, keepdims=true)",
            (700, 901),
        ),
    ],
)
def test_reductions_depend_neither_on_threads_nor_on_the_budget(
    text, shape, evaluate, other_ways, random
):
    x = random.normal(size=shape).astype("f4")
    expected = evaluate(text, x=x)
    for options in other_ways:
        assert_same_bits(evaluate(text, x=x, **options), expected)


@pytest.mark.parametrize("border", [*programs.PADS, "keep"])
def test_steps_have_the_bits_of_single_calls(border, evaluate, other_ways, random):
    text = (
        "lap = u[-1,0] + u[1,0] + u[0,-2] + u[0,1] - 4*u; (u + 0.1*lap - u*v*v, tanh(v + lap[1,1]))"
    )
    options = {"border": border, "update": ("u", "v")} | (
        {"fill": 0.5} if border == "constant" else {}
    )
    start = u, v = tuple(random.random((2, 301, 403), "f4"))
    for _ in range(13):
        u, v = evaluate(text, u=u, v=v, **options)
    for way in [{}, *other_ways]:
        assert_same_bits(evaluate(text, u=start[0], v=start[1], steps=13, **options, **way), (u, v))


@pytest.mark.parametrize("shape", [(301, 403), (100, 3000)])
def test_pieces_are_not_mostly_halo(shape, gpu, random):
    options = {"u": random.random(shape, "f4"), "k": 0.2, "update": "u", "steps": 24}
    got = ridgeline.evaluate(HEAT, device="gpu", gpu_memory=SMALL_BUDGET, **options)
    assert ridgeline.report().uploaded_bytes < options["steps"] * got.nbytes
    assert_same(got, ridgeline.evaluate(HEAT, device="cpu", **options))


def test_steps_may_reduce(evaluate, random):
    x = start = random.integers(0, 99, (40, 50))
    for _ in range(5):
        x = np.roll(x, -1, 0) + x - x.min(1, keepdims=True)
    text = "x[1,0] + x - min(x, axis=1, keepdims=true)"
    assert_same(evaluate(text, x=start, border="wrap", update="x", steps=5, verify=True), x)


# ---- Neighbours ----


@pytest.mark.parametrize("border", ["constant", "wrap", "replicate"])
@pytest.mark.parametrize(("dtype", "channels"), [("u8", 3), ("u16", 4), ("f32", 2)])
def test_channels_do_not_mix(border, dtype, channels, evaluate, other_ways, random):
    stored = f"{dtype[0]}{int(dtype[1:]) // 8}"
    image = start = random.integers(0, 256, (150, 336, channels)).astype(stored)
    options = {"border": border} | ({"fill": 9} if border == "constant" else {})
    text = f"{dtype}((c[0,-1,0] + c[1,1,0] + 2*c) // 4)"
    for steps in 1, 2, 3:
        around = [programs.shifted(image, at, border, 9) for at in [(0, -1, 0), (1, 1, 0)]]
        image = ((2.0 * image + around[0] + around[1]) // 4).astype(stored)
        for way in {}, other_ways[0]:
            assert_same(evaluate(text, c=start, update="c", steps=steps, **options, **way), image)


@pytest.mark.parametrize("border", programs.PADS)
def test_offsets_may_be_longer_than_the_array(border, evaluate, random):
    u = random.random((3, 1, 5, 4))
    expected = programs.shifted(u, (7, -2, -23, 4), border) + programs.shifted(
        u, (1, 0, 0, 0), border
    )
    assert_same(evaluate("u[7,-2,-n,2*2] + u[1,0,0,0]", u=u, n=23, border=border), expected)


def test_a_temporary_has_a_border_of_its_own(evaluate):
    u = np.array([1, 2, 3])
    assert evaluate("t = u + 10; t[1]", u=u).tolist() == [12, 13, 0]
    assert evaluate("t = u[1]; t[-1]", u=u, border="replicate").tolist() == [2, 2, 3]
    assert evaluate("u[-1]", u=u, border="constant", fill=7).tolist() == [7, 1, 2]


def test_the_keep_border_is_that_of_each_result(evaluate):
    u, v = np.array([1, 2, 3]), np.array([10, 20, 30])
    got = evaluate("(v[1], u[-1])", u=u, v=v, border="keep", update=("u", "v"))
    assert [each.tolist() for each in got] == [[20, 30, 3], [10, 1, 2]]


def test_an_option_in_the_text_is_a_variable(evaluate):
    u = np.array([1, 2])
    assert evaluate("u*steps + fill", u=u, steps=3, fill=u).tolist() == [4, 8]
    assert evaluate("u*steps", {"steps": 3}, u=u, steps=2, update="u").tolist() == [9, 18]


# ---- Reductions ----

REDUCTIONS = "sum", "mean", "min", "max", "prod", "var", "std", "argmin", "argmax", "any", "all"


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize(
    ("axis", "keeps"), [(0, False), (1, True), (-1, False), ((0, 2), True), (None, False)]
)
def test_reductions_have_numpys_meaning(axis, keeps, dtype, evaluate, random):
    x = random.choice([1, -1, 2], (13, 40, 3), p=[0.6, 0.38, 0.02]).astype(dtype)
    names = [name for name in REDUCTIONS if "arg" not in name or not isinstance(axis, tuple)]
    tested = {name: "x > 0" if name in ("any", "all") else "x" for name in names}
    calls = [f"{name}({tested[name]}, axis={axis}, keepdims={keeps})" for name in names]
    for name, got in zip(names, evaluate(f"({', '.join(calls)})", x=x, verify=True), strict=True):
        own = x if tested[name] == "x" else x > 0
        expected = getattr(np, name)(own, axis=axis, keepdims=keeps)
        assert got.shape == expected.shape, name
        assert axis is None or got.dtype.kind == expected.dtype.kind, name
        assert axis is None or dtype == "i2" or got.dtype == expected.dtype, name
        assert_allclose(got, expected, rtol=1e-5 if dtype == "f4" else 1e-13, err_msg=name)


def test_variance_does_not_cancel(evaluate, random):
    x = 1e9 + random.random((3, 5000))
    assert_allclose(evaluate("var(x, axis=1, ddof=1)", x=x), x.var(1, ddof=1), rtol=1e-9)


@pytest.mark.parametrize("length", [5, 100, 70_001])
def test_extremes_find_the_first_and_a_nan(length, evaluate):
    x = np.zeros((3, length), "f4")
    x[1, [2, -1]] = np.nan
    x[2, [1, 3]], x[2, [2, -1]] = -np.inf, np.inf
    text = "(argmin(x, axis=1), argmax(x, axis=1), min(x, axis=1), max(x, axis=1))"
    for order in "CF":
        got = evaluate(text, x=np.asarray(x, order=order))
        for own, expected in zip(got, (x.argmin(1), x.argmax(1), x.min(1), x.max(1)), strict=True):
            assert_same(own, expected)


def test_an_empty_axis(evaluate):
    x = np.zeros((2, 0))
    got = evaluate("(sum(x, axis=1), prod(x, axis=1), any(x > 0, axis=1), all(x > 0, axis=1))", x=x)
    assert [each.tolist() for each in got] == [[0, 0], [1, 1], [False, False], [True, True]]
    assert evaluate("max(x, axis=0)", x=x).shape == (0,)
    for name in ("mean", "min", "argmax", "std"):
        with pytest.raises(ridgeline.DataError, match="no elements"):
            evaluate(f"{name}(x, axis=1)", x=x)


def test_only_the_final_sum_of_integers_must_fit(evaluate):
    x = np.tile([2**62, 2**62, -(2**62), -(2**62)], (2, 50))
    assert evaluate("sum(x, axis=1)", x=x).tolist() == [0, 0]
    for text in ("sum(x, axis=0)", "prod(x, axis=1)"):
        with pytest.raises(ridgeline.DataError, match="overflow"):
            evaluate(text, x=x)


def test_nearest_points(evaluate, random):
    p, q = random.integers(0, 50, (2, 700, 3)).astype("f4")
    got = evaluate("argmin(sum((p - q)**2, axis=2), axis=1)", p=p[:, None], q=q[None])
    assert_same(got, ((p[:, None] - q) ** 2).sum(2).argmin(1))


# ---- Types and names ----


def test_every_f16_is_read_and_rounded_as_by_numpy(evaluate):
    h = np.arange(1 << 16, dtype="u2").view("f2")
    with np.errstate(all="ignore"):
        wide = h.astype("f4")
        assert_same(evaluate("f32(h)", h=h), wide)
        assert_same(evaluate("h*h + h", h=h), (wide * wide + wide).astype("f2"))
        assert_same(evaluate("x * 1.0004883", x=wide, type="f16"), (wide * 1.0004883).astype("f2"))
    ones = np.ones((2, 5000), "f2")
    assert_same(evaluate("sum(h, axis=1)", h=ones), np.float16([5000, 5000]))


def test_f16_is_rounded_after_each_step(evaluate, random):
    u = start = random.random((50, 70)).astype("f2")
    for _ in range(9):
        u = ((u.astype("f4") + np.roll(u, 1, 0) + np.roll(u, -1, 1)) * 0.33).astype("f2")
    text = "(u + u[-1,0] + u[0,1]) * 0.33"
    assert_same(evaluate(text, u=start, border="wrap", update="u", steps=9, verify=True), u)


def test_bf16_rounds_to_even(evaluate, random):
    x = random.normal(size=5000).astype("f4")
    x.view("u4")[::2] = x.view("u4")[::2] & 0xFFFF0000 | 0x8000
    bits = x.view("u4")
    expected = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f4")
    assert_same(evaluate("f32(bf16(x))", x=x), expected)


def test_bf16_tensors(evaluate):
    torch = pytest.importorskip("torch")
    x = torch.arange(-500, 500).reshape(20, 50).to(torch.bfloat16) / 7
    got = evaluate("x*x + x", x=x)
    assert got.dtype == torch.bfloat16
    assert torch.equal(got, (x.float() * x.float() + x.float()).to(torch.bfloat16))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "i8"])
def test_integers(dtype, evaluate, random):
    limits = np.iinfo(dtype)
    a, b = random.integers(limits.min + 1, limits.max, (2, 999), dtype, endpoint=True)
    b[b == 0] = 1
    x, y = a.astype("i8"), b.astype("i8")
    cases = {
        "a & b": x & y,
        "a | b": x | y,
        "xor(a, b)": x ^ y,
        "~a": ~x,
        "a >> (b & 63)": x >> (y & 63),
        "(a & 255) << (b & 31)": (x & 255) << (y & 31),
        "a // b": x // y,
        "a // 7": x // 7,
        "a // -8": x // -8,
        "fmod(a, b)": np.fmod(x, y),
        "sign(a)": np.sign(x),
        "clip(a, 3, 100)": np.clip(x, 3, 100),
        "a > 128": x > 128,
        "a >= -129": x >= -129,
    }
    got = evaluate(f"({', '.join(cases)})", a=a, b=b)
    for own, (text, expected) in zip(got, cases.items(), strict=True):
        assert_array_equal(own, expected, text)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "names",
    [
        "arcsin arccos arctan arcsinh arccosh arctanh square sign signbit absolute fabs copy conj",
        "arctan2 copysign fmod minimum maximum nextafter floor_divide power ones_like real",
    ],
)
def test_numpys_names(names, dtype, evaluate):
    values = np.array([0, -0.0, 0.3, -0.7, 1, -1, 2.5, 7, -1e9, np.inf, -np.inf, np.nan], dtype)
    arrays = dict(zip("ab", np.meshgrid(values, values), strict=True))
    functions = {name: getattr(np, name) for name in names.split()}
    given = {name: "ab"[: getattr(functions[name], "nin", 1)] for name in functions}
    got = evaluate(f"({', '.join(n + '(' + ', '.join(given[n]) + ')' for n in given)})", arrays)
    for own, (name, function) in zip(got, functions.items(), strict=True):
        with np.errstate(all="ignore"):
            expected = function(*(arrays[each] for each in given[name]))
        rtol = 5 * np.finfo(dtype).eps if name.startswith(("arc", "power")) else 0
        assert_allclose(own, expected, rtol=rtol, err_msg=name, strict=True)


def test_erfc_keeps_its_tail(evaluate):
    x = np.linspace(-3, 25, 99)
    assert_allclose(evaluate("erfc(x)", x=x), [math.erfc(each) for each in x], rtol=2e-15)


def test_index(evaluate):
    x = np.zeros((3, 4), "i4", order="F")
    assert_same(evaluate("x + 10*index(0) + index(-1)", x=x), np.arange(30).reshape(3, 10)[:, :4])
    assert evaluate("sum(x + index(1), axis=1)", x=x).tolist() == [6, 6, 6]


def test_several_results_take_types_and_outputs(evaluate):
    x, outs = np.arange(6.0).reshape(2, 3), (np.zeros((2, 3), "f4"), np.zeros(3))
    got = evaluate("t = x + 1; (t, sum(t, axis=0))", x=x, out=outs)
    assert got[0] is outs[0] and got[1] is outs[1]
    assert_array_equal(outs[0], x + 1)
    assert outs[1].tolist() == [5, 7, 9]
    assert [each.dtype for each in evaluate("(x > 1, x)", x=x, type=("u8", "f32"))] == ["u1", "f4"]


# ---- Outputs that are inputs ----


@pytest.mark.parametrize("steps", [1, 2, 3, 30])
def test_out_may_be_the_array_that_is_updated(steps, evaluate, other_ways, random):
    start = random.random((301, 403), "f4")
    options = {"k": 0.2, "border": "wrap", "update": "u", "steps": steps}
    expected = evaluate(HEAT, u=start, **options)
    for way in other_ways:
        u = start.copy()
        assert evaluate(HEAT, u=u, out=u, **options, **way) is u
        assert_same(u, expected)


def test_out_may_be_an_array_that_is_read_again(evaluate, random):
    start = random.integers(0, 99, (2, 300, 300))
    a, b = start.copy()
    evaluate("(b, a)", a=a, b=b, out=(a, b))
    assert_same(np.array([b, a]), start)
    evaluate("a - max(a, axis=0)", a=a, out=a)
    assert_same(a, start[1] - start[1].max(0))
    with pytest.raises(ValueError, match="overlaps"):
        evaluate("(a, b)", a=start[0], b=start[1], out=(a, a))


# ---- Errors ----


@pytest.mark.parametrize(
    ("text", "options", "place", "message"),
    [
        ("1 + u[1]", {}, "u[1]", "has 2 axes, and needs an offset for each"),
        ("u[0, 0.5]", {}, "0.5", "must be an integer"),
        ("u[0, n]", {}, "n", "numbers and parameters"),
        ("u[0, 1000001]", {}, "1000001", "limited to 1000000"),
        ("sum(u, axis=2)", {}, "2", "axis 2 is out of range"),
        ("sum(u, axis=(1, -1))", {}, "-1", "twice"),
        ("sum(u, 1)", {}, None, "axis="),
        ("sum(u, dim=1)", {}, "1", "no dim="),
        ("u + index(5)", {}, "5", "out of range"),
        ("u + sum(u, axis=1)", {}, "sum", "does not go with 3x4"),
        ("t = u; sum(t, axis=0)", {"update": "u"}, "sum", "cannot update u"),
        ("t = 1; n / 2", {"update": "n"}, "n /", "cannot update n"),
        ("total = u; totl", {}, "totl", 'did you mean "total"'),
        ("n ^ 2", {}, "^", "**"),
        ("n & (n > 0)", {}, None, "compar"),
        ("u << 1", {}, None, "integer"),
    ],
)
def test_an_error_points_at_its_place(text, options, place, message, evaluate):
    with pytest.raises(ValueError, match=r"column \d") as caught:
        evaluate(text, {"u": np.ones((3, 4)), "n": np.ones((3, 4), "i4")}, **options)
    assert message in str(caught.value)
    assert not place or f"column {text.index(place) + 1}" in str(caught.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 2}, "need update"),
        ({"steps": 0, "update": "u"}, "steps"),
        ({"border": "keep"}, "needs update"),
        ({"border": "valid"}, "border"),
        ({"border": "wrap", "fill": 1}, "constant"),
        ({"border": "constant", "fill": 256}, "256"),
        ({"update": "v"}, "not among the arrays"),
        ({"update": ("u", "u")}, "each result"),
    ],
)
def test_wrong_options(options, message, evaluate):
    with pytest.raises(ValueError, match=message):
        evaluate("u[1]", u=np.ones(3, "u1"), **options)


def test_limits():
    """They are those of the compiler, and the same for both devices."""
    evaluate, x = functools.partial(ridgeline.evaluate, device="cpu"), np.arange(30)
    assert evaluate("x[-1000000]", x=x, border="wrap")[10] == 0

    def results(count):
        return evaluate(f"({', '.join(f'x + {i}' for i in range(count))})", x=x)[-1][0]

    def reductions(count):
        return evaluate(" + ".join(f"max(x + {i})" for i in range(count)), x=x)

    def temporaries(count):
        return evaluate("x = x[1] + 1; " * count + "x[1]", x=x, border="wrap")[0]

    for run, most, expected in (results, 16, 15), (reductions, 100, 7850), (temporaries, 100, 111):
        assert run(most) == expected
        with pytest.raises(ValueError, match=rf"\b{most}\b"):
            run(most + 1)


def test_a_short_text_cannot_ask_for_a_vast_program():
    x = np.ones((2, 2))
    assert ridgeline.evaluate("x = x + x; " * 60 + "x", x=x, device="cpu")[0, 0] == 2.0**60
    text = "x = x[0,1] + x[1,0]; " * 60 + "x"
    assert ridgeline.evaluate(text, x=x, border="wrap", device="cpu")[0, 0] == 2.0**60


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("text", "index"),
    [("7 // a", "201, 33"), ("7 % a[1,-2]", "200, 35"), ("sum(7 // a, axis=0)", "201, 33")],
)
def test_a_fault_has_its_index(text, index, order, evaluate, other_ways):
    a = np.ones((400, 500), "i4", order)
    a[201, 33] = a[390, 444] = 0
    for way in other_ways:
        with pytest.raises(ridgeline.DataError, match=rf"by zero at index \[{index}\]"):
            evaluate(text, a=a, border="wrap", **way)


def test_a_fault_in_a_late_step(evaluate):
    u = np.zeros((90, 70), "u1")
    u[50, 7] = 246
    options = {"u": u, "update": "u", "border": "wrap"}
    assert evaluate("u8(u[-1,0] + 1)", steps=9, **options)[59, 7] == 255
    with pytest.raises(ridgeline.DataError, match=r"overflow after 9 steps at index \[60, 7\]"):
        evaluate("u8(u[-1,0] + 1)", steps=20, **options)


def test_what_is_not_needed_cannot_fault(evaluate):
    a = np.array([0, 2, 3, 0])
    assert evaluate("where(a[1] != 0, 6 // a[1], -1)", a=a).tolist() == [3, 2, -1, -1]
    assert evaluate("6 // a[1]", a=a[:3], border="keep", update="a").tolist() == [3, 2, 3]


def test_a_temporary_with_offsets_faults_as_if_it_were_stored(evaluate):
    with pytest.raises(ridgeline.DataError, match="zero in row 0"):
        evaluate("t = 6 // a; t[1]", a=np.array([0, 2, 3]), verify=True)


def test_ctrl_c_ends_the_steps(evaluate, random):
    u = random.random((200, 200), "f4")
    before, expected = u.copy(), evaluate(HEAT, u=u, k=0.2, update="u", steps=20)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, (signal.SIGINT,)).start()
    with pytest.raises(KeyboardInterrupt):
        evaluate(HEAT, u=u, k=0.2, update="u", steps=10**12)
    signal.signal(signal.SIGINT, previous)
    assert_same(u, before)
    assert_same(evaluate(HEAT, u=u, k=0.2, update="u", steps=20), expected)
