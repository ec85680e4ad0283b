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
@pytest.mark.parametrize("shape", [(7, 9), (7, 9, 5), (2, 7, 9, 3)])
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
        ("missing.txt", [], "missing.txt: No such file"),
    ],
)
def test_bad_kernel(ridge, noise, kernel, words, cause):
    if isinstance(kernel, np.ndarray):
        kernel = ridge.save("k.npy", kernel)
    image = ridge.save("image.npy", noise((4, 4)))
    assert cause in ridge.refuses(image, kernel, "-o", "out.npy", *words)
