"""ridge ssim on many pairs: batches, folders and Y4M videos."""

import json
import os
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from systems import posix_only

# For each chroma sample, the rows and columns of pixels.
SAMPLINGS = {"420": (2, 2), "422": (1, 2), "444": (1, 1), "411": (1, 4)}


def alone(ridge, a, b, *words):
    names = ridge.save("one_a.npy", a), ridge.save("one_b.npy", b)
    return ridge.records("ssim", *names, *words)[0]


def refuses(ridge, *words, **how):
    return ridge.refuses(*words, command="ssim", **how)


def start(ridge, *words, **how):
    command = [ridge.program, "ssim", "--device", ridge.device, *words]
    return subprocess.Popen(command, cwd=ridge.folder, stdout=subprocess.PIPE, **how)


def load(ridge, name):
    return np.load(ridge.folder / name)


# ---- Batches ----


@pytest.mark.parametrize("order", "CF")
def test_batch(ridge, twins, order):
    pairs = [twins((20, 24, 3), share) for share in (0.1, 0.3, 0.2)]
    a, b = (np.array(side, order=order) for side in zip(*pairs, strict=True))
    names = ridge.save("a.npy", a), ridge.save("b.npy", b)
    *lines, summary = ridge.records("ssim", *names, "--map", "all.npy")
    assert [line["index"] for line in lines] == [0, 1, 2]
    for line, pair in zip(lines, pairs, strict=True):
        expected = alone(ridge, *pair)
        assert_allclose(line["channels"], expected["channels"], atol=1e-6)
        assert line["psnr"] == pytest.approx(expected["psnr"])
    assert summary["worst"] == {"index": 1, "ssim": lines[1]["ssim"]}
    assert load(ridge, "all.npy").shape == (3, 10, 14, 3)
    ridge.compute("ssim", *names, "--map", "worst.tif")
    worst = ridge.filter("worst.tif", "box:1")
    assert_allclose(worst, load(ridge, "all.npy")[1], atol=1e-4)


def test_nan_is_the_worst(ridge, twins):
    a, b = (side / 255 for side in twins((3, 12, 12, 1)))
    a[1, 0, 0] = np.nan
    names = ridge.save("a.npy", a), ridge.save("b.npy", b)
    summary = ridge.records("ssim", *names, "--range", "1", "--min", "0", status=1)[-1]
    assert (summary["worst"], summary["below_min"]) == ({"index": 1, "ssim": "nan"}, 1)


# ---- Folders ----


def put(ridge, name, pixels):
    path = ridge.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def fill(ridge, pairs):
    for name, (a, b) in pairs.items():
        put(ridge, f"a/{name}", a)
        put(ridge, f"b/{name}", b)


