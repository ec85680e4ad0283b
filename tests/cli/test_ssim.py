"""ridge ssim on one pair of images: its options, its maps and its messages."""

import io
import os

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.metrics import structural_similarity
from systems import posix_only

PADDING = {
    "zero": "constant",
    "replicate": "edge",
    "symmetric": "symmetric",
    "mirror": "reflect",
    "wrap": "wrap",
}


def two_pass_map(a, b, window, border, c1, c2, stride=1, factor=1):
    """The definition, with the means subtracted before anything is squared."""

    def windows(image):
        if border != "valid":
            pads = [(size // 2, size - 1 - size // 2) for size in window.shape]
            image = np.pad(image, pads + [(0, 0)] * (image.ndim - 2), PADDING[border])
        views = np.lib.stride_tricks.sliding_window_view(image, window.shape, axis=(0, 1))
        return views[::stride, ::stride].astype(float)

    def weigh(values):
        return (values * window).sum((-2, -1))

    a, b = windows(a), windows(b)
    mean_a, mean_b = weigh(a), weigh(b)
    a, b = a - mean_a[..., None, None], b - mean_b[..., None, None]
    luminance = (2 * mean_a * mean_b + c1) / (mean_a**2 + mean_b**2 + c1)
    return luminance * (2 * factor * weigh(a * b) + c2) / (factor * weigh(a * a + b * b) + c2)


def score(ridge, a, b, *words, **how):
    names = [
        ridge.save(name, image) if isinstance(image, np.ndarray) else image
        for name, image in (("a.npy", a), ("b.npy", b))
    ]
    (record,) = ridge.records("ssim", *names, *words, **how)
    return record


def png(ridge, name, pixels):
    Image.fromarray(pixels).save(ridge.folder / name)
    return name


@pytest.mark.parametrize("border", ["valid", *PADDING])
@pytest.mark.parametrize("separable", [False, True])
def test_own_window_is_used_as_given(ridge, twins, border, separable):
    """The window is asymmetric, even and unnormalised, and the images are laid out as MATLAB's."""
    a, b = (np.asfortranarray(image / 255) for image in twins((19, 23, 3)))
    generator = np.random.default_rng(2)
    window = generator.random((4, 6)) / 9
    if separable:
        window = np.outer(generator.random(4), generator.random(6)) / 5
    words = ["--window", ridge.save("w.npy", window), "--border", border, "--map", "map.npy"]
    record = score(ridge, a, b, *words, "--c1", "0.01", "--c2", "0.03")
    expected = two_pass_map(a, b, window, border, 0.01, 0.03)
    assert_allclose(np.load(ridge.folder / "map.npy"), expected, rtol=0, atol=1e-12, strict=True)
    assert_allclose(record["channels"], expected.mean((0, 1)), rtol=0, atol=1e-12)
    assert record["ssim"] == pytest.approx(expected.mean(), abs=1e-12)
    assert record["psnr"] == "nan"


def test_options_override_the_preset_and_are_named(ridge, twins):
    a, b = twins((30, 41))
    changes = "--window box:4 --border mirror --covariance sample --stride 3 --k1 0.02 --k2 0.05"
    record = score(ridge, a, b, "--like", "matlab", *changes.split(), "--range", "200")
    expected = two_pass_map(a, b, np.full((4, 4), 1 / 16), "mirror", 4**2, 10**2, 3, 16 / 15)
    assert record["ssim"] == pytest.approx(expected.mean(), abs=1e-5)
    assert record["psnr"] == pytest.approx(10 * np.log10(200**2 / np.mean((a - b * 1.0) ** 2)))
    assert record["convention"] == f"matlab with {changes}"
    assert score(ridge, a, b)["convention"] == "wang"


def test_each_channels_psnr(ridge, twins):
    a, b = twins((20, 20, 3))
    expected = 10 * np.log10(255**2 / ((a * 1.0 - b) ** 2).mean((0, 1)))
    assert_allclose(score(ridge, a, b)["channel_psnr"], expected)


@pytest.mark.parametrize("like", ["wang", "matlab"])
@pytest.mark.parametrize(("dtype", "span"), [("?", 1), ("i1", 255)])
def test_a_widened_type_keeps_its_range(ridge, twins, dtype, span, like):
    a, b = (
        (image // 128 * 255).view(dtype) if span == 1 else image.view(dtype)
        for image in twins((20, 20))
    )
    floats = ((image != 0) * 1.0 if span == 1 else image * 1.0 for image in (a, b))
    expected = score(ridge, *floats, "--range", str(span), "--like", like)
    record = score(ridge, a, b, "--like", like)
    assert_allclose(
        [record["ssim"], record["psnr"]], [expected["ssim"], expected["psnr"]], atol=1e-5
    )
    other = ridge.save("other.npy", np.zeros((20, 20), "u1" if span == 1 else "i2"))
    ridge.compute("ssim", "a.npy", other, status=1)
    assert "types differ" in ridge.stderr


def test_channel_axis(ridge, twins):
    a, b = twins((20, 24, 6))
    expected = score(ridge, a, b, "--channel-axis", "-1", "--map", "last.npy")
    assert "--channel-axis" in ridge.refuses("a.npy", "b.npy", command="ssim")
    stacks = (np.ascontiguousarray(image.transpose(2, 0, 1)) for image in (a, b))
    record = score(ridge, *stacks, "--channel-axis", "0", "--map", "first.npy")
    assert_allclose(record["channels"], expected["channels"], atol=1e-6)
    last, first = (np.load(ridge.folder / name) for name in ("last.npy", "first.npy"))
    assert_allclose(first, last.transpose(2, 0, 1), atol=1e-4)


def test_torchmetrics_takes_nchw(ridge, twins):
    a, b = twins((2, 3, 20, 24))
    words = ["--like", "torchmetrics", "--map", "map.npy"]
    lines = ridge.records("ssim", ridge.save("x.npy", a), ridge.save("y.npy", b), *words)
    assert np.load(ridge.folder / "map.npy").shape == a.shape
    expected = score(ridge, a[1].transpose(1, 2, 0), b[1].transpose(1, 2, 0), *words)
    assert_allclose(lines[1]["channels"], expected["channels"], atol=1e-6)


@pytest.mark.parametrize(
    ("words", "how"),
    [
        (["--like", "skimage"], {}),
        ([], {"gaussian_weights": True, "use_sample_covariance": False}),
        (["--window", "box:5"], {"win_size": 5, "use_sample_covariance": False}),
    ],
)
def test_one_axis(ridge, twins, words, how):
    a, b = twins(50)
    record = score(ridge, a, b, *words, "--map", "map.npy")
    assert record["ssim"] == pytest.approx(structural_similarity(a, b, **how), abs=1e-5)
    assert np.load(ridge.folder / "map.npy").ndim == 1


def test_text_line(ridge, twins):
    record = score(ridge, *twins((20, 20, 3)))
    channels = " ".join(f"{value:.6f}" for value in record["channels"])
    assert ridge.compute("ssim", "a.npy", "b.npy").decode() == (
        f"ssim {record['ssim']:.6f} ({channels})  psnr {record['psnr']:.2f} dB  convention wang\n"
    )


def test_equal_images_pass_the_strictest_min(ridge, photograph):
    record = score(ridge, photograph, photograph, "--min", "1")
    assert (record["ssim"], record["channels"], record["psnr"]) == (1, [1, 1, 1], "inf")


def test_min_fails_but_keeps_the_result_and_the_map(ridge, twins):
    record = score(ridge, *twins((20, 20)), "--min", "0.9999", "--map", "map.npy", status=1)
    assert record["below_min"] == 1
    assert "below --min 0.9999" in ridge.stderr
    assert np.load(ridge.folder / "map.npy").mean() == pytest.approx(record["ssim"], abs=1e-6)


def test_nan_fails_any_min_and_stands_out_in_the_picture(ridge, twins):
    a, b = (image / 255 for image in twins((320, 320)))
    a[0, 1] = np.nan
    record = score(ridge, a, b, "--range", "1", "--min", "-1", "--map", "map.png", status=1)
    assert record["ssim"] == "nan"
    assert "finite" in ridge.stderr
    blue = (np.array(Image.open(ridge.folder / "map.png")) == (0, 200, 255)).all(2)
    assert np.argwhere(blue).tolist() == [[0, 0], [0, 1]]


def test_common_options(ridge, twins):
    a, b = twins((40, 50, 3))
    plain = score(ridge, a, b)
    record = score(ridge, a, b, "--verify", "--explain", "--repeat", "3", "--threads", "1")
    assert record["ssim"] == plain["ssim"]
    assert record["share_of_bound"] <= 1
    assert record["seconds"]["median_total"] > 0
    assert "median call" in ridge.stderr


@posix_only
def test_images_from_pipes(ridge, twins):
    expected = score(ridge, *twins((20, 20)))["ssim"]
    source, sink = os.pipe()
    os.write(sink, (ridge.folder / "b.npy").read_bytes())
    os.close(sink)
    a = (ridge.folder / "a.npy").read_bytes()
    assert score(ridge, "-", f"/dev/fd/{source}", input=a, pass_fds=[source])["ssim"] == expected
    os.close(source)


def test_map_formats_agree(ridge, twins):
    a, b = twins((20, 30, 3))
    score(ridge, a, b, "--map", "map.npy")
    score(ridge, a, b, "-o", "map.tif")
    values = np.load(ridge.folder / "map.npy")
    assert (values.shape, values.dtype) == ((10, 20, 3), np.float32)
    assert_array_equal(tifffile.imread(ridge.folder / "map.tif"), values)
    piped = ridge.compute("ssim", "a.npy", "b.npy", "--map", "-", "--format", "npy")
    assert piped == (ridge.folder / "map.npy").read_bytes()
    assert "convention wang" in ridge.stderr


@pytest.mark.parametrize("name", ["map.png", "map.jpg"])
@pytest.mark.parametrize("damage", [2, 100])
def test_heat_map_is_bright_at_slight_or_heavy_damage(ridge, noise, name, damage):
    a = np.full((200, 400), 100, "u1")
    b = a.copy()
    b[50:100, 300:350] += noise((50, 50)) % (damage + 1)
    score(ridge, a, b, "--border", "mirror", "--map", name)
    lightness = np.array(Image.open(ridge.folder / name).convert("L"))
    assert lightness.shape == (226, 400)
    assert lightness[55:95, 305:345].mean() > 100
    assert lightness[:190, :280].max() == 0
    scale = lightness[208, 40:390].astype(int)
    assert scale[0] > 230 and scale[-1] < 20 and (np.diff(scale[::10]) < 0).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 1), (3, 499), (3, 500), (2, 4000)])
