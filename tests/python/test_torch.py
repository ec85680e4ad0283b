"""ridgeline.torch against plain PyTorch, on the CPU or a real card."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ridgeline

torch = pytest.importorskip("torch")
F = torch.nn.functional
losses = pytest.importorskip("ridgeline.torch")

PADS = {"zero": "constant", "replicate": "replicate", "mirror": "reflect", "wrap": "circular"}
WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


@pytest.fixture
def place(device):
    if device == "gpu" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return "cuda" if device == "gpu" else "cpu"


@pytest.fixture
def pair(place):
    def make(*shape, dtype=torch.float64):
        torch.manual_seed(0)
        a = torch.rand(shape, dtype=torch.float64)
        b = (a + 0.2 * torch.randn_like(a)).clamp(0, 1)
        return [x.to(place, dtype).requires_grad_() for x in (a, b)]

    return make


def factors(a, b, size=11, border="valid"):
    """The maps of luminance, and of contrast and structure, for a range of 1."""
    a, b = a.double(), b.double()
    taps = torch.exp(-((torch.arange(size).to(a) - size // 2) ** 2) / 4.5)
    taps = taps / taps.sum()

    def blur(x):
        if border != "valid":
            x = F.pad(x, [size // 2] * (2 * x.dim() - 4), PADS[border])
        for axis in range(2, x.dim()):
            x = x.unfold(axis, size, 1) @ taps
        return x

    ma, mb = blur(a), blur(b)
    contrast = blur(a * a + b * b) - ma**2 - mb**2 + 9e-4
    return (2 * ma * mb + 1e-4) / (ma**2 + mb**2 + 1e-4), (
        2 * (blur(a * b) - ma * mb) + 9e-4
    ) / contrast


def plain(a, b, **options):
    return torch.mul(*factors(a, b, **options))


def plain_multiscale(a, b, weights=WEIGHTS, **options):
    a, b, score = a.double(), b.double(), 1
    pool = F.avg_pool2d if a.dim() == 4 else F.avg_pool3d
    for weight in weights[:-1]:
        score = score * factors(a, b, **options)[1].flatten(2).mean(2) ** weight
        a, b = (pool(x, 2, padding=[n % 2 for n in x.shape[2:]]) for x in (a, b))
    return (score * plain(a, b, **options).flatten(2).mean(2) ** weights[-1]).mean(1)


def agree(got, expected, inputs, tolerance=1e-10):
    torch.testing.assert_close(got.double(), expected.double(), atol=tolerance, rtol=0)
    seed = torch.rand_like(got) + 0.5
    ours = torch.autograd.grad(got, inputs, seed)
    for own, theirs in zip(ours, torch.autograd.grad(expected, inputs, seed.double()), strict=True):
        assert (own - theirs).abs().max() <= 10 * tolerance * theirs.abs().max()


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [("float64", 1e-10), ("float32", 2e-6), ("float16", 2e-4), ("bfloat16", 1e-3)],
)
def test_types(pair, dtype, tolerance, recompute):
    a, b = pair(2, 3, 85, 137, dtype=getattr(torch, dtype))
    got = losses.ssim(a, b, 1, recompute=recompute)
    assert got.dtype == (torch.float64 if dtype == "float64" else torch.float32)
    scaled = torch.autograd.grad(4096 * got, (a, b))  # As a GradScaler would, for f16.
    expected = plain(a, b).mean()
    assert abs(got - expected) < min(tolerance, 1e-6)
    for own, theirs in zip(scaled, torch.autograd.grad(4096 * expected, (a, b)), strict=True):
        assert (own - theirs).abs().max() <= 10 * tolerance * theirs.abs().max()


@pytest.mark.parametrize("border", ["valid", *PADS])
@pytest.mark.parametrize("shape", [(2, 2, 30, 41), (2, 1, 13, 14, 15)])
def test_borders_of_images_and_volumes(pair, border, shape):
    a, b = pair(*shape)
    got = losses.ssim(a, b, 1, border=border, reduction="none")
    agree(got, plain(a, b, border=border).flatten(1).mean(1), (a, b))


@pytest.mark.parametrize("which", [0, 1])
def test_one_gradient_of_strided_images(pair, which):
    images = [x.detach() for x in pair(2, 60, 41, 3)]
    leaf = images[which].requires_grad_()
    a, b = images[0].permute(0, 3, 1, 2)[..., :30, :], images[1].permute(0, 3, 1, 2)[..., ::2, :]
    agree(losses.ssim(a, b, 1), plain(a, b).mean(), [leaf])


def test_planes_that_are_taken_in_groups(pair):
    a, b = (
        x.detach().expand(2, 3, -1, -1).requires_grad_()
        for x in pair(1800, 1800, dtype=torch.float32)
    )
    scale = torch.linspace(0.5, 1, 6, device=a.device).view(2, 3, 1, 1)
    whole = losses.ms_ssim(a * scale, b, 1, scales=2, reduction="none")
    (gradient,) = torch.autograd.grad(whole[1], b)
    alone = losses.ms_ssim((a * scale)[1, 2], b[1, 2], 1, scales=2)
    torch.testing.assert_close(
        3 * gradient[1, 2], torch.autograd.grad(alone, b)[0][1, 2], atol=1e-11, rtol=1e-4
    )
    assert whole[0] < whole[1] and not gradient[0].any()


def test_map(pair):
    a, b = pair(3, 25, 30)
    score, values = losses.ssim(a, b, 1, map=True, stride=2)
    expected = plain(a[None], b[None])[0, :, ::2, ::2]
    agree(values + score, expected + expected.mean(), (a, b))


@pytest.mark.parametrize("padding", ["same", "valid"])
def test_fused_ssim(pair, padding):
    a, b = pair(1, 3, 50, 60)
    expected = plain(a, b, border="zero" if padding == "same" else "valid").mean()
    agree(losses.fused_ssim(a, b, padding), expected, (a, b))
    assert not losses.fused_ssim(a, b, padding, train=False).requires_grad


def test_multiscale(pair):
    a, b = pair(2, 2, 161, 178)
    agree(losses.ms_ssim(a, b, 1, reduction="none"), plain_multiscale(a, b), (a, b))
    a, b = pair(1, 2, 13, 14, 15)
    got = losses.ms_ssim(a, b, 1, window="gaussian:5:1.5", scales=[0.3, 0.7], border="mirror")
    agree(got, plain_multiscale(a, b, (0.3, 0.7), size=5, border="mirror").mean(), (a, b))


def test_a_negative_term_gives_a_score_and_a_gradient_of_zero(pair):
    a, _ = pair(1, 1, 176, 176)
    score = losses.ms_ssim(a, 1 - a.detach(), 1)
    assert score == 0 and not torch.autograd.grad(score, a)[0].any()


@pytest.mark.parametrize(
    "options",
    [
        {"like": "skimage"},
        {"like": "ffmpeg"},
        {"like": "matlab", "k1": 0.1},
        {"window": [[0.1, 0.3, 0.2], [0.05, 0.15, 0.1]], "border": "symmetric", "stride": 3},
        {"window": "box:3", "scales": 2, "covariance": "sample"},
        {"window": "box:3", "background": 0.5},
    ],
)
def test_options(pair, options):
    a, b = pair(1, 2, 9, 12)
    arrays = [x.detach().cpu().numpy() for x in (a, b)]
    expected = ridgeline.ssim(*arrays, range=1, channel_axis=1, **options)
    assert losses.ssim(a, b, 1, **options).item() == pytest.approx(expected, abs=1e-12)
    assert torch.autograd.gradcheck(partial(losses.ssim, data_range=1, **options), (a, b))


def test_module(pair):
    a, b = pair(2, 1, 41, 41)
    window = torch.full((3, 3), 1 / 9, dtype=torch.float64)
    loss = losses.SSIMLoss(1, multiscale=True, window=window, reduction="none")
    assert torch.equal(loss(a, b), 1 - losses.ms_ssim(a, b, 1, window=window, reduction="none"))
    with pytest.raises(TypeError, match="size_average"):
        losses.SSIMLoss(1, size_average=True)


@pytest.mark.parametrize("border", ["zero", "replicate", "mirror", "wrap"])
def test_correlate(pair, border):
    image, kernel = pair(2, 3, 40, 150)[0], pair(3, 5)[0]
    padded = F.pad(image, [2, 2, 1, 1], PADS[border])
    expected = F.conv2d(padded, kernel.expand(3, 1, 3, 5), groups=3)
    agree(losses.correlate(image, kernel, border=border), expected, (image, kernel))


@pytest.mark.parametrize(
    "options",
    [{"shape": "full", "border": "symmetric"}, {"shape": "valid"}, {"anchor": (0, 1), "fill": 2}],
)
def test_correlate_gradcheck(pair, options):
    inputs = pair(2, 5, 6)[0], pair(2, 3)[0]
    assert torch.autograd.gradcheck(partial(losses.correlate, **options), inputs)


def test_correlate_takes_halves_and_names(pair):
    image = pair(20, 30, dtype=torch.bfloat16)[0]
    got = losses.correlate(image, "sobel-x")
    expected = ridgeline.correlate(image.detach().float().cpu().numpy(), "sobel-x")
    assert torch.equal(got.cpu(), torch.from_numpy(expected).bfloat16())
    assert torch.autograd.grad(got.sum(), image)[0].dtype == torch.bfloat16


@pytest.mark.parametrize(("result", "of_a"), [("mean", True), ("none", False), ("map", False)])
def test_opcheck_ssim(pair, result, of_a):
    a, b = pair(2, 2, 14, 15, dtype=torch.float32)
    settings = (result, None, None, None, None, None, 1.0, *[None] * 9)
    checks = ["test_schema", "test_autograd_registration", "test_faketensor"]
    # That test differentiates every output, and a gradient refuses.
    checks += ["test_aot_dispatch_dynamic"] * (not of_a)
    torch.library.opcheck(
        torch.ops.ridgeline.ssim, (a, b, None, of_a, of_a, *settings), test_utils=checks
    )


def test_opcheck_correlate(pair):
    image, kernel = pair(1, 2, 8, 9)[0], pair(3, 2)[0]
    edges = "full", None, "wrap", None
    torch.library.opcheck(torch.ops.ridgeline.correlate, (image, kernel, *edges))
    inputs = image.detach(), kernel.detach(), pair(1, 2, 10, 10)[0].detach()
    torch.library.opcheck(torch.ops.ridgeline.correlate_gradient, (*inputs, True, False, *edges))


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiles_whole(pair, dynamic):
    module = losses.SSIMLoss(1, window=np.full((3, 4), 1 / 12), recompute=True)

    def step(a, b, kernel):
        a = losses.correlate(losses.correlate(a, kernel / kernel.sum()), "box:3")
        each = losses.ms_ssim(a, b, 1, scales=(0.5, 0.5), reduction="none")
        values = losses.ssim(a, b.detach(), 1, map=True)[1]
        return module(a, b) + losses.fused_ssim(a, b.detach()) + each[0] + values.square().mean()

    inputs = (*pair(2, 3, 30, 31), pair(3, 3)[0])
    compiled = torch.compile(step, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    agree(compiled(*inputs), step(*inputs), inputs)


def test_inductor_with_cuda_graphs(pair, place):
    if place != "cuda":
        pytest.skip("needs a card")
    a, b = pair(2, 3, 50, 60, dtype=torch.float32)

    def step(a, b):
        a = (a * a).contiguous(memory_format=torch.channels_last)
        return losses.ms_ssim(a, b, 1, scales=2) - losses.ssim(a, b, 1, recompute=True) / 2

    compiled = torch.compile(step, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        a.detach().mul_(0.9)
        torch.compiler.cudagraph_mark_step_begin()
        agree(compiled(a, b), step(a, b), (a, b), 1e-6)


def test_autocast(pair, place):
    a, b = pair(1, 1, 20, 20, dtype=torch.float32)
    with torch.autocast(place, torch.bfloat16):
        narrow = a @ torch.eye(20, device=place)
        score = losses.ssim(narrow, b, 1)
    assert narrow.dtype == torch.bfloat16 and score.dtype == torch.float32
    agree(score, plain(a.bfloat16(), b).mean(), [b], 2e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: losses.ssim(a, b, 1),
        lambda a, b: losses.ssim(a, b, 1, recompute=True),
        lambda a, b: losses.ssim(a, b, 1, map=True)[0],
        lambda a, b: losses.correlate(a, b[:2, :2]).sum(),
    ],
)
def test_second_derivatives_are_refused(pair, function):
    a, b = pair(12, 12)
    (gradient,) = torch.autograd.grad(function(a, b) + a.square().sum(), a, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        gradient.sum().backward()


def test_what_is_kept_between_the_passes(pair):
    a, b = pair(1, 3, 20, 20)
    for recompute, expected in ((False, 1), (True, 0)):
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, kept=kept: kept.append(x), lambda x: x
        ):
            losses.ssim(a, b.detach(), 1, recompute=recompute)
        others = [x for x in kept if x.data_ptr() not in (a.data_ptr(), b.data_ptr())]
        assert sum(x.numel() for x in others) == expected * a.numel()


def test_a_retained_graph_gives_the_same_gradients_again(pair):
    a, b = pair(2, 1, 20, 20)
    loss = 3 * losses.ssim(a, b, 1)
    first = torch.autograd.grad(loss, a, retain_graph=True)[0]
    assert torch.equal(torch.autograd.grad(loss, a)[0], first)


def test_errors(pair):
    a, b = pair(1, 1, 100, 10)
    for call, kind, words in [
        (lambda: losses.ssim(a, b), ValueError, "data_range"),
        (lambda: losses.ssim(a, b, 1), ValueError, "10 columns, fewer than the window's 11"),
        (lambda: losses.ms_ssim(a, b, 1), ValueError, "at least 161"),
        (lambda: losses.ssim(a, b[0], 1), ValueError, "shape"),
        (lambda: losses.ssim(a, b.byte(), 1), TypeError, "convert"),
        (lambda: losses.ssim(a[0, 0, 0], b[0, 0, 0], 1), ValueError, "1 axes"),
        (lambda: losses.ssim(a, b, 1, reduction="sum"), ValueError, "reduction"),
        (lambda: losses.ssim(a, b, 1, border="reflect"), ValueError, "mirror"),
        (lambda: losses.ssim(a, b, 1, window=b), ValueError, "requires a gradient"),
        (lambda: torch.func.jvp(losses.fused_ssim, (a, b), (a, b)), RuntimeError, "forward-mode"),
        (lambda: losses.fused_ssim(a, b, "full"), ValueError, "padding"),
        (lambda: losses.correlate(a, "box:11", shape="valid"), ValueError, r"at least \(11, 11\)"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_a_cuda_graph_replays_both_passes(pair, place):
    if place != "cuda":
        pytest.skip("needs a card")
    inputs = (*pair(2, 3, 170, 180, dtype=torch.float32), pair(3, 3, dtype=torch.float32)[0])

    def step():
        a = losses.correlate(inputs[0], inputs[2] / 4, border="mirror")
        score = losses.ms_ssim(a, inputs[1], 1) + losses.ssim(a, inputs[1], 1, window="box:4")
        return score.detach(), *torch.autograd.grad(score, inputs)

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
        with torch.cuda.graph(graph, stream=stream):
            captured = step()
        for x in inputs:
            x.detach().mul_(0.9)
        graph.replay()
        assert all(map(torch.equal, captured, step()))


def test_never_waits_for_the_gpu(pair, place):
    if place != "cuda":
        pytest.skip("needs a card")
    a, b = pair(1, 3, 200, 200, dtype=torch.float32)
    kernel = pair(3, 3, dtype=torch.float32)[0]
    for is_warm in (False, True):
        torch.cuda._sleep(1_000_000_000 * is_warm)
        slept = torch.cuda.Event()
        slept.record()
        x = losses.correlate(a, kernel, border="wrap")
        (
            losses.ms_ssim(x, b, 1)
            + losses.ssim(x, b, 1, like="ffmpeg")
            + losses.ssim(x, b, 1, window="box:4")
        ).backward()
    assert not slept.query()


def test_the_example_follows_plain_pytorch(place):
    pytest.importorskip("PIL")
    script = Path(__file__).parents[2] / "examples/recover_photograph.py"
    words = [sys.executable, script, "--size", "48", "--steps", "60", "--device", place]
    rows = subprocess.check_output(words, text=True).splitlines()[1:]
    curves = np.array([row.split()[1:] for row in rows], float)
    assert curves[0, 0] < 0.1 < 0.9 < curves[-1, 0]
    np.testing.assert_allclose(curves[:, 0], curves[:, 1], atol=2e-3)


@pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")
@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr"])
def test_sparse_tensors(form, pair):
    values, chances = (x.detach() for x in pair(24, 24))
    factor = values * (chances < 0.1)
    dense, x = factor @ factor.T + torch.eye(24).to(factor), values[0]
    a = getattr(dense, f"to_sparse_{form}")(*[2][: form == "bsr"])
    if form == "coo":
        halves = a.indices().repeat(1, 2), a.values().repeat(2) / 2
        a = torch.sparse_coo_tensor(*halves, a.shape, check_invariants=True)
    for matrix in dense, a, ridgeline.SparseMatrix(a), dense:
        torch.testing.assert_close(ridgeline.matvec(matrix, x), dense @ x)
        torch.testing.assert_close(ridgeline.solve(matrix, dense @ x, rtol=1e-12).x, x)
    torch.testing.assert_close(ridgeline.SparseMatrix(a) @ dense, dense @ dense)
    with pytest.raises(ValueError, match="gradient"):
        ridgeline.matvec(a.requires_grad_(), x)