@pytest.mark.parametrize("threads", ["1", "16"])
def test_folders(ridge, twins, threads):
    pairs = {f"{i}.png": twins((20 + i, 30, 3), 0.3 if i == 9 else 0.1) for i in range(1, 25)}
    pairs["more/grey.TIF"] = twins((15, 15))
    fill(ridge, pairs)
    *lines, summary = ridge.records("ssim", "a/", "b", "--threads", threads, "--map", "worst.npy")
    assert [line["file"] for line in lines] == list(pairs)
    for line, (a, b) in zip(lines, pairs.values(), strict=True):
        assert line["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean((a * 1.0 - b) ** 2)))
    worst = alone(ridge, *pairs["9.png"], "--map", "alone.npy")
    assert summary["worst"] == {"file": "9.png", "ssim": worst["ssim"]}
    assert_array_equal(load(ridge, "worst.npy"), load(ridge, "alone.npy"))
    assert (summary["summary"], summary["pairs"], summary["channels"]) == (True, 25, None)
    psnr = np.array([line["psnr"] for line in lines])
    assert summary["ssim"] == pytest.approx(np.mean([line["ssim"] for line in lines]))
    assert summary["mean_psnr"] == pytest.approx(psnr.mean())
    assert summary["psnr"] == pytest.approx(-10 * np.log10(np.mean(10 ** (-psnr / 10))))


@posix_only
def test_min_applies_to_each_pair_and_names_stay_on_one_line(ridge, twins):
    fill(ridge, {"good.png": twins((20, 20), 0), "bad\n.png": twins((20, 20), 0.1)})
    ridge.compute("ssim", "a", "b", "--min", "0.5")
    lines = ridge.compute("ssim", "a", "b", "--min", "0.96", status=1).decode().splitlines()
    labels = [line.split("  ssim ")[0] for line in lines]
    assert labels == [r"bad\x0a.png", "good.png", "mean of 2 pairs", r"worst  bad\x0a.png"]
    assert float(lines[2].split()[5]) > 0.96
    assert r"1 of 2 pairs scored below --min 0.96; the worst is bad\x0a.png" in ridge.stderr


def test_other_extensions_and_other_files_are_noted(ridge, noise):
    for name in ("a/x.png", "b/x.tif", "a/.hidden.png", "b/.git/y.png"):
        put(ridge, name, noise((12, 12)))
    (ridge.folder / "b/notes.txt").write_text("")
    assert ridge.records("ssim", "a", "b")[-1]["pairs"] == 1
    assert "a/x.png and b/x.tif" in ridge.stderr
    assert "left out 1 file " in ridge.stderr


@pytest.mark.parametrize("name", ["y.BMP", "deep/y.gif", "y.avif", "y.npy.gz", "y", "y.png.bak"])
def test_min_leaves_out_no_image(ridge, twins, name):
    fill(ridge, {"x.webp": twins((12, 12, 3), 0), "deep/x.jfif": twins((12, 12), 0)})
    (ridge.folder / "b/notes.txt").write_text("not an image")
    assert ridge.records("ssim", "a", "b", "--min", "1")[-1]["pairs"] == 2
    png = b"\x89PNG\r\n\x1a\n"
    (ridge.folder / "b" / name).write_bytes(png if name in ("y", "y.png.bak") else b"?")
    assert f"left out, such as b/{name};" in refuses(ridge, "a", "b", "--min", "1")
    assert ridge.records("ssim", "a", "b")[-1]["pairs"] == 2


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("a/1.png a/2.png b/1.png", "2.png is missing from b;"),
        ("a/2.png b/1.png b/2.png b/3.png", "1.png is missing from a (2 files in all"),
        ("a/1.png a/1.jpg b/1.png", "1.jpg is missing from b;"),
        ("a/1.png b/1.jpg b/1.tif", "1.jpg is missing from a (3 files"),
        ("a/1.png b/1.bmp", "b: the folder has no"),
    ],
)
def test_a_missing_partner(ridge, noise, names, cause):
    for name in names.split():
        put(ridge, name, noise((12, 12)))
    assert cause in refuses(ridge, "a", "b")


def test_a_bad_pair_ends_the_run(ridge, twins, noise):
    fill(ridge, {f"{i}.png": twins((12, 12)) for i in range(20)})
    (ridge.folder / "b/5.png").write_bytes(b"junk")
    assert len(ridge.records("ssim", "a", "b", "--threads", "8", status=1)) == 5
    assert ridge.stderr.startswith("ridge: b/5.png: ")
    put(ridge, "b/3.png", noise((12, 13)))
    assert "a/3.png is 12x12 and b/3.png is 13x12" in refuses(ridge, "a", "b", "--map", "m.png")


# ---- Videos ----


def header(colours="mono", rows=16, columns=16, more=""):
    return f"YUV4MPEG2 W{columns} H{rows} F25:1 Ip A1:1 C{colours}{more}\n".encode()


def frame(*planes, mark=b"FRAME\n"):
    return mark + b"".join(plane.tobytes() for plane in planes)


FLAT = frame(np.zeros(256, "u1"))


def videos(ridge, a, b):
    (ridge.folder / "a.y4m").write_bytes(a)
    (ridge.folder / "b.y4m").write_bytes(b)
    return "a.y4m", "b.y4m"


