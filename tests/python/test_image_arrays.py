"""The types and axes of images, which the package arranges for the library."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

ndimage = pytest.importorskip("scipy.ndimage")

KERNEL = np.array([[1, -2, 3], [4, 5, -1]])
WIDENED = {"?": "u1", "i1": "i2", "u4": "f8", "i8": "f8", "u8": "f8", "f2": "f4"}


@pytest.fixture(params=["host", "resident"])
def place(request):
    """Puts an array where the test wants it."""
    if request.param == "host":
        return np.asarray
    request.getfixturevalue("gpu")
    return ridgeline.to_gpu


def fetch(array):
    return array.numpy() if isinstance(array, ridgeline.GpuArray) else array


def reference_ssim(a, b, data_range, **options):
    metrics = pytest.importorskip("skimage.metrics")
    options = options or {"gaussian_weights": True, "use_sample_covariance": False}
    return metrics.structural_similarity(a * 1.0, b * 1.0, data_range=data_range, **options)


def loud(truths):
    """Bools whose bytes are 0 and 255, as Pillow gives them."""
    return (np.asarray(truths, np.uint8) * 255).view(bool)


@pytest.mark.parametrize("dtype", WIDENED)
def test_widening(dtype, place, random, device):
    if dtype == "f2" and place is ridgeline.to_gpu:
        pytest.skip("a GpuArray holds no float16")
    image = np.asfortranarray(random.integers(0, 128, (7, 9)).astype(dtype))
    got = ridgeline.correlate(place(image)[::-1], abs(KERNEL), device=device)
    assert ridgeline.report().operation == "conv" and type(got) is type(place(image))
    expected = ndimage.correlate(image[::-1].astype(float), abs(KERNEL), mode="constant")
    assert_array_equal(fetch(got), expected.astype(WIDENED[dtype]), strict=True)


@pytest.mark.parametrize(
    ("dtype", "exact", "inexact"),
    [
        ("i8", [2**53, -(2**63), 2**62 + 2**10], [2**53 + 1, -(2**53) - 1, 2**63 - 1]),
        ("u8", [2**63, 2**64 - 2**11], [2**63 + 1, 2**64 - 1]),
    ],
)
def test_no_digit_is_lost_in_widening(dtype, exact, inexact, place, device):
    got = ridgeline.correlate(place(np.array(exact, dtype)), [1], device=device)
    assert fetch(got).tolist() == exact
    for value in inexact:
        with pytest.raises(ridgeline.DataError, match=f"image holds {value}, which has no exact"):
            ridgeline.correlate(place(np.array([0, value], dtype)), [1], device=device)


@pytest.mark.parametrize("rounding", ["even", "away"])
@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "uint64"])
def test_every_integer_output_rounds_and_saturates(dtype, rounding, place, device):
    image = np.array([0.5, 1.5, 2.5, -2.5, -0.4, 0.49999999999999994, 200.7, -1e10, 1e10, np.nan])
    ties = [0, 2, 2, -2] if rounding == "even" else [1, 2, 3, -3]
    limits = np.iinfo(dtype)
    expected = [
        min(max(n, limits.min), limits.max) for n in (*ties, 0, 0, 201, -(10**10), 10**10, 0)
    ]
    got = ridgeline.correlate(place(image), [1], type=dtype, round=rounding, device=device)
    assert (ridgeline.report().operation, ridgeline.report().device) == ("conv", device)
    assert_array_equal(fetch(got), np.array(expected, dtype), strict=True)
    out = place(np.zeros(20, dtype))[::-2]
    assert ridgeline.correlate(image, [1], out=out, round=rounding, device=device) is out
    assert fetch(out).tolist() == expected


def test_no_digit_is_lost_in_an_integer_output(place, device):
    with pytest.raises(ridgeline.DataError, match=r"2\*\*53"):
        ridgeline.correlate(place(np.array([2**53, 1])), [1, 1], type="i64", device=device)


def test_widening_on_the_gpu_needs_no_nvrtc(gpu, script):
    source = """
        print(ridgeline.correlate(ridgeline.to_gpu([1, 2]), [1, 1], device="gpu").numpy())
        print(ridgeline.report().device)
        """
    assert script(source, RIDGE_NVRTC="missing", RIDGE_CACHE_DIR="") == "[1. 3.]\ngpu"


def test_a_bool_is_0_or_1_whatever_its_byte(place, random, device):
    a, b = random.random((2, 14, 14)) > 0.5
    calls = [
        lambda of: ridgeline.correlate(of(a), of(b[:3, :3]), type="f32", device=device),
        lambda of: ridgeline.ssim(of(a), of(b), range=1, window=of([[1]]), map=True).map,
        lambda of: ridgeline.matvec(of(a), of(b[0]), device=device),
        lambda of: ridgeline.solve(of(np.eye(14)), b[0] * 1.0, device=device).x,
        lambda of: ridgeline.solve(np.eye(14), of(b[0]), guess=of(a[0]), device=device).x,
        lambda of: ridgeline.evaluate("a", a=of(a), type="u8", device=device),
    ]
    for call in calls:
        expected = call(lambda x: np.asarray(x, np.uint8))
        assert_allclose(fetch(call(lambda x: place(loud(x)))), expected, atol=1e-6)
    assert fetch(ridgeline.evaluate("sum(a == b)", a=place(loud(a)), b=a, device=device)) == a.size
    numbers = np.empty(a.shape, np.uint8)
    ridgeline.copy(place(loud(a)), numbers)
    assert_array_equal(numbers, a)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 1::2], np.s_[:, ::-1]], ids=str)
def test_one_large_sample_is_found_anywhere(view, random, device):
    for row, column in (0, 0), (-1, -1), random.integers(0, 100, 2):
        image, mask = np.zeros((120, 300), np.uint16)[view], np.zeros((120, 300), bool)[view]
        image[row, column], mask.view(np.uint8)[row, column] = 4096, 2
        black = np.zeros_like(image)
        score = ridgeline.ssim(black, image, device=device)
        assert score == ridgeline.ssim(black, image, range=65535, device=device)
        assert ridgeline.matvec(mask, np.ones(mask.shape[1], int)).sum() == 1


@pytest.mark.parametrize(
    ("dtype", "span"), [("?", 1), ("i1", 255), ("u4", 0), ("i8", 0), ("u8", 0)]
)
def test_ssim_has_the_range_of_the_given_type(dtype, span, place, random, device):
    a, b = random.integers(0, 2 if dtype == "?" else 99, (2, 14, 15)).astype(dtype)
    if not span:
        with pytest.raises(ValueError, match="images need the range"):
            ridgeline.ssim(place(a), place(b))
    score = ridgeline.ssim(place(a), place(b), range=None if span else 99, device=device)
    assert score == pytest.approx(reference_ssim(a, b, span or 99), abs=1e-5)


def test_like_matlab_shifts_only_int16(random, device):
    a, b = random.integers(-99, 99, (2, 14, 15), np.int16)
    for pair, same in (
        ((a, b), {"a": a + 32768.0, "b": b + 32768.0, "range": 65535}),
        ((a.astype("i1"), b.astype("i1")), {"a": a * 1.0, "b": b * 1.0, "range": 255}),
    ):
        score = ridgeline.ssim(*pair, like="matlab", device=device)
        assert score == pytest.approx(ridgeline.ssim(**same, like="matlab"), abs=1e-6)


@pytest.mark.parametrize(("dtype", "large"), [("u2", 4096), ("i2", -4096), ("i4", 65536)])
def test_few_bits_in_a_wide_type_need_a_range(dtype, large, place, random, device):
    a, b = random.integers(0, abs(large), (2, 14, 15, 2), dtype)
    span = 256**a.itemsize - 1

    def score(**options):
        return ridgeline.ssim(place(a), place(b), device=device, **options)

    with pytest.raises(ValueError, match="range=4095"):
        score()
    assert score(like="wang") == score(range=span) != score(range=4095)
    assert np.isnan(score(c1=1, c2=9).psnr)
    b[0, 0, 1] = large
    assert score() == score(range=span)
    assert score(c1=1, c2=9).psnr == score(c1=1, c2=9, range=span).psnr
    with pytest.raises(ValueError, match="range=4095"):
        score(background=0)


@pytest.mark.parametrize("name", ["sobel-x", "Sobel-Y", "laplacian"])
@pytest.mark.parametrize(("dtype", "signed"), [("?", "i2"), ("u1", "i2"), ("u2", "i4")])
def test_derivatives_keep_their_sign(name, dtype, signed, random, device):
    image = (random.integers(0, 2, (8, 9)) * -1).astype(dtype)
    expected = ndimage.correlate(
        image.astype(signed), ridgeline.named_kernel(name), mode="constant"
    )
    assert_array_equal(ridgeline.correlate(image, name, device=device), expected, strict=True)
    assert ridgeline.correlate(image, name, type="u8").dtype == np.uint8


@pytest.mark.parametrize("kernel", ["sharpen", "box:3", "gaussian:3:0.01", [[-1, 0, 1]]], ids=str)
def test_other_kernels_keep_the_type(kernel):
    assert ridgeline.correlate(np.ones((4, 4), np.uint8), kernel).dtype == np.uint8


@pytest.mark.parametrize("shape", ["same", "full", "valid"])
def test_one_axis(shape, place, random, device):
    x, kernel = random.random(20), random.random(5)
    got = ridgeline.convolve(place(x)[::-1], kernel, shape=shape, device=device)
    assert_allclose(fetch(got), np.convolve(x[::-1], kernel, shape), strict=True)


def test_vectors_and_lists(random, device):
    assert ridgeline.correlate([1, 2, 3], [1, 10], anchor=0, device=device).tolist() == [21, 32, 3]
    assert ridgeline.correlate([[1, 2], [3, 4]], [1, 10], anchor=[0]).tolist() == [[21, 2], [43, 4]]
    x, y = random.random((2, 40))
    blurred = ridgeline.correlate(x, "gaussian:9:1", border="symmetric", device=device)
    assert_allclose(blurred, ndimage.gaussian_filter(x, 1))
    score = ridgeline.ssim(x, y, range=1, map=True, device=device)
    assert score == pytest.approx(reference_ssim(x, y, 1)) and score.map.shape == (30,)
    score = ridgeline.ssim(x, y, range=1, like="skimage", device=device)
    assert score == pytest.approx(reference_ssim(x, y, 1, win_size=7))


@pytest.mark.parametrize("shape", [(0,), (1, 0), (0, 5, 3), (0, 5, 5, 3)])
def test_an_empty_image_stays_empty(shape, device):
    assert ridgeline.correlate(np.ones(shape, int), [1, 1], device=device).shape == shape


@pytest.mark.parametrize(("ndim", "axis"), [(n, axis) for n in (3, 4) for axis in range(-n, n)])
def test_channel_axis(ndim, axis, random, device):
    last = random.random((2, 2, 13, 14, 5))[(slice(None), *[0] * (4 - ndim))]
    a, b = np.ascontiguousarray(np.moveaxis(last, -1, axis % ndim + 1))
    kernel = KERNEL.reshape(*[1] * (ndim - 3), 2, 3, 1)
    expected = np.moveaxis(ndimage.correlate(last[0], kernel, mode="constant"), -1, axis)
    got = ridgeline.correlate(a, KERNEL, channel_axis=axis, device=device)
    assert_allclose(got, expected, atol=1e-13)
    assert got.flags.c_contiguous
    full = ridgeline.convolve(last[0], KERNEL, shape="full", channel_axis=-1)
    out = np.empty_like(np.moveaxis(full, -1, axis))
    ridgeline.convolve(a, KERNEL, shape="full", channel_axis=axis, out=out, device=device)
    assert_allclose(out, np.moveaxis(full, -1, axis), atol=1e-13)

    score = ridgeline.ssim(a, b, range=1, map=True, channel_axis=axis, device=device)
    planes = zip(*np.moveaxis(last, -1, -3).reshape(2, -1, 13, 14), strict=True)
    each = np.reshape([reference_ssim(*pair, 1) for pair in planes], (*last.shape[1:-3], 5))
    assert_allclose(score.channels, each, atol=1e-12, strict=True)
    assert_allclose(np.moveaxis(score.map, axis, -1).mean(axis=(-3, -2)), each, atol=1e-12)


def test_like_torchmetrics_takes_nchw(random, device):
    a, b = random.random((2, 2, 3, 13, 14))
    options = {"like": "torchmetrics", "range": 1, "device": device}
    score = ridgeline.ssim(a, b, **options)
    assert score.channels[1, 2] == pytest.approx(ridgeline.ssim(a[1, 2], b[1, 2], **options))
    last = [np.moveaxis(image, 1, -1) for image in (a, b)]
    assert score == pytest.approx(ridgeline.ssim(*last, **options))


STACK, BATCH = np.ones((2, 12, 13)), np.ones((2, 3, 12, 5))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("correlate(STACK, KERNEL)", ValueError, "channel_axis=0"),
        ("convolve(BATCH, KERNEL)", ValueError, "channel_axis=1"),
        ("ssim(BATCH, BATCH, range=1)", ValueError, "channel_axis=1"),
        ("ssim(STACK, STACK, range=1, like='torchmetrics')", ValueError, "channel_axis=0"),
        ("correlate(STACK, KERNEL, channel_axis=3)", ValueError, "is 3, but image has 3 axes"),
        ("correlate(STACK, KERNEL, channel_axis=-4)", ValueError, "is -4"),
        ("correlate(STACK, KERNEL, channel_axis=True)", TypeError, "whole number"),
        ("correlate(STACK, KERNEL, channel_axis=0.0)", TypeError, "whole number"),
        ("correlate(STACK[0], KERNEL, channel_axis=0)", ValueError, "needs 3 or 4 axes"),
        ("correlate(STACK, KERNEL, channel_axis=0, out=BATCH)", ValueError, r"has \(2, 12, 13\)"),
        ("correlate(STACK[0], KERNEL, out=np.ones((12, 1), int))", ValueError, "out.*12"),
        ("ssim(STACK, STACK, range=1, channel_axis=0, map=BATCH)", ValueError, r"\(2, 2, 3\)"),
        ("correlate(BATCH[None], KERNEL)", ValueError, "an image has 1 to 4"),
        ("correlate(1, KERNEL)", ValueError, "has 0 axes"),
        ("correlate([1, 2], KERNEL)", ValueError, "needs a vector"),
        ("correlate([], [1], shape='full')", ValueError, "empty"),
        ("ssim(STACK[0] > 0, STACK[0].astype('u1'))", ValueError, "a is bool, but b is u8"),
        ("ssim(STACK.T > 0, STACK.T > 0, background=0)", ValueError, "no opacity"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        eval("ridgeline." + call)
