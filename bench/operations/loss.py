"""SSIM as a PyTorch loss, Python included: one image's gradient, beside plain PyTorch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bench.machine import Processor
from bench.results import Result, check
from bench.timing import events, wall

Loss = Callable[[Any, Any], Any]

SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
SCORE_BOUND, GRADIENT_BOUND = 1e-5, 1e-4
PEER_SLACK = 100  # Their sums cancel more, and their convolutions may be in TF32.


@dataclass(frozen=True)
class Case:
    shape: tuple[int, ...]
    backward: bool = True
    multiscale: bool = False
    ratio: float | None = None  # The target beside torch.compile,
    most_ms: float | None = None  # or in time.
    dtype: str = "float32"
    border: str = "valid"
    channels_last: bool = False

    def __str__(self) -> str:
        words = ["ms-ssim" if self.multiscale else "loss", "x".join(map(str, self.shape))]
        words += [self.dtype] * (self.dtype != "float32") + [self.border] * (self.border != "valid")
        return " ".join(words + ["packed"] * self.channels_last + ["forward"] * (not self.backward))

    def pair(self, place: str) -> tuple[Any, Any]:
        import torch

        torch.manual_seed(0)
        a = torch.rand(self.shape, device=place)
        b = (a + 0.05 * torch.randn_like(a)).clamp(0, 1)
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        a, b = (x.to(getattr(torch, self.dtype), memory_format=layout) for x in (a, b))
        return a.requires_grad_(self.backward), b

    def ours(self, **options: Any) -> Loss:
        losses = import_module("ridgeline.torch")
        function = losses.ms_ssim if self.multiscale else losses.ssim
        return partial(function, data_range=1, border=self.border, **options)

    def plain(self, by_convolution: bool, like: Any) -> Loss:
        """The formula as people write it, with convolutions or with sums of shifted slices."""
        import torch
        import torch.nn.functional as F

        taps = torch.exp(-((torch.arange(11, dtype=torch.float64) - 5) ** 2) / 4.5)
        taps = (taps / taps.sum()).to(like)
        weights, axes = taps.tolist(), len(self.shape) - 2

        def blur(x: Any) -> Any:
            if self.border != "valid":
                x = F.pad(x, [5] * 2 * axes, {"zero": "constant", "mirror": "reflect"}[self.border])
            for axis in range(2, x.dim()):
                if by_convolution:
                    shape = [11 if other == axis else 1 for other in range(x.dim())]
                    window = taps.view(shape).expand(x.shape[1], *shape[1:])
                    x = (F.conv2d if axes == 2 else F.conv3d)(x, window, groups=x.shape[1])
                else:
                    x = sum(weights[i] * x.narrow(axis, i, x.shape[axis] - 10) for i in range(11))
            return x

        def term(a: Any, b: Any, has_luminance: bool) -> Any:
            ma, mb = blur(a), blur(b)
            va, vb, vab = blur(a * a) - ma * ma, blur(b * b) - mb * mb, blur(a * b) - ma * mb
            values = (2 * vab + 9e-4) / (va + vb + 9e-4)
            if has_luminance:
                values = values * (2 * ma * mb + 1e-4) / (ma * ma + mb * mb + 1e-4)
            return values.flatten(2).mean(2) if self.multiscale else values.mean()

        def multiscale(a: Any, b: Any) -> Any:
            score = 1
            for weight in SCALE_WEIGHTS[:-1]:
                score = score * term(a, b, False).relu() ** weight
                a, b = (F.avg_pool2d(x, 2, padding=[n % 2 for n in x.shape[2:]]) for x in (a, b))
            return (score * term(a, b, True).relu() ** SCALE_WEIGHTS[-1]).mean()

        return multiscale if self.multiscale else lambda a, b: term(a, b, True)

    def step(self, loss: Loss, a: Any, b: Any) -> tuple[Any, Any]:
        a.grad = None
        score = loss(a, b)
        if self.backward:
            score.backward()
        return score, a.grad

    def checker(self, a: Any, b: Any) -> Callable[[str, Loss], None]:
        import torch

        wide = a.detach().double().requires_grad_(self.backward)
        score, gradient = self.step(self.plain(False, wide), wide, b.double())
        score = score.item()
        rounding = torch.finfo(a.dtype).eps

        def verify(name: str, loss: Loss) -> None:
            slack = 1 if name == "Ridgeline" else PEER_SLACK
            got, own = self.step(loss, a, b)
            check(f"{self}: {name}", abs(got.item() - score), slack * SCORE_BOUND)
            if self.backward:
                error = ((own - gradient).norm() / gradient.norm()).item()
                check(f"{self}: {name}'s gradient", error, slack * GRADIENT_BOUND + rounding)

        return verify


FULL_HD, BATCH, VOLUME = (1, 3, 1080, 1920), (16, 3, 256, 256), (1, 1, 256, 256, 256)
CASES = [
    Case(FULL_HD, ratio=5),
    Case((1, 3, 2160, 3840), ratio=5),
    Case(BATCH, most_ms=0.19),
    Case(BATCH, backward=False, most_ms=0.045),
    Case(VOLUME, backward=False, most_ms=0.6),
    Case(VOLUME, most_ms=1.6),
    Case(FULL_HD, multiscale=True, ratio=4),
    Case(FULL_HD, border="zero"),
    Case(BATCH, border="zero"),
    Case(FULL_HD, border="mirror"),
    Case(FULL_HD, dtype="bfloat16"),
    Case(FULL_HD, channels_last=True),
    Case((5, 2, 701, 1237)),
]


def peak_megabytes(case: Case, loss: Loss, a: Any, b: Any) -> float:
    """Beyond the images, with the gradient counted."""
    import torch

    a.grad = None
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    case.step(loss, a, b)
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def gpu_peers(case: Case, a: Any) -> dict[str, Loss]:
    import torch

    peers: dict[str, Loss] = {}
    if case.ratio:
        torch.compiler.reset()
        for name, by_convolution in (("slices", False), ("conv2d", True)):
            plain = case.plain(by_convolution, a)
            peers[f"torch.compile of {name}"] = torch.compile(plain, dynamic=False)
    if find_spec("fused_ssim") and case == Case(case.shape, border="zero"):
        peers["fused-ssim"] = import_module("fused_ssim").fused_ssim
    return peers


def on_gpu(case: Case) -> Result:
    a, b = case.pair("cuda")
    verify = case.checker(a, b)

    def measure(name: str, loss: Loss) -> tuple[float, float]:
        verify(name, loss)
        return events(partial(case.step, loss, a, b)), peak_megabytes(case, loss, a, b)

    seconds, peak = measure("Ridgeline", case.ours())
    result = Result(str(case), "GPU", seconds, [f"peak {peak:.3g} MB"])
    if case.most_ms:
        outcome = "met" if seconds * 1e3 <= case.most_ms else "MISSED"
        result.notes.append(f"[target {case.most_ms} ms: {outcome}]")
    if case.backward and (case.ratio or case.most_ms):
        seconds, _ = measure("Ridgeline", case.ours(recompute=True))
        result.notes.append(f"recomputing {seconds * 1e3:.4g} ms")
    if peers := {name: measure(name, loss) for name, loss in gpu_peers(case, a).items()}:
        fastest = min(peers, key=lambda name: peers[name])
        result.against(fastest, peers[fastest][0], case.ratio)
        result.notes.append(f"its peak {peers[fastest][1]:.3g} MB")
    return result


def on_cpu(cpu: Processor) -> Result:
    import torch

    torch.set_num_threads(cpu.threads)
    case = Case(FULL_HD)
    a, b = case.pair("cpu")
    verify = case.checker(a, b)
    losses = {"Ridgeline": case.ours()}
    losses |= {"PyTorch's conv2d": case.plain(True, a), "PyTorch's slices": case.plain(False, a)}
    for name, loss in losses.items():
        verify(name, loss)
    times = {name: wall(partial(case.step, loss, a, b)) for name, loss in losses.items()}
    result = Result(str(case), f"CPU x{cpu.threads}", times.pop("Ridgeline"))
    result.against_fastest(times, 15)
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if not find_spec("torch"):
        print("PyTorch is not installed")
        return
    if gpu:
        yield from map(on_gpu, CASES)
    yield from map(on_cpu, cpus)