@pytest.mark.parametrize(
    ("colours", "bits"),
    [
        *((name, 8) for name in ("420jpeg", "420mpeg2", "422", "444", "411", "mono", "444alpha")),
        *(("420p10", 10), ("422p10", 10), ("444p12", 12), ("420p16", 16), ("mono10", 10)),
    ],
)
def test_video_of_odd_size(ridge, twins, colours, bits):
    rows, columns = 27, 45
    shapes = [(rows, columns)]
    if colours[:3] in SAMPLINGS:
        down, across = SAMPLINGS[colours[:3]]
        shapes += 2 * [(-(-rows // down), -(-columns // across))]
    stored = shapes + shapes[:1] * ("alpha" in colours)
    frames = [[twins(shape, share, bits) for shape in stored] for share in (0.1, 0.3, 0.2)]
    streams = [
        header(colours, rows, columns)
        + b"".join(frame(*(pair[side] for pair in planes), mark=mark) for planes in frames)
        for side, mark in enumerate([b"FRAME\n", b"FRAME Ip Xnote\n"])
    ]
    *lines, summary = ridge.records("ssim", *videos(ridge, *streams), "--map", "worst.npy")
    assert ("alpha plane is left out" in ridge.stderr) == ("alpha" in colours)
    assert [line["frame"] for line in lines] == [1, 2, 3]
    assert summary["worst"] == {"frame": 2, "ssim": lines[1]["ssim"]}

    top, planes = 2**bits - 1, frames[1][: len(shapes)]
    expected = [alone(ridge, *pair, "--range", str(top))["ssim"] for pair in planes]
    assert_allclose(lines[1]["channels"], expected, atol=1e-6)
    assert lines[1]["ssim"] == pytest.approx(np.average(expected, weights=np.prod(shapes, 1)))
    errors = np.concatenate([(a * 1.0 - b).ravel() for a, b in planes])
    assert lines[1]["psnr"] == pytest.approx(10 * np.log10(top**2 / np.mean(errors**2)))
    assert load(ridge, "worst.npy").mean() == pytest.approx(expected[0], abs=1e-6)
    squared = np.array(
        [[np.mean((a * 1.0 - b) ** 2) for a, b in each[: len(shapes)]] for each in frames]
    )
    assert_allclose(lines[1]["channel_psnr"], 10 * np.log10(top**2 / squared[1]))
    assert_allclose(summary["channel_psnr"], 10 * np.log10(top**2 / squared.mean(0)))


def in_pairs(first, second):
    return np.stack([first, second], -1).reshape(len(first), -1)


# Y4M's name for each, and its planes from Y, U and V.
RAW_FORMATS = {
    "yuv420p": ("420", lambda y, u, v: [y, u, v]),
    "YUVJ422P": ("422", lambda y, u, v: [y, u, v]),
    "yuva444p": ("444", lambda y, u, v: [y, u, v, u]),
    "yuv420p10le": ("420p10", lambda y, u, v: [y, u, v]),
    "yuv444p10be": ("444p10", lambda *planes: [plane.byteswap() for plane in planes]),
    "yv12": ("420", lambda y, u, v: [y, v, u]),
    "nv12": ("420", lambda y, u, v: [y, in_pairs(u, v)]),
    "nv21": ("420", lambda y, u, v: [y, in_pairs(v, u)]),
    "p010le": ("420p10", lambda y, u, v: [y << 6, in_pairs(u, v) << 6]),
    "yuyv422": ("422", lambda y, u, v: [in_pairs(y, in_pairs(u, v))]),
    "uyvy422": ("422", lambda y, u, v: [in_pairs(in_pairs(u, v), y)]),
}


@pytest.mark.parametrize("name", RAW_FORMATS)
def test_raw_video_scores_as_y4m(ridge, twins, name):
    colours, pack = RAW_FORMATS[name]
    down, across = SAMPLINGS[colours[:3]]
    shapes = [(24, 30)] + 2 * [(24 // down, 30 // across)]
    bits = 10 if "p10" in colours else 8
    frames = [[twins(shape, 0.1, bits) for shape in shapes] for _ in range(2)]
    sides = [[[pair[side] for pair in planes] for planes in frames] for side in (0, 1)]
    streams = [header(colours, 24, 30) + b"".join(frame(*f) for f in side) for side in sides]
    raw = [b"".join(frame(*pack(*f), mark=b"") for f in side) for side in sides]
    (ridge.folder / "a.yuv").write_bytes(raw[0])
    expected = ridge.compute("ssim", *videos(ridge, *streams))
    assert expected.count(b" dB (") == 3
    words = ["--size", "30x24", "--pixel-format", name]
    assert ridge.compute("ssim", "a.yuv", "-", *words, input=raw[1]) == expected
    assert ridge.compute("ssim", "a.yuv", "b.y4m", *words) == expected


def test_raw_video_that_is_not_as_described(ridge, photograph):
    (ridge.folder / "a.yuv").write_bytes(b"\xff" * 512)
    assert "add --size and --pixel-format" in refuses(ridge, "a.yuv", "a.yuv")

    def message(other, size, name, **how):
        return refuses(ridge, "a.yuv", other, "--size", size, "--pixel-format", name, **how)

    assert "not a whole number of frames of 272" in message("a.yuv", "17x16", "gray")
    assert "the format's 10 bits" in message("a.yuv", "16x16", "gray10le")
    assert "frame 2 has 4 of its 256 bytes" in message("-", "16x16", "gray", input=bytes(260))
    assert "is an image" in message(photograph, "16x16", "gray")


@pytest.mark.parametrize(
    ("b", "cause"),
    [
        (header() + FLAT, "differ in length: b.y4m has 1 frame and a.y4m has 2"),
        (header() + 5 * FLAT, "differ in length: a.y4m has 2 frames and b.y4m has 5"),
        (header(), "b.y4m: the video has no frames"),
        (header(rows=8, columns=32) + FLAT, "sizes differ: a.y4m is 16x16 and b.y4m is 32x8"),
        (header("mono10") + FLAT + bytes(256), "a.y4m is 8-bit mono and b.y4m is 10-bit mono"),
        (header("420") + FLAT + bytes(128), "b.y4m is 8-bit 4:2:0"),
        (header("mono10") + FLAT + 256 * b"\4", "more than the header's 10 bits"),
        (header() + FLAT + FLAT[:-1], "truncated: frame 2 has 255 of its 256 bytes"),
        (header() + FLAT + b"FRA", "truncated"),
        (header()[:-1], "truncated"),
        (header("420p10", 2, 3) + frame(np.zeros(18, "u1")), "use an even width"),
        (header(rows=10**6, columns=10**6) + FLAT, "truncated"),
        (header() + FLAT + b"\0" + FLAT, "byte 300: frame 2 does not start with FRAME"),
        (header("rgb") + FLAT, "line 1: the colour space 'rgb'"),
        (header("420p17") + FLAT, "line 1: the colour space '420p17'"),
        (header(rows=0) + FLAT, "'H0' is not a height"),
        (header(columns=10**30) + FLAT, "is not a width"),
        (b"YUV4MPEG2 H16\n" + FLAT, "no width"),
        (header(more=5000 * " ") + FLAT, "longer than"),
        (b"", "b.y4m: it is empty"),
        (b"RIFF", "a.y4m is a Y4M video, but b.y4m is not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_videos_that_cannot_be_compared(ridge, b, cause):
    assert cause in refuses(ridge, *videos(ridge, header() + 2 * FLAT, b), "--map", "map.png")


def test_other_refusals_of_videos(ridge):
    small = header("420") + FLAT + bytes(128)
    message = refuses(ridge, *videos(ridge, small, small))
    assert "U and V planes" in message and "window" in message
    assert "--background" in refuses(ridge, "a.y4m", "b.y4m", "--background", "0")
    (ridge.folder / "film.MP4").write_bytes(b"\0\0\0 ftypisom")
    assert "-strict -1 -f yuv4mpegpipe" in refuses(ridge, "film.MP4", "film.MP4")
    huge = header("444p16", 10**6, 10**6) + FLAT
    assert "out of memory" in refuses(ridge, "a.y4m", "-", input=huge)


def test_differences_in_the_headers_are_noted(ridge):
    a = header(more=" XCOLORRANGE=FULL")
    b = b"YUV4MPEG2 XYSCSS=MONO F30000:1001 H16 W16 XCOLORRANGE=LIMITED\n"
    assert ridge.records("ssim", *videos(ridge, a + FLAT, b + FLAT))[-1]["ssim"] == 1
    assert "b.y4m has limited range" in ridge.stderr
    assert "b.y4m has 29.97" in ridge.stderr


@posix_only
def test_one_writer_feeds_two_named_pipes_and_gets_each_line_at_once(ridge):
    for name in "ab":
        os.mkfifo(ridge.folder / name)
    with start(ridge, "a", "b", "--json") as process:
        with open(ridge.folder / "b", "wb", 0) as b, open(ridge.folder / "a", "wb", 0) as a:
            for number, data in enumerate([header() + FLAT, FLAT], 1):
                b.write(data)
                a.write(data)
                assert json.loads(process.stdout.readline())["frame"] == number
        assert json.loads(process.stdout.readline())["pairs"] == 2
    assert process.returncode == 0


def test_an_error_does_not_wait_for_a_stalled_pipe(ridge):
    videos(ridge, header() + FLAT + FLAT[:9], b"")
    with start(ridge, "a.y4m", "-", stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(header() + FLAT)
        assert process.wait(60) == 1


@posix_only
def test_memory_does_not_grow_with_the_length(ridge):
    picture = frame(np.zeros(512 * 512, "u1"))
    os.mkfifo(ridge.folder / "b")
    resident = []
    words = "-", "b", "--like", "ffmpeg"
    with start(ridge, *words, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(header("mono", 512, 512))
        with open(ridge.folder / "b", "wb", 0) as b:
            b.write(header("mono", 512, 512))
            for _ in range(200):
                process.stdin.write(picture)
                b.write(picture)
                assert process.stdout.readline().startswith(b"frame ")
                resident.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]))
        process.communicate()
    assert process.returncode == 0
    assert (resident[-1] - resident[20]) * os.sysconf("SC_PAGESIZE") < 45 * len(picture)


@posix_only
def test_progress_on_a_terminal(ridge):
    videos(ridge, header() + 4 * FLAT, b"")
    screen, terminal = os.openpty()
    with start(ridge, "a.y4m", "-", stdin=subprocess.PIPE, stderr=terminal, bufsize=0) as process:
        process.stdin.write(header() + FLAT)
        shown = b""
        while b"comparing: 25%" not in shown:
            assert select.select([screen], [], [], 60)[0]
            shown += os.read(screen, 4096)
        process.communicate(3 * FLAT)
    assert process.returncode == 0
    os.close(screen)
    os.close(terminal)
