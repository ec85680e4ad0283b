"""`ridge window`, `ridge gaussian` and --axes, against SciPy."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage


def run(ridge, command, image, *words, **how):
    image = ridge.save("in.npy", image) if isinstance(image, np.ndarray) else image
    ridge.compute(command, image, *words, "-o", "out.npy", "--verify", **how)
    return np.load(ridge.folder / "out.npy")


def test_a_photograph_keeps_its_channels_apart(ridge, noise):
    pixels = noise((20, 30, 3))
    Image.fromarray(pixels).save(ridge.folder / "in.png")
    ridge.compute("window", "in.png", "Median", "--size", "3x5", "-o", "out.png")
    assert_array_equal(
        Image.open(ridge.folder / "out.png"), ndimage.median_filter(pixels, (3, 5, 1))
    )
    (record,) = ridge.records("window", "in.png", "mean", "--size", "3", "-o", "out.png")
    means = ndimage.uniform_filter(pixels.astype(float), (3, 3, 1))
    assert_array_equal(Image.open(ridge.folder / "out.png"), means.round())
    assert (record["aggregate"], record["type"], record["shape"]) == ("mean", "u8", [20, 30, 3])
    assert_allclose(run(ridge, "window", "in.png", "mean", "--size", "3"), means, atol=1e-12)
    words = "in.png", "std", "--size", "3", "-o", "std.png"
    assert "--type" in ridge.refuses(*words, command="window")


@pytest.mark.parametrize("axes", [["--axes", "0,1,2"], ["--axes=-3, -2, -1"], []])
def test_a_stack_of_pages_is_a_volume(ridge, noise, axes):
    stack = noise((6, 10, 12), "u2")
    tifffile.imwrite(ridge.folder / "in.tif", stack, imagej=True)
    ridge.compute(
        "window",
        "in.tif",
        "percentile",
        "--percentile",
        "30",
        "--size",
        "3,2,4",
        *axes,
        "-o",
        "out.tif",
    )
    expected = ndimage.percentile_filter(stack, 30, (3, 2, 4))
    assert_array_equal(tifffile.imread(ridge.folder / "out.tif"), expected)


def test_pages_are_otherwise_a_batch(ridge, noise):
    stack = noise((6, 10, 12), "f4")
    tifffile.imwrite(ridge.folder / "in.tif", stack, photometric="minisblack")
    ridge.compute("gaussian", "in.tif", "--sigma", "1.5", "-o", "out.tif")
    expected = ndimage.gaussian_filter(stack, (0, 1.5, 1.5))
    assert_allclose(tifffile.imread(ridge.folder / "out.tif"), expected, atol=1e-4)


def test_a_kernel_of_three_axes_can_change_the_number_of_pages(ridge, noise):
    stack, kernel = noise((6, 10, 12), "f4"), noise((3, 2, 4), "f8") / 100
    tifffile.imwrite(ridge.folder / "in.tif", stack, imagej=True)
    words = "--axes", "0,1,2", "--shape", "valid", "-o", "out.tif"
    ridge.conv("in.tif", ridge.save("kernel.npy", kernel), *words)
    expected = ndimage.correlate(stack, kernel)[1:-1, 1:, 2:-1]
    assert_allclose(tifffile.imread(ridge.folder / "out.tif"), expected, atol=1e-3)


def test_a_volume_in_a_npy_file_becomes_pages(ridge, noise):
    volume = noise((6, 10, 12), "f8")
    ridge.compute("gaussian", ridge.save("in.npy", volume), "--sigma", "0.7,1,2", "-o", "out.tif")
    expected = ndimage.gaussian_filter(volume, (0.7, 1, 2))
    assert_allclose(tifffile.imread(ridge.folder / "out.tif"), expected, atol=1e-12)


def test_one_axis(ridge, noise):
    x = noise((7, 9, 8), "f8")
    got = run(ridge, "conv", x, "-", "--axes", "1", "--anchor", "0", input=b"1\n2\n4\n")
    assert_allclose(got, ndimage.correlate1d(x, [1, 2, 4], 1, mode="constant", origin=-1))
    got = run(ridge, "conv", x, "box:3", "--axes", "2,0", "--border", "wrap")
    assert_allclose(got, ndimage.uniform_filter(x, (3, 1, 3), mode="wrap"))
    signal = x[0, 0]
    assert_array_equal(
        run(ridge, "window", signal, "max", "--size", "3"), ndimage.maximum_filter(signal, 3)
    )
    assert_allclose(
        run(ridge, "gaussian", signal, "--sigma", "1"), ndimage.gaussian_filter(signal, 1)
    )


def test_a_footprint_from_text_and_nan_left_out(ridge, noise):
    x, cross = noise((9, 11), "f8"), ndimage.generate_binary_structure(2, 1)
    x[4, 4] = np.nan
    words = "sum", "--footprint", "-", "--nan", "omit", "--fill", "2"
    got = run(ridge, "window", x, *words, input=b"0 1 0\n1 1 1\n0 1 0\n")
    assert_allclose(
        got, ndimage.generic_filter(x, np.nansum, footprint=cross, mode="constant", cval=2)
    )


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("window mode --size 3", 2, "min|max"),
        ("window min", 2, "--size"),
        ("window percentile --size 3", 2, "--percentile"),
        ("window min --size 3 --type f32", 2, "drop --type"),
        ("window min --size 2.5", 2, "whole numbers"),
        ("window min --size 3,", 2, "whole numbers"),
        ("window min --size 1,1,1,1,1", 2, "up to 4"),
        ("window min --size 3 --axes 0 --channel-axis 1", 2, "drop --channel-axis"),
        ("window min --size 0", 1, "at least 1"),
        ("window min --size 3,3,3", 1, "3 numbers"),
        ("window min --size 3 --axes 0,2", 1, "no axis 2"),
        ("window median --size 2000", 1, "limit"),
        ("gaussian", 2, "--sigma"),
        ("gaussian --sigma -1", 1, "0 or more"),
        ("conv sobel-x --axes 0", 1, "vector"),
    ],
)
def test_refusals(ridge, words, status, message):
    command, *rest = words.split()
    image = ridge.save("in.npy", np.zeros((4, 5), np.uint8))
    assert message in ridge.refuses(image, *rest, "-o", "out.npy", command=command, status=status)
