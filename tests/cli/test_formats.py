"""Reading and writing images, against NumPy, Pillow and tifffile."""

import io

import numpy as np
import pytest
import tifffile
from image_files import animation, npy, npy_with_header, pillow, pillow_pixels, png, png_chunk, tiff
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms


def assert_same(got, expected):
    assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize(("colour", "channels"), [(0, ()), (4, (2,)), (2, (3,)), (6, (4,))])
def test_read_png(ridge, noise, colour, channels, depth, interlaced):
    image = noise((11, 13, *channels), f"u{depth // 8}")
    assert_same(ridge.decode(png(image, depth, colour, interlaced)), image)


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_shallow_png_spans_0_to_255(ridge, noise, depth):
    levels = noise((11, 13)) >> (8 - depth)
    assert_same(ridge.decode(png(levels, depth, 0)), levels * (255 // (2**depth - 1)))


def test_png_palette_and_transparency(ridge, noise):
    indices, palette = noise((11, 13)) >> 4, noise((16, 4))
    chunks = png_chunk(b"PLTE", palette[:, :3].tobytes())
    assert_same(ridge.decode(png(indices, 4, 3, chunks=chunks)), palette[indices, :3])
    chunks += png_chunk(b"tRNS", palette[:, 3].tobytes())
    assert_same(ridge.decode(png(indices, 4, 3, chunks=chunks)), palette[indices])


def test_png_transparent_grey(ridge):
    data = png(np.array([[7, 8]]), 8, 0, chunks=png_chunk(b"tRNS", b"\0\7"))
    assert ridge.decode(data).tolist() == [[[7, 0], [8, 255]]]


def test_a_flat_png_is_not_mistaken_for_a_truncated_one(ridge):
    image = np.zeros((2000, 2000), "u1")
    assert_same(ridge.decode(pillow(image, "PNG", compress_level=9)), image)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("shape", [(21, 35), (21, 35, 3)])
def test_read_jpeg(ridge, noise, shape, progressive):
    data = pillow(noise(shape), "JPEG", progressive=progressive)
    assert_same(ridge.decode(data), pillow_pixels(data))


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize(
    "how",
    [{"rowsperstrip": 5, "byteorder": ">"}, {"tile": (16, 32), "compression": "zlib"}],
    ids=["strips", "tiles"],
)
def test_read_tiff(ridge, noise, dtype, how):
    image = noise((21, 35, 3), dtype)
    assert_same(ridge.decode(tiff(image, photometric="rgb", **how)), image)


@pytest.mark.parametrize("how", [{"rowsperstrip": 4}, {"tile": (16, 16), "bigtiff": True}])
def test_planar_tiff_to_png(ridge, noise, how):
    planes = noise((3, 21, 35))
    data = tiff(planes, photometric="rgb", planarconfig="separate", **how)
    written = ridge.conv("-", "box:1", "-o", "-", "--format", "png", input=data)
    assert_same(pillow_pixels(written), planes.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("mode", "compression", "read_as"),
    [
        ("RGBA", "tiff_lzw", "RGBA"),
        ("L", "packbits", "L"),
        ("P", "raw", "RGB"),
        ("1", "group4", "L"),
        ("YCbCr", "jpeg", "RGB"),
    ],
)
def test_tiff_from_pillow(ridge, noise, mode, compression, read_as):
    data = pillow(
        Image.fromarray(noise((21, 35, 3))).convert(mode), "TIFF", compression=compression
    )
    assert_same(ridge.decode(data), np.asarray(Image.open(io.BytesIO(data)).convert(read_as)))


def test_tiff_where_zero_is_white(ridge, noise):
    image = noise((5, 6), "u2")
    assert_same(ridge.decode(tiff(image, photometric="miniswhite")), 65535 - image)


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", ">i2", ">i4", ">f4", "<f8", ">f8"])
def test_read_npy_in_either_byte_order(ridge, noise, dtype):
    image = np.asfortranarray(noise((5, 7, 2), dtype))
    assert_same(ridge.decode(npy(image)), image.astype(image.dtype.newbyteorder("=")))
    assert ridge.stderr == ""


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions(ridge, noise, version):
    image = noise((5, 7))
    assert_same(ridge.decode(npy(image, version)), image)


def test_old_unaligned_npy(ridge, noise):
    image = noise((2, 3), "f8")
    header = """{"shape":(2L,3L),'fortran_order':False,'descr':'<f8'}\n \n \n"""
    assert (10 + len(header)) % 8
    assert_same(ridge.decode(npy_with_header(header, image.tobytes())), image)


@pytest.mark.parametrize("encode", [npy, tiff])
@pytest.mark.parametrize(
    ("values", "dtype", "wider"),
    [
        ([-128, 127], "i1", "i2"),
        ([0, 2**32 - 1], "u4", "f8"),
        ([-(2**63), 2**53], ">i8", "f8"),
        ([2**63, 5], "u8", "f8"),
        (np.arange(65536, dtype="u2").view("f2"), "f2", "f4"),
    ],
)
def test_other_types_are_widened_exactly(ridge, encode, values, dtype, wider):
    image = np.array([values], dtype)
    assert_same(ridge.decode(encode(image)), image.astype(wider))
    assert "were read as" in ridge.stderr


def test_bool_npy(ridge):
    for true in (1, 255):
        mask = (true * np.eye(2, dtype="u1")).view(bool)
        assert_same(ridge.decode(npy(mask)), np.eye(2, dtype="u1"))
    assert "bool" in ridge.stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"GIF89a", "not a PNG"),
        (npy(np.array([[2**53 + 1]])), "no exact"),
        (npy(np.array([[2**64 - 1]], "u8")), "no exact"),
        (npy(np.zeros((0, 3))), "empty"),
        (npy(np.zeros(())), "0-D"),
        (npy(np.zeros((1,) * 9)), "9 axes"),
        (npy(np.zeros((2, 2), complex)), "<c16"),
        (npy(np.zeros((2, 2), object)), "pickled"),
        (npy(np.zeros((2, 2), "i4,f4")), "fields"),
        (npy_with_header("{'descr': '<f8', 'shape': (1, 1)}"), "damaged"),
        (tiff(np.zeros((8, 8, 4), "f4"), photometric="separated"), "grey or RGB"),
        (tiff(np.zeros((2, 2), "c8")), "not supported"),
        (png(np.zeros((2, 2)), 8, 0).replace(b"IDAT\x78", b"IDAT\x79"), "cannot decode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_image(ridge, data, cause):
    assert cause in ridge.refuses_to_decode(data)


ENCODERS = {
    "png": lambda image: pillow(image, "PNG"),
    "jpeg": lambda image: pillow(image, "JPEG"),
    "progressive jpeg": lambda image: pillow(image, "JPEG", progressive=True),
    "tiff": lambda image: tiff(image, photometric="rgb"),
    "tiled tiff": lambda image: tiff(image, photometric="rgb", tile=(16, 16), compression="zlib"),
    "tiff with its tags last": lambda image: pillow(image, "TIFF", compression="tiff_lzw"),
    "npy": npy,
    "webp": lambda image: pillow(image, "WEBP"),
    "animated png": lambda image: animation([image, 255 - image], "PNG"),
    "tiff of two pages": lambda image: animation([image, image], "TIFF", compression="tiff_lzw"),
}


@pytest.mark.parametrize("kind", ENCODERS)
def test_truncated_image(ridge, noise, kind):
    data = ENCODERS[kind](noise((40, 40, 3)))
    for length in (13 if kind == "webp" else 7, 30, len(data) // 2, len(data) - 12):
        assert "truncated" in ridge.refuses_to_decode(data[:length]), length


def test_jpeg_with_a_piece_missing(ridge, noise):
    data = pillow(noise((64, 64, 3)), "JPEG")
    assert "cannot decode" in ridge.refuses_to_decode(data[:1000] + data[-2:])


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("how", JPEG_KINDS)
def test_jpeg_whose_data_is_whole(ridge, noise, how):
    data = pillow(noise((40, 40, 3)), "JPEG", **how)
    body, end = data[:-2], data[-2:]
    for ending in (b"", b"\xff", bytes(300), bytes(40) + end, b"\1\2\3" + end, end + b"trailer"):
        assert_same(ridge.decode(body + ending), pillow_pixels(data))


@pytest.mark.parametrize("how", JPEG_KINDS)
def test_jpeg_whose_data_is_not_whole(ridge, noise, how):
    data = pillow(noise((64, 64, 3)), "JPEG", **how)
    last_scan = data.rindex(b"\xff\xda")
    for cut in (data[:-3], data[:last_scan], data[: data.rindex(b"\xff\xc4")]):
        assert "truncated" in ridge.refuses_to_decode(cut)
    ridge.refuses_to_decode(data[:-200] + bytes(5000))
    ridge.refuses_to_decode(data[:-200] + bytes(5000) + data[-2:])
    repeated = data[:-2] + data[-150:]
    assert "extraneous" in ridge.refuses_to_decode(repeated)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_is_kept_where_it_can_be(ridge, photograph, kind):
    inks = np.array(Image.open(photograph).convert("CMYK"))[:40, :50]
    inks[..., 3] = np.arange(50) * 4
    data = pillow(Image.frombytes("CMYK", (50, 40), inks.tobytes()), kind)
    stored = Image.open(io.BytesIO(data))
    assert_same(ridge.decode(data), np.asarray(stored.convert("RGB")))
    assert "CMYK was converted" in ridge.stderr
    for name, error in (("out.tif", 0), ("out.jpg", 1.5)):
        ridge.conv("input", "box:1", "-o", name)
        written = Image.open(ridge.folder / name)
        assert written.mode == "CMYK"
        assert np.abs(np.asarray(written, int) - np.asarray(stored)).mean() <= error


@pytest.mark.parametrize("photometric", ["cielab", "icclab"])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_lab_tiff(ridge, noise, photometric, dtype):
    lab = np.dstack([np.linspace(0, 255, 42).round().reshape(6, 7), noise((6, 7, 2), "i1") // 2])
    step, top = (1, 255) if dtype == "u1" else (256, 65535)
    stored = (
        lab * [top / 255, step, step]
        if photometric == "cielab"
        else np.add(lab, [0, 128, 128]) * step
    )
    data = tiff(stored.astype(int).astype(dtype), photometric=photometric)
    profiles = ImageCms.createProfile("LAB", 5000), ImageCms.createProfile("sRGB")
    signed = Image.open(io.BytesIO(tiff(lab.astype(int).astype("u1"), photometric="cielab")))
    exact = ImageCms.Flags.NOOPTIMIZE
    expected = ImageCms.profileToProfile(signed, *profiles, outputMode="RGB", flags=exact)
    assert np.abs(ridge.decode(data) * (255 / top) - np.asarray(expected)).max() <= 1.5


def test_tiff_palette_with_alpha(ridge, noise):
    image = Image.fromarray(noise((9, 11, 3))).convert("P").convert("PA")
    image.putalpha(Image.fromarray(noise((9, 11))))
    assert_same(ridge.decode(pillow(image, "TIFF")), np.asarray(image.convert("RGBA")))


@pytest.mark.parametrize(("dtype", "nodata"), [("u1", None), ("i2", -9999), ("f4", np.nan)])
def test_tiff_with_empty_tiles(ridge, noise, dtype, nodata):
    tile = noise((16, 16), dtype)
    tiles = iter([tile] + [None] * 399)
    tags = [(42113, "s", 0, str(nodata))] if nodata else []
    data = tiff(tiles, shape=(320, 320), dtype=dtype, tile=(16, 16), extratags=tags)
    expected = np.full((320, 320), nodata or 0, dtype)
    expected[:16, :16] = tile
    assert_same(ridge.decode(data), expected)
    assert "empty tiles" in ridge.stderr


def test_tiles_that_are_not_listed_are_not_empty(ridge, noise):
    data = io.BytesIO(tiff(noise((32, 32)), tile=(16, 16)))
    with tifffile.TiffFile(data) as file:
        file.pages[0].tags["ImageLength"].overwrite(48)
    assert "cannot decode" in ridge.refuses_to_decode(data.getvalue())


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("channels", [3, 4])
def test_read_webp(ridge, noise, channels, lossless):
    data = pillow(noise((21, 35, channels)), "WEBP", lossless=lossless)
    assert_same(ridge.decode(data), pillow_pixels(data))


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 2), (9, 7, 3), (9, 7, 4)])
def test_write_webp_without_loss(ridge, noise, shape):
    image = noise(shape)
    image[0, ..., -1] = 0  # Transparent pixels keep their colours.
    ridge.conv(ridge.save("image.npy", image), "box:1", "-o", "out.webp")
    written = Image.open(ridge.folder / "out.webp").convert("RGBA")
    assert_same(np.asarray(written), np.asarray(Image.fromarray(image).convert("RGBA")))


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 2), (9, 7, 3), (9, 7, 4)])
def test_write_png(ridge, noise, shape):
    image = np.asfortranarray(noise(shape))
    ridge.conv(ridge.save("image.npy", image), "box:1", "-o", "out.PNG")
    assert_same(np.asarray(Image.open(ridge.folder / "out.PNG")), image)

    deep = noise(shape, "u2")
    ridge.conv(ridge.save("image.npy", deep), "box:1", "-o", "out.png")
    assert_same(ridge.filter("out.png", "box:1"), deep)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_write_jpeg(ridge, photograph, mode):
    image = np.asarray(Image.open(photograph).convert(mode))
    ridge.conv(ridge.save("image.npy", image), "box:1", "-o", "out.jpeg")
    expected = pillow_pixels(pillow(image, "JPEG", quality=95, subsampling=0))
    assert_same(np.asarray(Image.open(ridge.folder / "out.jpeg")), expected)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((9, 7), "u1"), ((9, 7, 2), "u2"), ((9, 7, 3), "i2"), ((9, 7, 6), "i4"), ((500, 600), "f8")],
)
def test_write_tiff_to_a_file_and_a_pipe(ridge, noise, shape, dtype):
    image = noise(shape, dtype)
    words = [ridge.save("image.npy", image), "box:1", *["--channel-axis", "2"] * (image.ndim > 2)]
    ridge.conv(*words, "-o", "out.tif")
    assert_same(tifffile.imread(ridge.folder / "out.tif"), image)
    piped = ridge.conv(*words, "-o", "-", "--format", "tiff")
    assert piped == (ridge.folder / "out.tif").read_bytes()