def test_heat_map_of_any_shape(ridge, twins, shape):
    score(ridge, *twins(shape), "--border", "replicate", "--map", "map.png")
    assert Image.open(ridge.folder / "map.png").width == max(300, shape[1])


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("background", [None, 30])
def test_alpha_is_laid_over_the_background(ridge, twins, channels, background):
    a, b = twins((20, 20, channels))

    def flatten(image):
        alpha = image[..., -1:] / 255
        return image[..., :-1] * alpha + (background or 255) * (1 - alpha)

    expected = score(ridge, flatten(a), flatten(b), "--range", "255", "--map", "flat.npy")
    words = ["--map", "map.npy", *(["--background", str(background)] if background else [])]
    record = score(ridge, png(ridge, "a.png", a), png(ridge, "b.png", b), *words)
    assert_allclose(record["channels"], expected["channels"], atol=1e-5)
    assert ("laid over white" in ridge.stderr) == (background is None)
    assert np.load(ridge.folder / "map.npy").shape == np.load(ridge.folder / "flat.npy").shape


@pytest.mark.parametrize("shape", [(20, 21), (20, 21, 3)])
def test_an_image_without_alpha_is_opaque(ridge, noise, shape):
    colours = noise(shape)
    colours[:5] = 255
    with_alpha = np.dstack([colours, np.full(shape[:2], 255, "u1")])
    with_alpha[:5] = 0
    names = png(ridge, "alpha.png", with_alpha), png(ridge, "plain.png", colours)
    assert score(ridge, *names)["ssim"] == 1
    assert score(ridge, *names[::-1])["ssim"] == 1
    assert "alpha.png has alpha" in ridge.stderr
    assert score(ridge, *names, "--background", "0", "--verify")["ssim"] < 0.99
    with_alpha[:5] = 255
    png(ridge, "alpha.png", with_alpha)
    assert score(ridge, *names, "--background", "0", "--map", "map.npy")["ssim"] == 1
    assert np.load(ridge.folder / "map.npy").ndim == len(shape)


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (((20, 30), "u1"), ((21, 30), "u1"), "sizes differ: a.npy is 30x20 and b.npy is 30x21"),
        (((20, 20), "u1"), ((20, 20, 3), "u1"), "channels differ: a.npy has 1 and b.npy has 3"),
        (((20, 20, 4), "u1"), ((20, 20, 3), "u1"), "channels differ"),
        (((20, 20), "u1"), ((20, 20), "u2"), "types differ: a.npy is u8 and b.npy is u16"),
        (((10, 20), "u1"), ((10, 20), "u1"), "10 rows, fewer than the window's 11"),
        (((20, 20), "f4"), ((20, 20), "f4"), "add --range"),
        (((20, 20, 1), "u1"), ((2, 20, 20, 1), "u1"), "b.npy is a batch, but a.npy is one image"),
        (((3, 20, 20, 1), "u1"), ((2, 20, 20, 1), "u1"), "a.npy has 3 images and b.npy has 2"),
    ],
)
def test_images_that_cannot_be_compared(ridge, noise, a, b, cause):
    names = ridge.save("a.npy", noise(*a)), ridge.save("b.npy", noise(*b))
    assert cause in ridge.refuses(*names, "--map", "map.png", command="ssim")


