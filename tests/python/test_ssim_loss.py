"""SSIM's gradient, scales and volumes, on NumPy's arrays."""

import numpy as np
import pytest

import ridgeline

WANG = {"gaussian_weights": True, "use_sample_covariance": False}


@pytest.fixture
def pair(random):
    def make(*shape):
        a = random.random(shape)
        return a, np.clip(a + 0.2 * random.standard_normal(shape), 0, 1)

    return make


@pytest.mark.parametrize(("like", "theirs"), [("wang", WANG), ("skimage", {})])
def test_volumes_agree_with_scikit_image(pair, device, like, theirs):
    peer = pytest.importorskip("skimage.metrics").structural_similarity
    a, b = pair(2, 14, 15, 16)
    options = {"range": 1, "like": like, "volume": True, "device": device}
    score, values = peer(a[0], b[0], data_range=1, full=True, **theirs)
    assert ridgeline.ssim(a[0], b[0], **options) == pytest.approx(score, abs=1e-12)
    assert ridgeline.ssim(a[0].T, b[0].T, **options) == pytest.approx(score, abs=1e-12)
    full = ridgeline.ssim(a[0], b[0], border="symmetric", map=True, **options)
    np.testing.assert_allclose(full.map, values, atol=1e-11)
    assert full.squared_error == pytest.approx(np.mean((a[0] - b[0]) ** 2))
    both = ridgeline.ssim(a[None], b[None], channel_axis=1, **options)
    assert both.channels.shape == (1, 2)
    assert both == pytest.approx(peer(a, b, data_range=1, channel_axis=0, **theirs), abs=1e-12)


def test_a_window_of_three_axes(pair, device):
    a, b = pair(6, 9, 10)
    window = np.einsum("i,jk", [0.25, 0.75], np.arange(1, 13).reshape(3, 4) / 78)
    options = {"range": 1, "volume": True, "stride": 2, "device": device}
    x, y = (
        np.lib.stride_tricks.sliding_window_view(v, window.shape)[::2, ::2, ::2] for v in (a, b)
    )
    ma, mb, squares, product = (np.tensordot(v, window, 3) for v in (x, y, x * x + y * y, x * y))
    expected = (2 * ma * mb + 1e-4) * (2 * (product - ma * mb) + 9e-4)
    expected /= (ma**2 + mb**2 + 1e-4) * (squares - ma**2 - mb**2 + 9e-4)
    score = ridgeline.ssim(a, b, window=window, map=True, **options)
    np.testing.assert_allclose(score.map, expected, atol=1e-12)
    assert score.squared_error == pytest.approx(np.mean((a - b) ** 2))


def test_multiscale_agrees_with_pytorch_msssim(device):
    """The value is from version 1.0.0, whose window is rounded to f32."""
    y, x = np.mgrid[:181, :200]
    a = ((x * y + 3 * x) % 256).astype(np.uint8)
    b = a // 32 * 24 + (x % 7 * y % 40).astype(np.uint8)
    score = ridgeline.ssim(a, b, multiscale=True, device=device, verify=True)
    assert score == pytest.approx(0.90111791, abs=1e-6)
    assert score.psnr == pytest.approx(ridgeline.ssim(a, b).psnr)


def test_multiscale_goes_on_to_f64(pair, device):
    a, b = (1e4 * x.astype(np.float32) for x in pair(41, 50))
    score = ridgeline.ssim(a, b, range=1, scales=3, device=device)
    assert "f64" in ridgeline.report().path
    assert score == pytest.approx(
        ridgeline.ssim(a.astype(float), b.astype(float), range=1, scales=3), abs=1e-12
    )


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((40,), {}),
        ((3, 20, 21), {"channel_axis": 0, "like": "matlab"}),
        ((24, 25, 3), {"scales": [0.4, 0.6]}),
        ((9, 10, 11), {"volume": True, "like": "skimage"}),
    ],
)
def test_gradients_match_finite_differences(pair, random, device, shape, options):
    a, b = pair(*shape)
    options = {"range": 1, "device": device, **options}
    found = ridgeline.ssim_gradient(a, b, of="both", **options)
    assert found.score == pytest.approx(ridgeline.ssim(a, b, **options), abs=1e-14)
    da, db = 1e-6 * random.standard_normal((2, *shape))
    change = ridgeline.ssim(a + da, b + db, **options) - ridgeline.ssim(a - da, b - db, **options)
    assert np.sum(found.a * da + found.b * db) == pytest.approx(change / 2, rel=1e-6)
    alone = ridgeline.ssim_gradient(a, b, of="b", **options)
    assert alone.a is None and np.array_equal(alone.b, found.b)


def test_a_mask_as_weights(pair, device):
    a, b = pair(30, 30)
    mask = np.zeros((20, 20), bool)
    mask[:3, :4] = True
    gradient = ridgeline.ssim_gradient(a, b, weights=mask, range=1, device=device).a
    np.testing.assert_allclose(
        gradient[:13, :14],
        12 * ridgeline.ssim_gradient(a[:13, :14], b[:13, :14], range=1).a,
        atol=1e-12,
    )
    assert not gradient[13:].any() and not gradient[:, 14:].any()


def test_halves_are_read_as_they_are(pair, device):
    a, b = (x.astype(np.float16) for x in pair(30, 150))
    options = {"range": 1, "scales": 2, "border": "zero", "device": device}
    got = ridgeline.ssim_gradient(a, b, **options)
    for wide in ((a.astype(np.float32), b), (a.astype(np.float32), b.astype(np.float32))):
        expected = ridgeline.ssim_gradient(*wide, **options)
        assert got.score == expected.score and np.array_equal(got.a, expected.a)


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((160, 200), {"multiscale": True}, "160 rows, but 5 scales .* at least 161"),
        ((50, 50), {"scales": 2, "map": True}, "no map"),
        ((50, 50), {"scales": [1, -1]}, "above 0"),
        ((50, 50), {"volume": True}, "a volume has 3 to 5"),
        ((5, 50, 50), {"volume": True}, "5 slices, fewer than the window's 11"),
        ((2, 12, 12, 12), {"volume": True}, "channel_axis=0"),
        ((12, 12, 12), {"volume": True, "window": np.ones((2, 3))}, "square"),
    ],
)
def test_errors(pair, shape, options, words):
    with pytest.raises(ValueError, match=words):
        ridgeline.ssim(*pair(*shape), range=1, **options)
