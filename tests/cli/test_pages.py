"""Files of several pages or frames, which are batches."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from image_files import animation, pillow, png, png_chunk, tiff
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from scipy import ndimage

KINDS = {"tif": "TIFF", "png": "PNG", "webp": "WEBP"}


def put(ridge, name, data):
    (ridge.folder / name).write_bytes(data)
    return name


def frames_of(source, mode=None):
    pages = ImageSequence.Iterator(Image.open(source))
    return np.array([np.asarray(page.convert(mode) if mode else page) for page in pages])


def pages_of(*pages):
    """Each is an array and its arguments for tifffile."""
    with tifffile.TiffWriter(data := io.BytesIO()) as file:
        for pixels, how in pages:
            file.write(pixels, **how)
    return data.getvalue()


@pytest.mark.parametrize("target", KINDS)
@pytest.mark.parametrize("source", KINDS)
@pytest.mark.parametrize("channels", [3, 4])
def test_every_page_is_written(ridge, noise, source, target, channels):
    pages = noise((3, 9, 11, channels)) | 1
    name = put(ridge, f"in.{source}", animation(pages, KINDS[source], lossless=True))
    shift = ridge.save("shift.npy", np.array([1, 0, 0]))
    ridge.conv(name, shift, "--border", "wrap", "-o", f"out.{target}")
    assert_array_equal(frames_of(ridge.folder / f"out.{target}"), np.roll(pages, 1, 2))


@pytest.mark.parametrize(
    "how", [{}, {"imagej": True}, {"ome": True}, {"tile": (16, 16), "compression": "zlib"}]
)
def test_a_hyperstack_is_filtered_in_place(ridge, noise, how):
    stack = noise((2, 5, 20, 30), "f4")
    put(ridge, "s.tif", tiff(stack, photometric="minisblack", **how))
    ridge.conv("s.tif", "box:3", "-o", "s.tif")
    expected = ndimage.uniform_filter(stack, (1, 1, 3, 3), mode="constant")
    assert_allclose(tifffile.imread(ridge.folder / "s.tif"), expected, atol=1e-4, strict=True)
    assert b"images=" not in (ridge.folder / "s.tif").read_bytes()
    piped = ridge.conv("s.tif", "box:3", "--shape", "valid", "-o", "-", "--format", "tif")
    assert tifffile.imread(io.BytesIO(piped)).reshape(-1, 18, 28).shape[0] == 10
    assert "batch of 10 pages" in ridge.refuses("s.tif", "box:3", "--type", "u8", "-o", "s.jpg")


def test_planar_pages(ridge, noise):
    pages = noise((2, 3, 9, 11), "u2")
    data = tiff(pages, photometric="rgb", planarconfig="separate")
    assert_array_equal(ridge.decode(data), pages.transpose(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("shape", "axis", "pages"), [((6, 9, 11), 0, 6), ((3, 9, 11), 0, 1), ((2, 3, 9, 11), 1, 2)]
)
def test_a_tiff_keeps_the_order_of_axes(ridge, noise, shape, axis, pages):
    image = noise(shape)
    words = ["--channel-axis", str(axis)]
    ridge.conv(ridge.save("in.npy", image), "box:1", *words, "-o", "out.tif")
    with tifffile.TiffFile(ridge.folder / "out.tif") as file:
        assert len(file.pages) == pages
        assert_array_equal(file.asarray(), image, strict=True)
    ridge.conv("in.npy", "box:1", *words, "-o", "out.png")
    for name in ("out.tif", "out.png"):
        assert ridge.records("ssim", "in.npy", name, *words, "--window", "box:3")[-1]["ssim"] == 1


def test_thumbnails_and_masks_are_skipped(ridge, noise):
    pages, small = noise((2, 16, 16)), (noise((4, 4)), {"subfiletype": 1})
    mask = np.ones((16, 16), bool), {"subfiletype": 4, "photometric": "mask"}
    assert_array_equal(ridge.decode(pages_of(small, (pages[0], {}))), pages[0], strict=True)
    data = pages_of((pages[0], {}), small, mask, (pages[1], {}), small)
    assert_array_equal(ridge.decode(data), pages[..., None], strict=True)
    assert "mask was left out" in ridge.stderr
    assert_array_equal(ridge.decode(pages_of(small)), small[0])


@pytest.mark.parametrize(
    ("shape", "dtype", "how", "cause"),
    [
        ((8, 9), "u1", {}, "size"),
        ((8, 8), "u2", {}, "type"),
        ((8, 8, 3), "u1", {}, "channels"),
        ((8, 8), "u1", {"extratags": [(274, "H", 1, 6)]}, "orientation"),
    ],
)
def test_pages_that_are_no_batch(ridge, noise, shape, dtype, how, cause):
    data = pages_of((noise((8, 8)), {}), (noise(shape, dtype), how))
    assert f"page 2 differs from the first in its {cause}" in ridge.refuses_to_decode(data)


def test_an_imagej_stack_without_its_directories(ridge, noise):
    data = tiff(noise((5, 8, 8)), imagej=True, truncate=True)
    assert "5 images" in ridge.refuses_to_decode(data)


@pytest.mark.parametrize("suffix", KINDS)
def test_ssim_sees_every_page(ridge, noise, suffix):
    first, second, other = noise((3, 16, 16, 3))
    a = put(ridge, f"a.{suffix}", animation([first, second], KINDS[suffix], lossless=True))
    b = put(ridge, f"b.{suffix}", animation([first, other], KINDS[suffix], lossless=True))
    *lines, summary = ridge.records("ssim", a, b, "--min", "0.9", "--map", "m.png", status=1)
    assert [line["ssim"] == 1 for line in lines] == [True, False]
    assert summary["worst"]["index"] == 1
    one = put(ridge, "one.png", pillow(first, "PNG"))
    assert "is a batch" in ridge.refuses(a, one, command="ssim")


def test_ssim_of_pages_with_and_without_alpha(ridge, noise):
    pages = noise((2, 16, 16))
    opaque = np.stack([pages, np.full_like(pages, 255)], -1)
    a, b = put(ridge, "a.png", animation(opaque, "PNG")), put(ridge, "b", animation(pages, "TIFF"))
    assert [line["ssim"] for line in ridge.records("ssim", a, b)] == [1, 1, 1]


def test_map_broadcasts_an_image_over_pages(ridge, noise):
    pages, flat = noise((3, 8, 8)), noise((8, 8))
    put(ridge, "a.tif", tiff(pages, photometric="minisblack"))
    ridge.compute("map", "a - b", "a=a.tif", f"b={ridge.save('b.npy', flat)}", "-o", "out.tif")
    with tifffile.TiffFile(ridge.folder / "out.tif") as file:
        assert len(file.pages) == 3
        assert_array_equal(file.asarray(), pages.astype(int) - flat)


# ---- Animated PNG ----


@pytest.mark.parametrize("target", ["png", "webp"])
@pytest.mark.parametrize("source", ["png", "webp"])
def test_timing_is_kept(ridge, noise, source, target):
    data = animation(noise((3, 8, 8, 3)), KINDS[source], duration=[40, 1500, 70], loop=3)
    ridge.conv(put(ridge, "in", data), "box:3", "-o", f"out.{target}")
    written, delays = Image.open(ridge.folder / f"out.{target}"), []
    for frame in ImageSequence.Iterator(written):
        frame.load()
        delays.append(frame.info["duration"])
    assert (delays, written.info["loop"]) == ([40, 1500, 70], 3)


def test_a_default_image_stays_outside_the_animation(ridge, noise):
    pages = noise((3, 8, 8), "u2")
    ridge.conv(
        put(ridge, "in", animation(pages, "PNG", default_image=True)), "box:1", "-o", "o.png"
    )
    assert Image.open(ridge.folder / "o.png").default_image
    assert_array_equal(ridge.filter("o.png", "box:1")[..., 0], pages)


def test_frames_with_a_palette(ridge, noise):
    first = Image.fromarray(noise((8, 8, 3))).convert("P")
    second = first.copy()
    second.paste(3, (2, 3, 5, 7))
    data = pillow(first, "PNG", save_all=True, append_images=[second])
    assert_array_equal(ridge.decode(data), frames_of(io.BytesIO(data), "RGB"))


def apng(canvas, patches, promised=None):
    """Each patch is RGBA pixels, with their top, left, dispose_op and blend_op."""

    def control(number, pixels, top, left, *operations):
        fields = number, *pixels.shape[1::-1], left, top, 1, 10, *operations
        return png_chunk(b"fcTL", struct.pack(">5I2H2B", *fields))

    chunks = png_chunk(b"acTL", struct.pack(">II", promised or len(patches) + 1, 0))
    data = png(canvas, 8, 6, chunks=chunks + control(0, canvas, 0, 0, 0, 0))
    body = b""
    for i, patch in enumerate(patches):
        rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in patch[0]))
        body += control(3 * i + 1, *patch)
        for number, part in enumerate((rows[:5], rows[5:]), 3 * i + 2):
            body += png_chunk(b"fdAT", struct.pack(">I", number) + part)
    return data[:-12] + body + data[-12:]


def test_frames_are_composited(ridge, noise):
    canvas = noise((9, 12, 4))
    patches = [(noise((4, 5, 4)), i, 7 - i, i % 3, i % 2) for i in range(6)]
    shown, state = [canvas], Image.fromarray(canvas)
    for pixels, top, left, dispose, blend in patches:
        before = state.copy()
        (state.alpha_composite if blend else state.paste)(Image.fromarray(pixels), (left, top))
        shown.append(np.array(state))
        if dispose == 1:
            state.paste(0, (left, top, left + 5, top + 4))
        state = before if dispose == 2 else state
    assert_allclose(ridge.decode(apng(canvas, patches)).astype(int), shown, atol=1)


def test_damaged_animations(ridge, noise):
    canvas, patch = noise((8, 8, 4)), noise((4, 4, 4))
    good = apng(canvas, [(patch, 0, 0, 0, 0)])
    last = good.rindex(b"fdAT")
    for data, cause in [
        (apng(canvas, [(patch, 5, 0, 0, 0)]), "does not fit"),
        (apng(canvas, [(patch, 0, 2**32 - 1, 0, 0)]), "does not fit"),
        (apng(canvas, [(patch, 0, 0, 3, 0)]), "unknown operation"),
        (apng(canvas, [(patch, 0, 0, 0, 0)], promised=2**31), "promises"),
        (good[: last + 9] + b"?" + good[last + 10 :], "damaged"),
        (good[: last - 4] + good[-12:], "frame 2"),
    ]:
        assert cause in ridge.refuses_to_decode(data)
