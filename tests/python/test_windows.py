"""Windows along any axes, against scipy.ndimage."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

ndimage = pytest.importorskip("scipy.ndimage")

MODES = {
    "zero": "constant",
    "replicate": "nearest",
    "symmetric": "reflect",
    "mirror": "mirror",
    "wrap": "wrap",
}
PICKED = {
    "min": ndimage.minimum_filter,
    "max": ndimage.maximum_filter,
    "median": ndimage.median_filter,
    "percentile": ndimage.percentile_filter,
    "open": ndimage.grey_opening,
    "close": ndimage.grey_closing,
}
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8", "f4", "f8", ">f4"]


def random_case(random, most_length):
    """An array in any order of its axes, some of those, and a length for each."""
    ndim = random.integers(1, 6)
    x = random.random(random.integers(most_length, round(3000 ** (1 / ndim)) + most_length, ndim))
    axes = tuple(sorted(random.permutation(ndim)[: random.integers(1, min(ndim, 4) + 1)].tolist()))
    lengths = tuple(random.integers(1, most_length + 1, len(axes)).tolist())
    return x.transpose(random.permutation(ndim)), axes, lengths, random.choice(list(MODES))


def spread(window, axes, ndim):
    return np.expand_dims(window, [axis for axis in range(ndim) if axis not in axes])


@pytest.mark.parametrize("name", PICKED)
def test_picked_values_equal_scipys(name, random, device):
    for trial in range(25):
        x, axes, lengths, border = random_case(random, 4)
        x = (x * 120).astype(TYPES[trial % len(TYPES)])
        mask = (random.random(lengths) < 0.7) | (trial % 2 == 0)
        mask.flat[-1] = True
        window = {"footprint": mask} if trial % 2 else {"size": lengths}
        own = {"percentile": int(random.integers(-100, 101))} if name == "percentile" else {}
        got = ridgeline.window(x, name, axes=axes, border=border, device=device, **window, **own)
        # With one axis, SciPy's rank filters get some footprints with holes wrong.
        whole, mode = spread(mask, axes, x.ndim)[None], MODES[border]
        assert_array_equal(got, PICKED[name](x[None], footprint=whole, mode=mode, **own)[0])
        assert got.dtype == x.dtype.newbyteorder("=")


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
def test_statistics(name, random, device):
    for trial in range(12):
        x, axes, lengths, border = random_case(random, 3)
        x = (x * 120)[(np.s_[:4],) * (x.ndim - 1)].astype(TYPES[trial % len(TYPES)])
        got = ridgeline.window(x, name, lengths, axes=axes, border=border, device=device)
        whole, mode = spread(np.ones(lengths), axes, x.ndim), MODES[border]
        expected = ndimage.generic_filter(
            x.astype(float), getattr(np, name), None, whole, mode=mode
        )
        assert got.dtype == ("f4" if x.dtype.str[1:] == "f4" else "f8")
        assert_allclose(got, expected, rtol=4 * np.finfo(got.dtype).eps + 1e-12, atol=1e-12)


def test_convolution_and_gaussians(random, device):
    for _ in range(20):
        x, axes, lengths, border = random_case(random, 4)
        kernel, sigma = random.random(lengths), random.choice([0, 0.6, 1.3], len(axes))
        how, mode = {"axes": axes, "border": border, "device": device}, MODES[border]
        expected = ndimage.convolve(x, spread(kernel, axes, x.ndim), mode=mode)
        assert_allclose(ridgeline.convolve(x, kernel, **how), expected, rtol=1e-12)
        expected = ndimage.gaussian_filter(x, sigma, mode=mode, truncate=2.5, axes=axes)
        assert_allclose(ridgeline.gaussian(x, sigma, truncate=2.5, **how), expected, rtol=1e-12)
        expected = ndimage.uniform_filter(x, 3, mode=mode, axes=axes)
        assert_allclose(ridgeline.correlate(x, "box:3", **how), expected, rtol=1e-12)


def test_a_kernels_axes_are_in_the_order_that_they_are_named(random, device):
    x, kernel = random.random((6, 7, 8)), random.random((2, 3, 4))
    got = ridgeline.correlate(x, kernel, axes=(-1, 0, 1), anchor=(0, 1, 2), device=device)
    turned = kernel.transpose(1, 2, 0)
    assert_allclose(got, ndimage.correlate(x, turned, mode="constant", origin=(0, 0, -1)))
    full = ridgeline.correlate(x, kernel, axes=(2, 0, 1), shape="full", device=device)
    assert full.shape == (8, 10, 9)


@pytest.mark.parametrize(
    ("shape", "options", "size"),
    [
        ((9, 8, 3), {"size": 3}, (3, 3, 1)),
        ((5, 9, 8), {"size": (3, 5), "channel_axis": 0}, (1, 3, 5)),
        ((2, 3, 9, 8), {"size": 3, "channel_axis": 1}, (1, 1, 3, 3)),
        ((2, 9, 8, 3), {"size": 3}, (1, 3, 3, 1)),
        ((5, 9, 8), {"size": (3, 2, 5)}, (3, 2, 5)),
        ((9, 8), {"footprint": [1, 1, 1]}, (1, 3)),
        ((9,), {"size": 4}, 4),
    ],
)
def test_default_axes(shape, options, size, random, device):
    x = random.random(shape)
    assert_array_equal(
        ridgeline.window(x, "median", device=device, **options), ndimage.median_filter(x, size)
    )


@pytest.mark.parametrize("size", [3, 4, 17])
def test_a_median_passes_on_nan_or_leaves_it_out(size, random, device):
    x = np.where(random.random((24, 40)) < 0.01, np.nan, random.random((24, 40))).astype("f4")
    x[:3, :3] = np.nan
    plain = ridgeline.window(x, "median", size, device=device)
    assert_array_equal(np.isnan(plain), ndimage.maximum_filter(np.isnan(x), size))

    def upper_median(values):
        kept = np.sort(values[~np.isnan(values)])
        return kept[len(kept) // 2] if len(kept) else np.nan

    got = ridgeline.window(x, "median", size, nan="omit", device=device)
    assert_array_equal(got, ndimage.generic_filter(x, upper_median, size))


def test_types(device):
    mask = np.array([[0, 0, 0, 1]], bool)
    grown = ridgeline.window(mask, "max", 3, device=device)
    assert_array_equal(grown, np.array([[0, 0, 1, 1]], bool), strict=True)
    counts = ridgeline.window(mask, "sum", (1, 3), type="i64", border="zero", device=device)
    assert_array_equal(counts, np.array([[0, 0, 1, 1]]), strict=True)
    halves = np.array([0, 1, 2, 3], np.uint8)
    assert ridgeline.window(halves, "mean", 2, type="u8", device=device).tolist() == [0, 0, 2, 2]
    assert ridgeline.window(np.ones((0, 4)), "min", 3, device=device).shape == (0, 4)
    assert ridgeline.gaussian(np.ones((0, 4)), 1, device=device).shape == (0, 4)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("either size", {}),
        ("either size", {"size": 3, "footprint": [[1]]}),
        ("whole", {"size": 2.5}),
        ("at least 1", {"size": 0}),
        ("3 numbers", {"size": (3, 3, 3)}),
        ("1 numbers", {"size": [3]}),
        ("no axis 2", {"size": 3, "axes": 2}),
        ("1 to 4", {"size": 3, "axes": ()}),
        ("goes with percentile", {"size": 3, "percentile": 5}),
        ("takes no type", {"size": 3, "type": "f32"}),
        ("cannot hold", {"size": 3, "fill": -1}),
        ("propagate", {"size": 3, "nan": "skip"}),
        ("symmetric", {"size": 3, "border": "reflect"}),
        ("shape", {"size": 3, "out": np.zeros((3, 3), np.uint8)}),
        ("limit", {"size": 10**6}),
    ],
)
def test_refusals(words, options):
    with pytest.raises(ValueError, match=words):
        ridgeline.window(np.zeros((4, 5), np.uint8), "min", **options)


def test_a_volume_is_not_taken_for_channels():
    with pytest.raises(ValueError, match="channel_axis"):
        ridgeline.gaussian(np.zeros((6, 7, 8)), 1)
    with pytest.raises(ValueError, match="axes"):
        ridgeline.correlate(np.zeros((6, 7, 3)), np.ones((3, 3, 3)))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "f4", "?"])
def test_psnr_is_that_of_ssim(dtype, random, device):
    top = 1.9 if dtype == "?" else 100 if dtype[1] == "1" else 60000 if dtype == "u2" else 1e6
    a, b = (random.random((2, 20, 30, 3)) * top).astype("i4").astype(dtype)
    how = {"range": 1e6 if dtype == "f4" else None, "device": device}
    assert ridgeline.psnr(a, b, **how) == pytest.approx(ridgeline.ssim(a, b, **how).psnr, rel=1e-6)
    assert ridgeline.psnr(a, a, **how) == np.inf
    if dtype in ("f4", "u2"):
        with pytest.raises(ValueError, match="range"):
            ridgeline.psnr(a // 100, b // 100)
