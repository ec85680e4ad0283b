"""ridge ssim --multiscale and --volume."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image


def score(ridge, a, b, *words):
    return ridge.records("ssim", ridge.save("a.npy", a), ridge.save("b.npy", b), *words)[-1]


def test_multiscale_on_files_folders_and_videos(ridge):
    y, x = np.mgrid[:181, :200]
    a = ((x * y + 3 * x) % 256).astype(np.uint8)
    b = a // 32 * 24 + (x % 7 * y % 40).astype(np.uint8)
    for name, image in zip("ab", (a, b), strict=True):
        (ridge.folder / name).mkdir()
        Image.fromarray(image).save(ridge.folder / name / "1.png")
        frame = b"FRAME\n" + image.tobytes()
        (ridge.folder / f"{name}.y4m").write_bytes(b"YUV4MPEG2 W200 H181 Cmono\n" + 2 * frame)
    for names in (["a/1.png", "b/1.png"], ["a", "b"], ["a.y4m", "b.y4m"]):
        for line in ridge.records("ssim", *names, "--multiscale"):
            assert line["ssim"] == pytest.approx(0.90111791, abs=1e-6)  # From pytorch-msssim 1.0.0.
            assert line["convention"] == "wang with --multiscale"


def test_scales_lay_alpha_over_white(ridge, twins):
    pair = twins((41, 45, 4))
    for name, image in zip("ab", pair, strict=True):
        Image.fromarray(image).save(ridge.folder / f"{name}.png")
    flat = [255 + (x[..., :3] - 255.0) * x[..., 3:] / 255 for x in pair]
    expected = score(ridge, *flat, "--scales", "3", "--range", "255")
    (got,) = ridge.records("ssim", "a.png", "b.png", "--scales", "3")
    assert_allclose(got["channels"], expected["channels"], atol=1e-6)


def test_volumes_from_arrays_and_stacks(ridge, twins):
    peer = pytest.importorskip("skimage.metrics").structural_similarity
    tifffile = pytest.importorskip("tifffile")
    a, b = twins((9, 10, 12))
    expected, values = peer(a, b, full=True)
    words = "--volume", "--like", "skimage"
    assert score(ridge, a, b, *words, "--map", "map.npy")["ssim"] == pytest.approx(
        expected, abs=1e-6
    )
    assert_allclose(np.load(ridge.folder / "map.npy"), values[3:-3, 3:-3, 3:-3], atol=1e-5)
    tifffile.imwrite(ridge.folder / "a.tif", a)
    (line,) = ridge.records("ssim", "a.tif", "b.npy", *words, "--map", "map.tif")
    assert line["ssim"] == pytest.approx(expected, abs=1e-6)
    assert_allclose(tifffile.imread(ridge.folder / "map.tif"), values[3:-3, 3:-3, 3:-3], atol=1e-5)
    line = score(
        ridge, np.stack([a, a]), np.stack([b, a]), *words, "--channel-axis", "0", "-o", "map.npy"
    )
    assert_allclose(line["channels"], [expected, 1], atol=1e-6)
    assert np.load(ridge.folder / "map.npy").shape == (2, 3, 4, 6)


def test_folders_of_volumes_map_the_worst(ridge, twins):
    a, b = twins((11, 12, 13))
    for folder, volumes in (("a", (a, a)), ("b", (a, b))):
        (ridge.folder / folder).mkdir()
        for i, volume in enumerate(volumes):
            ridge.save(f"{folder}/{i}.npy", volume)
    first, second, _ = ridge.records("ssim", "a", "b", "--volume", "--map", "worst.npy")
    worst = np.load(ridge.folder / "worst.npy")
    assert first["ssim"] == 1 and worst.shape == (1, 2, 3)
    assert worst.mean() == pytest.approx(second["ssim"], abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "words", "status", "message"),
    [
        ((160, 200), ["--multiscale"], 1, "at least 161"),
        ((200, 200), ["--multiscale", "--map", "m.npy"], 2, "no map"),
        ((200, 200), ["--scales", "6"], 2, "at most 5"),
        ((20, 20), ["--volume"], 1, "needs a stack"),
        ((5, 20, 20), ["--volume"], 1, "5 slices, fewer than the window's 11"),
        ((2, 12, 12, 12), ["--volume"], 1, "--channel-axis 0"),
        ((12, 12, 12), ["--volume", "--map", "m.png"], 2, "no picture"),
    ],
)
def test_refusals(ridge, shape, words, status, message):
    name = ridge.save("a.npy", np.zeros(shape, np.uint8))
    assert message in ridge.refuses(name, name, *words, command="ssim", status=status)