@pytest.mark.parametrize(
    ("encode", "meaning"),
    [
        (lambda image: pillow(image, "PNG"), "UNASSALPHA"),
        (lambda image: pillow(image, "TIFF"), "UNASSALPHA"),
        (npy, "UNSPECIFIED"),
    ],
)
def test_tiff_says_whether_the_last_channel_is_alpha(ridge, noise, encode, meaning):
    ridge.conv("-", "box:1", "-o", "out.tif", input=encode(noise((5, 5, 4))))
    with tifffile.TiffFile(ridge.folder / "out.tif") as file:
        assert file.pages[0].extrasamples == (tifffile.EXTRASAMPLE[meaning],)


@pytest.mark.parametrize(
    ("shape", "dtype", "name", "advice"),
    [
        ((4, 4), "f4", "out.png", "--type u8 or u16"),
        ((4, 4), "u2", "out.jpg", "--type u8"),
        ((4, 4, 2), "u1", "out.jpg", "no alpha"),
        ((4, 4, 4), "u1", "out.jpg", "no alpha"),
        ((4, 4, 5), "u1", "out.png", "5 channels"),
        ((1, 70000), "u1", "out.jpg", "65500"),
        ((2, 4, 4, 3), "u1", "out.jpg", "batch of 2"),
        ((4, 4), "u2", "out.webp", "--type u8"),
        ((1, 20000), "u1", "out.webp", "16383"),
    ],
)
def test_format_cannot_hold_the_result(ridge, noise, shape, dtype, name, advice):
    image = ridge.save("image.npy", noise(shape, dtype))
    axis = ["--channel-axis", "-1"] * (len(shape) > 2)
    assert advice in ridge.refuses(image, "box:1", "-o", name, *axis)
