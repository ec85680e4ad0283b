"""What an image file says about its samples: how it is kept, and how ssim and map use it."""

import io
import struct

import numpy as np
import pytest
import tifffile
from image_files import npy, pillow, png, png_chunk, tiff
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

KINDS = {"jpg": "JPEG", "png": "PNG", "tif": "TIFF", "webp": "WEBP"}
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def put(ridge, name, data):
    (ridge.folder / name).write_bytes(data)
    return name


def turned(pixels, orientation, kind, **how):
    exif = Image.Exif()
    exif[0x10F], exif[0x112] = "Camera", orientation
    return pillow(pixels, kind, exif=exif, lossless=True, **how)


def shown(source):
    return np.asarray(ImageOps.exif_transpose(Image.open(source)))


def score(ridge, a, b, *words):
    return ridge.records("ssim", put(ridge, "a", a), put(ridge, "b", b), *words)[-1]


def refuses(ridge, a, b, *words):
    return ridge.refuses(put(ridge, "a", a), put(ridge, "b", b), *words, command="ssim")


def tags_of(ridge, name, page=0):
    with tifffile.TiffFile(ridge.folder / name) as file:
        return {tag.code: tag.value for tag in file.pages[page].tags}


# ---- Orientation, profile and resolution ----


@pytest.mark.parametrize("target", KINDS)
@pytest.mark.parametrize("source", KINDS)
def test_copied_between_formats(ridge, noise, source, target):
    data = turned(noise((8, 16, 3)), 6, KINDS[source], icc_profile=PROFILE, dpi=(300, 150))
    ridge.conv(put(ridge, "in", data), "box:3", "-o", name := f"out.{target}")
    assert ridge.stderr == ""
    written = Image.open(ridge.folder / name)
    assert written.info["icc_profile"] == PROFILE
    assert shown(ridge.folder / name).shape == (16, 8, 3)
    if source != "webp":  # Pillow gives that no resolution, so read ours back through a TIFF.
        ridge.conv(name, "box:1", "-o", "again.tif")
        read = ridge.folder / ("again.tif" if target == "webp" else name)
        assert_allclose(np.float64(Image.open(read).info["dpi"]), (300, 150), atol=0.02)


def test_png_keeps_its_gamma(ridge, noise):
    gamma = png_chunk(b"gAMA", struct.pack(">I", 100000))
    ridge.conv(put(ridge, "in", png(noise((4, 4)), 8, 0, chunks=gamma)), "box:3", "-o", "out.png")
    assert Image.open(ridge.folder / "out.png").info == {"gamma": 1}


def test_a_profile_goes_only_with_its_colours(ridge):
    inks = PROFILE[:16] + b"CMYK" + PROFILE[20:]
    put(ridge, "in", pillow(Image.new("CMYK", (8, 8)), "TIFF", icc_profile=inks))
    for name, expected in (("out.jpg", inks), ("out.png", None)):
        ridge.conv("in", "box:3", "-o", name)
        assert Image.open(ridge.folder / name).info.get("icc_profile") == expected


def test_npy_cannot_hold_an_orientation(ridge, noise):
    assert ridge.decode(turned(noise((8, 16)), 6, "JPEG")).shape == (8, 16)
    assert "orientation 6" in ridge.stderr


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_are_compared_as_they_are_shown(ridge, twins, orientation):
    a, b = (turned(pixels, orientation, "PNG") for pixels in twins((14, 19, 3)))
    upright = [npy(shown(io.BytesIO(data))) for data in (a, b)]
    expected = score(ridge, *upright, "--map", "upright.npy")["ssim"]
    for other in (b, upright[1]):
        record = score(ridge, a, other, "--map", "map.npy", "--verify")
        assert record["ssim"] == pytest.approx(expected, abs=1e-6)
        maps = [np.load(ridge.folder / name) for name in ("map.npy", "upright.npy")]
        assert_allclose(*maps, atol=1e-4)
    put(ridge, "b", pillow(shown(io.BytesIO(a)), "PNG"))
    assert ridge.compute("map", "max(abs(a - b))", "a=a", "b=b") == b"0\n"
    for expression in ("a", "a + 0 * b"):
        ridge.compute("map", expression, "a=a", "b=b", "--type", "u8", "-o", "out.png")
        assert_array_equal(shown(ridge.folder / "out.png"), shown(io.BytesIO(a)))


