"""Each preset against the tool that it is named after.

RIDGE_TEST_PAIRS may name a folder of further images, each NAME.png with its twins NAME_*.png.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy import ndimage

FOLDERS = [Path(__file__).resolve().parents[2] / "examples" / "images"]
if os.environ.get("RIDGE_TEST_PAIRS"):
    FOLDERS.append(Path(os.environ["RIDGE_TEST_PAIRS"]).resolve(strict=True))

PAIRS = [
    (image, twin)
    for folder in FOLDERS
    for image in sorted(folder.glob("*.png"))
    for twin in sorted(folder.glob(f"{image.stem}_*.png"))
]

each_pair = pytest.mark.parametrize("pair", PAIRS, ids=[twin.stem for _, twin in PAIRS])
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")

# ffmpeg prints six decimals, and sums in f32.
FFMPEG_TOLERANCE = 3e-6


def load(pair):
    """Both images as (rows, columns, channels) of doubles, and their type's range."""
    a, b = (np.atleast_3d(np.array(Image.open(path))) for path in pair)
    return a.astype(float), b.astype(float), 255 if a.dtype == np.uint8 else 65535


def check(ridge, pair, like, channels, tolerance=1e-9):
    """Checks both precisions, and returns the record of f64."""
    for precision, allowed in (("f32", 1e-5), ("f64", tolerance)):
        (record,) = ridge.records("ssim", *pair, "--like", like, "--precision", precision)
        assert_allclose(record["channels"], channels, rtol=0, atol=allowed)
        assert record["ssim"] == pytest.approx(np.mean(channels), abs=allowed)
        assert record["convention"] == like
    return record


@each_pair
@pytest.mark.parametrize(
    ("like", "how"),
    [
        ("skimage", {}),
        ("wang", {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}),
    ],
)
def test_scikit_image(ridge, pair, like, how):
    metrics = pytest.importorskip("skimage.metrics")
    a, b, span = load(pair)
    channels = [
        metrics.structural_similarity(a[..., i], b[..., i], data_range=span, **how)
        for i in range(a.shape[2])
    ]
    record = check(ridge, pair, like, channels)
    assert record["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(a, b, data_range=span))


@each_pair
def test_matlab_by_its_definition(ridge, pair):
    """A Gaussian of sigma 1.5 out to ceil(3 sigma), replicated edges, and the whole map's mean."""
    a, b, span = load(pair)

    def blur(image):
        return ndimage.gaussian_filter(image, (1.5, 1.5, 0), mode="nearest", truncate=5 / 1.5)

    c1, c2 = (0.01 * span) ** 2, (0.03 * span) ** 2
    products, squares = blur(a) * blur(b), blur(a) ** 2 + blur(b) ** 2
    above = (2 * products + c1) * (2 * (blur(a * b) - products) + c2)
    below = (squares + c1) * (blur(a * a + b * b) - squares + c2)
    check(ridge, pair, "matlab", (above / below).mean((0, 1)))


@each_pair
def test_torchmetrics(ridge, pair):
    torch = pytest.importorskip("torch")
    functional = pytest.importorskip("torchmetrics.functional.image")
    *images, span = load(pair)
    a, b = (torch.from_numpy(image).permute(2, 0, 1)[:, None] for image in images)
    channels = functional.structural_similarity_index_measure(
        a, b, data_range=float(span), reduction="none"
    )
    check(ridge, pair, "torchmetrics", channels.numpy())


def ffmpeg(ridge, *words):
    """Its plain C code, since its x86 code gives other scores at some widths."""
    command = ["ffmpeg", "-nostdin", "-y", "-cpuflags", "0", *words]
    return subprocess.run(command, cwd=ridge.folder, capture_output=True, check=True)


def ffmpeg_log(ridge, pair, name):
    """What the filter `name` logs: a dictionary for each frame, then its last words."""
    graph = f"{name}=stats_file=-"
    done = ffmpeg(ridge, "-i", pair[0], "-i", pair[1], "-lavfi", graph, "-f", "null", "-")
    total = done.stderr.decode().rsplit(f" {name.upper()} ", 1)[1].splitlines()[0]
    lines = [*done.stdout.decode().splitlines(), total]
    return [{k: float(v) for k, v in re.findall(r"(\w+):(\S+)", line)} for line in lines]


@needs_ffmpeg
@each_pair
@pytest.mark.parametrize("grey", [False, True])
def test_ffmpeg_on_images(ridge, pair, grey):
    if grey:
        for path, name in zip(pair, ("a.png", "b.png"), strict=True):
            Image.open(path).convert("L").save(ridge.folder / name)
        pair = "a.png", "b.png"
    scores = ffmpeg_log(ridge, pair, "ssim")[-1]
    channels = [scores[name] for name in "YRGB" if name in scores]
    check(ridge, pair, "ffmpeg", channels, FFMPEG_TOLERANCE)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("pixels", "size"),
    [
        *((name, "201x135") for name in ("yuv420p", "yuv422p", "yuv444p", "gray", "gray10le")),
        *((f"yuv{name}p10le", "202x135") for name in ("420", "422", "444")),
        ("yuv420p12le", "200x136"),
    ],
)
def test_ffmpeg_on_videos(ridge, photograph, pixels, size):
    as_y4m = "-pix_fmt", pixels, "-strict", "-1", "-f", "yuv4mpegpipe"
    pan = f"crop={size.replace('x', ':')}:40*n:30*n"
    ffmpeg(ridge, "-loop", "1", "-i", photograph, "-vf", pan, "-frames:v", "4", *as_y4m, "a.y4m")
    ffmpeg(ridge, "-i", "a.y4m", "-c:v", "mpeg4", "-q:v", "20", "coded.avi")
    decoded = ffmpeg(ridge, "-i", "coded.avi", *as_y4m, "-").stdout
    (ridge.folder / "b.y4m").write_bytes(decoded)

    records = ridge.records("ssim", "a.y4m", "-", "--like", "ffmpeg", input=decoded)
    assert len(records) == 5
    for record, scores in zip(records, ffmpeg_log(ridge, ("a.y4m", "b.y4m"), "ssim"), strict=True):
        expected = [scores[name] for name in ("All", "Y", "U", "V") if name in scores]
        got = [record["ssim"], *record["channels"]]
        assert_allclose(got, expected, rtol=0, atol=FFMPEG_TOLERANCE)
        assert record.get("frame") == scores.get("n")
    psnr = ffmpeg_log(ridge, ("a.y4m", "b.y4m"), "psnr")[-1]["average"]
    assert records[-1]["psnr"] == pytest.approx(psnr, abs=1e-5)
