"""Runs both sides of each row in docs/guides/porting.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeline

PAGE = (Path(__file__).resolve().parents[2] / "docs/guides/porting.md").read_text()
MODULES = {
    "NumPy": [],
    "SciPy": ["scipy.ndimage", "scipy.signal", "scipy.linalg", "scipy.sparse"],
    "OpenCV": ["cv2"],
    "scikit-image": ["skimage.metrics", "skimage.filters"],
    "numexpr": ["numexpr"],
    "trimesh": ["trimesh"],
}


def rows():
    for peer in MODULES:
        section = PAGE.split(f"\n## {peer}\n")[1].split("\n## ")[0]
        for line in re.findall(r"^\|.*", section, re.M)[2:]:
            theirs, ours = re.fullmatch(r"\| `(.*)` \| `(.*)` \|", line).groups()
            yield pytest.param(peer, theirs, ours, id=theirs)


@pytest.mark.parametrize(("peer", "theirs", "ours"), list(rows()))
def test_row(peer, theirs, ours, random):
    names = {name.split(".")[-1]: pytest.importorskip(name) for name in MODULES[peer]}
    names |= {"r": ridgeline, "np": np, "x": random.random((30, 33)), "v": random.random(6)}
    names["rgb"], names["other"] = random.integers(0, 256, (2, 30, 33, 3), np.uint8)
    names["a"], names["b"] = 4 * random.normal(size=(2, 50))
    names["stack"] = random.random((5, 12, 13))
    names["m"] = np.cov(random.random((6, 40)))
    if peer == "trimesh":
        names["mesh"] = names["trimesh"].creation.cone(2, 3).apply_transform(np.tri(4).T)
    for shape in ((3, 5), (4, 6)):
        names["k"] = random.integers(-4, 12, shape) / 64
        expected, got = np.asarray(eval(theirs, names)), np.asarray(eval(ours, names))
        # The SSIM of 8-bit images is computed in f32.
        tolerance = 1e-6 if "ssim(rgb" in ours else 1e-10
        assert_allclose(got, expected, rtol=tolerance, atol=tolerance, strict=True)