def test_differing_profiles_are_noted(ridge, noise):
    a, b = (pillow(noise((12, 12, 3)), "JPEG", icc_profile=PROFILE + end) for end in (b"", b"1234"))
    score(ridge, a, b)
    assert "different colour profiles" in ridge.stderr


# ---- GeoTIFF ----

SCALE, TIEPOINTS, MATRIX, NODATA, RPC = 33550, 33922, 34264, 42113, 50844
GEO = {
    SCALE: (30.0, 10.0, 0.0),
    TIEPOINTS: (0.0, 0.0, 0.0, 5e5, 4e6, 0.0),
    34735: (1, 1, 0, 1, 3072, 0, 1, 32633),
    34736: (6378137.0, 298.25),
    34737: "WGS 84 / UTM zone 33N|",
    NODATA: "-9999",
}


def extratags(tags):
    codes = {str: "s", float: "d", int: "H"}
    return [(tag, codes[type(value[0])], len(value), value) for tag, value in tags.items()]


def test_georeference_is_copied(ridge, noise):
    put(ridge, "in.tif", tiff(noise((9, 9), "f4"), extratags=extratags(GEO)))
    ridge.conv("in.tif", "box:3", "-o", "out.tif")
    assert {tag: tags_of(ridge, "out.tif")[tag] for tag in GEO} == GEO
    put(ridge, "mask.png", pillow(noise((9, 9)), "PNG"))
    ridge.compute("map", "m * a", "m=mask.png", "a=in.tif", "-o", "out.tif")
    tags = tags_of(ridge, "out.tif")
    assert tags[TIEPOINTS] == GEO[TIEPOINTS] and NODATA not in tags
    ridge.conv("in.tif", "box:3", "--type", "u8", "-o", "out.png")
    assert "cannot hold the georeference" in ridge.stderr


@pytest.mark.parametrize("words", [[], ["--flip"], ["--anchor", "0,3"]])
@pytest.mark.parametrize("shape", ["full", "valid"])
def test_a_feature_stays_where_it_is_on_the_ground(ridge, shape, words):
    image = np.zeros((15, 17), "f4")
    image[7, 8] = 1
    kernel = ridge.save("k.npy", np.arange(20.0).reshape(4, 5))
    matrix = (2.0, 1.0, 0.0, 100.0, -1.0, 3.0, 0.0, 200.0, *[0.0] * 7, 1.0)
    controls = {TIEPOINTS: tuple(map(float, range(12))), MATRIX: matrix, RPC: (1.0,) * 92}
    with tifffile.TiffWriter(ridge.folder / "in.tif") as file:
        for tags in (GEO, controls):
            file.write(image, extratags=extratags(tags), metadata=None)

    def locate(shape):
        ridge.conv("in.tif", kernel, *words, "--shape", shape, "-o", "out.tif")
        out = tifffile.imread(ridge.folder / "out.tif", key=0)
        row, column = np.unravel_index(out.argmax(), out.shape)
        first, second = tags_of(ridge, "out.tif"), tags_of(ridge, "out.tif", 1)
        assert SCALE not in second
        return [
            first[TIEPOINTS][3] + 30 * column,
            first[TIEPOINTS][4] - 10 * row,
            *np.reshape(second[MATRIX], (4, 4)) @ (column, row, 0, 1),
            *np.subtract(second[TIEPOINTS][6:8], (column, row)),
            *np.subtract(second[RPC][2:4], (row, column)),
        ]

    assert locate(shape) == locate("same")


