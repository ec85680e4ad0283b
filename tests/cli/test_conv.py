"""The values that `ridge conv` computes, against SciPy, OpenCV and Octave."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

CASES = json.loads(Path(__file__).with_name("conv_cases.json").read_text())
TYPES = {"u8": "u1", "u16": "u2", "i16": "i2", "i32": "i4", "f32": "f4", "f64": "f8"}
KERNEL = np.array([[1, -2, 3], [4, 5, -6]])


def correlate(image, kernel, **how):
    return ndimage.correlate(image.astype(float), kernel, **{"mode": "constant", **how})


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_recorded_results_of_other_programs(ridge, case):
    image = np.array(case["image"], float).astype(case["dtype"])
    out = ridge.filter(image, np.array(case["kernel"], float), *case["options"].split())
    assert_allclose(out, np.array(case["output"], float), atol=case["atol"], rtol=case["rtol"])


@pytest.mark.parametrize("name", TYPES)
def test_output_type_saturates(ridge, noise, name):
    image, dtype = noise((9, 11), "u2"), np.dtype(TYPES[name])
    expected = correlate(image, KERNEL)
    if dtype.kind != "f":
        expected = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    out = ridge.filter(image, KERNEL, "--type", name)
    assert_array_equal(out, expected.astype(dtype), strict=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(7, 9), (7, 9, 4), (2, 7, 9, 3)])
def test_channels_and_batches_are_filtered_alone(ridge, noise, shape, order):
    image = np.asarray(noise(shape), order=order)
    kernel = KERNEL.reshape({2: (2, 3), 3: (2, 3, 1), 4: (1, 2, 3, 1)}[len(shape)])
    assert_array_equal(ridge.filter(image, KERNEL, "--type", "f32"), correlate(image, kernel))


def test_grey_output_has_two_axes(ridge, noise):
    image = noise((4, 5, 1))
    assert_array_equal(ridge.filter(image, "box:1"), image[..., 0], strict=True)


def test_fill_implies_the_constant_border(ridge, noise):
    image = noise((4, 5))
    out = ridge.filter(image, KERNEL, "--fill", "-2.5", "--type", "f64")
    assert_array_equal(out, correlate(image, KERNEL, cval=-2.5))


def test_gaussian_on_a_photograph(ridge, photograph):
    pixels = np.asarray(Image.open(photograph), float)
    expected = ndimage.gaussian_filter(pixels, 3, radius=7, axes=(0, 1), mode="mirror")
    out = ridge.filter(photograph, "gaussian:15:3", "--border", "mirror", "--type", "f64")
    assert_allclose(out, expected, rtol=1e-13)


def test_a_file_beats_a_kernel_name_but_a_folder_does_not(ridge, noise):
    image = noise((6, 6), "f8").round()
    (ridge.folder / "sobel-x").write_text("2")
    (ridge.folder / "laplacian").mkdir()
    assert_array_equal(ridge.filter(image, "sobel-x"), 2 * image)
    assert_array_equal(ridge.filter(image, "laplacian"), ndimage.laplace(image, mode="constant"))


@pytest.mark.parametrize("kernel", ["sobel-x", "Sobel-Y", "laplacian"])
@pytest.mark.parametrize(
    ("dtype", "signed"), [("u1", "i2"), ("u2", "i4"), ("?", "i2"), ("f4", "f4")]
)
def test_derivatives_keep_their_sign(ridge, noise, kernel, dtype, signed):
    image = noise((9, 11)) > 127 if dtype == "?" else noise((9, 11), dtype).round()
    values = image.astype(float)
    if kernel == "laplacian":
        expected = ndimage.laplace(values, mode="constant")
    else:
        expected = ndimage.sobel(values, int(kernel == "sobel-x"), mode="constant")
    assert_array_equal(ridge.filter(image, kernel), expected.astype(signed), strict=True)


def test_a_derivative_is_clipped_only_on_request(ridge, noise):
    image = noise((9, 11))
    name = ridge.save("image.npy", image)
    for output in ("out.png", "out.jpg", "out.webp"):
        assert "--type u8" in ridge.refuses(name, "sobel-x", "-o", output)
    expected = ndimage.sobel(image.astype(int), 1, mode="constant").clip(0, 255).astype("u1")
    assert_array_equal(ridge.filter(name, "sobel-x", "--type", "u8"), expected, strict=True)
    assert ridge.filter(name, "sharpen").dtype == "u1"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("ndim", "axis"), [(3, 0), (3, 1), (3, -1), (4, 0), (4, 1), (4, -2), (4, 3)]
)
def test_channel_axis(ridge, noise, ndim, axis, order):
    image = np.asarray(noise((5, 6, 7, 8)[-ndim:]), order=order)
    kernel = np.expand_dims(KERNEL[None] if ndim == 4 else KERNEL, axis)
    out = ridge.filter(image, KERNEL, "--type", "f32", "--channel-axis", str(axis))
    assert_array_equal(out, correlate(image, kernel))


@pytest.mark.parametrize(
    ("shape", "words", "cause"),
    [
        ((6, 20, 5), [], "--channel-axis 0"),
        ((2, 3, 20, 30), [], "--channel-axis 1"),
        ((6, 20, 30), ["--channel-axis", "3"], "no such axis"),
        ((6, 20, 30), ["--channel-axis", "-4"], "no such axis"),
        ((20, 30), ["--channel-axis", "0"], "no channels"),
    ],
)
def test_the_channels_are_not_guessed(ridge, noise, shape, words, cause):
    image = ridge.save("image.npy", noise(shape))
    assert cause in ridge.refuses(image, "box:3", "-o", "out.npy", *words)


def test_one_axis(ridge, noise):
    signal = noise(20, "f8")
    expected = np.correlate(signal, KERNEL[0], "full")
    for kernel in (KERNEL[0], KERNEL[:1].T):
        assert_allclose(ridge.filter(signal, kernel, "--shape", "full"), expected, strict=True)
    smooth = ndimage.gaussian_filter1d(signal, 2, radius=4, mode="mirror")
    assert_allclose(ridge.filter(signal, "gaussian:9:2", "--border", "mirror"), smooth, strict=True)
    for kernel in ("sobel-x", ridge.save("k.npy", KERNEL)):
        assert "1-D" in ridge.refuses("image.npy", kernel, "-o", "out.npy")


def test_a_vector_kernel_is_one_row(ridge, noise):
    image = noise((4, 5))
    out = ridge.filter(image, KERNEL[0], "--type", "f32")
    assert_array_equal(out, correlate(image, KERNEL[:1]))


@pytest.mark.parametrize(
    ("kernel", "words", "cause"),
    [
        (np.zeros((0, 3)), [], "empty"),
        (np.ones((2, 2, 2)), [], "kernel"),
        (np.array([[1, np.nan]]), [], "finite"),
        (np.ones((5, 5)), ["--shape", "valid"], "window"),
        (np.ones((3, 3)), ["--anchor", "0,3"], "index"),
        ("gaussian:5", [], "gaussian:SIZE:SIGMA"),
        ("box:4097", [], "ridge: box:4097: the kernel's size is 4097"),
        ("missing.txt", [], "missing.txt: No such file"),
    ],
)
def test_bad_kernel(ridge, noise, kernel, words, cause):
    if isinstance(kernel, np.ndarray):
        kernel = ridge.save("k.npy", kernel)
    image = ridge.save("image.npy", noise((4, 4)))
    assert cause in ridge.refuses(image, kernel, "-o", "out.npy", *words)