def test_files_that_cannot_be_read(ridge, photograph):
    assert "gone.png: cannot read" in ridge.refuses(photograph, "gone.png", command="ssim")
    (ridge.folder / "cut.png").write_bytes(photograph.read_bytes()[:5000])
    assert "cut.png: " in ridge.refuses(photograph, "cut.png", command="ssim")
    assert ". is a folder" in ridge.refuses(photograph, ".", command="ssim")
    saved = io.BytesIO()
    np.save(saved, np.zeros((0, 3)))
    assert "standard input: " in ridge.refuses(
        photograph, "-", command="ssim", input=saved.getvalue()
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        *((f"--{name} 0", f"--{name} must be above 0") for name in ("c1", "c2", "k1", "k2")),
        ("--range 0", "--range must be above 0"),
        ("--range -1", "--range must be above 0"),
        ("--range inf", "finite"),
        ("--min nan", "finite"),
        ("--min 95", "at most 1"),
        ("--stride 0", "from 1"),
        ("--stride 65", "at most 64"),
        ("--k1 0.1 --c1 2", "same constants"),
        ("--like opencv", "wang|skimage"),
        ("--map map.bmp", ".png"),
        ("--map a.png -o b.png", "drop one"),
        ("-o scores.csv", "redirect"),
        ("--channel-axis last", "axis from 0"),
        ("--size 16x16", "--pixel-format"),
        ("--pixel-format gray", "--size"),
        ("--size 16 --pixel-format gray", "WIDTHxHEIGHT"),
        ("--size 16x16 --pixel-format rgb24", "yuv420p"),
        ("--size 16x16 --pixel-format yuv420p17le", "yuv420p"),
        ("--window -", "standard input"),
    ],
)
def test_wrong_usage(ridge, photograph, words, cause):
    assert cause in ridge.refuses(photograph, "-", *words.split(), command="ssim", status=2)