# ---- Premultiplied alpha ----


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_premultiplied_alpha(ridge, noise, dtype):
    top = np.iinfo(dtype).max
    straight = noise((14, 15, 4), dtype)
    straight[..., :3] = straight[..., :3] // 5 * 5
    straight[..., 3] = straight[..., 3] % 6 * (top // 5)
    straight[straight[..., 3] == 0] = 0
    stored = straight.copy()
    stored[..., :3] = straight[..., :3].astype(int) * straight[..., 3:] // top
    data = tiff(stored, photometric="rgb", extrasamples=["assocalpha"])
    for words in ([], ["--background", "20"]):
        record = score(ridge, data, png(straight, 8 * stored.itemsize, 6), *words)
        assert record["ssim"] == pytest.approx(1, abs=1e-6)

    ridge.conv("a", "box:1", "-o", "out.tif")
    assert tags_of(ridge, "out.tif")[338] == (tifffile.EXTRASAMPLE.ASSOCALPHA,)
    assert_array_equal(tifffile.imread(ridge.folder / "out.tif"), stored)
    ridge.conv("a", "box:1", "-o", "out.png")
    assert_array_equal(ridge.filter("out.png", "box:1"), straight)


# ---- Depth ----


def with_sbit(samples, bits=12):
    return png(samples, 16, 0, chunks=png_chunk(b"sBIT", bytes([bits])))


def with_maximum(samples, largest=4095, **how):
    return tiff(samples, extratags=[(281, "H", 1, largest)], **how)


def packed(samples):
    """tifffile packs 12 bits only with another package."""
    rows = np.packbits(samples[..., None].astype(int) >> np.arange(12)[::-1] & 1)
    data = io.BytesIO(tiff(rows.reshape(len(samples), -1), metadata=None))
    with tifffile.TiffFile(data) as file:
        file.pages[0].tags["ImageWidth"].overwrite(samples.shape[1])
        file.pages[0].tags["BitsPerSample"].overwrite(12)
    return data.getvalue()


DECLARED = {
    "sBIT": with_sbit,
    "sBIT, shifted": lambda samples: with_sbit(samples << 4),
    "sBIT, scaled": lambda samples: with_sbit((samples * (65535 / 4095)).round().astype("u2")),
    "sBIT, replicated": lambda samples: with_sbit(samples << 4 | samples >> 8),
    "BitsPerSample": packed,
    "MaxSampleValue": with_maximum,
}


@pytest.mark.parametrize("bits", [12, 8])
@pytest.mark.parametrize("how", DECLARED)
def test_a_declared_depth_is_the_range(ridge, twins, how, bits):
    a, b = (image.astype("u2") for image in twins((20, 20), 0.3, bits))
    expected = score(ridge, npy(a), npy(b), "--range", "4095")
    record = score(ridge, DECLARED[how](a), DECLARED[how](b))
    assert record["ssim"] == pytest.approx(expected["ssim"], abs=1e-4)
    assert record["psnr"] == pytest.approx(expected["psnr"], abs=0.01)


@pytest.mark.parametrize(
    ("how", "name"), [("sBIT", "png"), ("sBIT", "tif"), ("BitsPerSample", "tif")]
)
def test_conv_keeps_the_depth(ridge, twins, how, name):
    a, b = twins((20, 20), 0.3, 12)
    expected = score(ridge, DECLARED[how](a), npy(b))["ssim"]
    assert expected < 0.9
    ridge.conv("a", "box:1", "-o", f"out.{name}")
    assert ridge.records("ssim", f"out.{name}", "b")[0]["ssim"] == expected


@pytest.mark.parametrize("dtype", ["u2", "i2", "i4"])
def test_an_undeclared_depth_is_not_guessed(ridge, twins, dtype):
    a, b = (image.astype(dtype) for image in twins((20, 20), 0.3, 12))
    assert "add --range" in refuses(ridge, npy(a), tiff(b))
    assert score(ridge, npy(a), npy(b), "--like", "wang")["ssim"] > 0.7
    assert score(ridge, npy(a), npy(b), "--c1", "1", "--c2", "9")["psnr"] == "nan"
    b[-1, -1] = 65536 if dtype == "i4" else 4096
    assert score(ridge, npy(a), npy(b))["ssim"] > 0.7


def test_depths_that_cannot_be_used(ridge, twins):
    a, b = twins((20, 20), 0.3, 10)
    assert "depths differ" in refuses(ridge, with_maximum(a, 1023), with_maximum(b))
    for largest in (255, int(a.max()) - 1):
        assert "add --range" in refuses(ridge, with_maximum(a, largest), npy(b))
    opaque = np.dstack([a, np.full_like(a, 65535)])
    assert "add --range" in refuses(ridge, png(opaque, 16, 4), npy(b))


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_alpha_of_a_shallow_image(ridge, twins, opaque):
    a, _ = twins((20, 20), bits=12)
    pixels = np.dstack([a, np.full_like(a, opaque)])
    a[:5], pixels[:5] = 4095, 0
    data = tiff(
        pixels,
        photometric="minisblack",
        planarconfig=1,
        extrasamples=["unassalpha"],
        extratags=[(281, "H", 2, (4095, 4095))],
    )
    assert score(ridge, data, npy(a))["ssim"] == 1
