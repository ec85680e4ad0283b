"""Users' own loops as expressions: stencils, time steps, and reductions along axes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import ridgeline
from bench.machine import Processor, cores, is_installed
from bench.results import Result, check
from bench.timing import events, wall

HEAT = "u + 0.2*(u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)"
HEAT_3D = "u + 0.1*(u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1] - 6*u)"
LIFE = (
    "n = c[-1,-1] + c[-1,0] + c[-1,1] + c[0,-1] + c[0,1] + c[1,-1] + c[1,0] + c[1,1];"
    "u8(n == 3 | (n == 2 & c == 1))"
)
NEAREST = "argmin(sum((p - q)**2, axis=2), axis=1)"
TABLE = (1 << 20, 128)


@dataclass
class Case:
    """`in_torch` and `in_numba` name the peers' versions, which take the arrays in order."""

    name: str
    text: str
    shapes: Mapping[str, tuple[int, ...]]
    in_torch: str
    in_numba: str
    options: dict[str, Any] = field(default_factory=dict)
    targets: dict[str, float] = field(default_factory=dict)
    dtype: str = "float32"

    @property
    def steps(self) -> int:
        return int(self.options.get("steps", 1))

    def arrays(self, xp: Any) -> dict[str, Any]:
        random = xp.random.default_rng(0).random
        scale = 1 if self.dtype == "float32" else 2
        return {
            name: (scale * random(shape, "float32")).astype(self.dtype, copy=False)
            for name, shape in self.shapes.items()
        }

    def verify(self, xp: Any, peer: str, ours: Any, theirs: Any, arrays: dict[str, Any]) -> None:
        """Two points may be equally near to within rounding, so their distances are compared."""
        if self.text == NEAREST:
            p, q = arrays["p"][:, 0], arrays["q"][0]
            ours, theirs = (((p - q[found]) ** 2).sum(1) for found in (ours, theirs))
        error = xp.abs(ours.astype("float32", copy=False) - theirs).max() / xp.abs(theirs).max()
        check(f"{self.name}: Ridgeline beside {peer}", float(error), 1e-5)


def cases() -> Iterator[Case]:
    edge = {"border": "replicate"}
    for shape in (8192, 8192), (6001, 7003):
        heat = partial(Case, text=HEAT, shapes={"u": shape}, in_torch="heat", in_numba="heat")
        name = f"heat {shape[0]}x{shape[1]}"
        yield heat(name, options=edge, targets={"copy": 0.85, "Numba": 1})
        stepped = {**edge, "steps": 100, "update": "u"}
        yield heat(f"{name}, 100 steps", options=stepped, targets={"copy": 2.5, "Numba": 2})
    yield Case("heat 512^3", HEAT_3D, {"u": (512,) * 3}, "heat", "heat_3d", edge, {"copy": 0.75})
    board, wrap = {"c": (16384, 16384)}, {"border": "wrap"}
    yield Case("Life 16384^2 u8", LIFE, board, "life", "life", wrap, {"torch": 3}, "uint8")
    level = partial(Case, targets={"torch": 1, "Numba": 0.9})
    both = {"x": TABLE, "m": TABLE[1:]}
    yield level("1Mx128 and a row", "(x - m)/(m + 1)", both, "scaled", "scaled")
    distance = "sqrt(sum((x - m)**2, axis=1))"
    yield level("distance of each row", distance, both, "distances", "distances")
    yield level("squares of each column", "sum(x*x, axis=0)", {"x": TABLE}, "squares", "squares")
    for points, centres, axes in (16384, 16384, 3), (1 << 20, 64, 16):
        yield Case(
            f"nearest of {centres} for {points}, {axes}-D",
            NEAREST,
            {"p": (points, 1, axes), "q": (1, centres, axes)},
            "nearest",
            "nearest" if axes == 3 else "nearest_in_any_space",
            targets={"torch": 1.1, "Numba": 0.9},
        )


def repeated(step: Callable[..., Any], steps: int, first: Any, *others: Any) -> Any:
    for _ in range(steps):
        first = step(first, *others)
    return first


def on_gpu(case: Case, gpu: Processor) -> Result:
    import cupy
    import torch

    from bench.operations import _loops_in_torch

    arrays = case.arrays(cupy)
    call = partial(ridgeline.Expression(case.text), arrays, **case.options, **gpu.options)
    out = cupy.zeros_like(cupy.asarray(call()))
    result = Result(case.name, "GPU", events(partial(call, out=out)))
    compiled = torch.compile(getattr(_loops_in_torch, case.in_torch), dynamic=False)
    peer = partial(repeated, compiled, case.steps, *map(torch.from_dlpack, arrays.values()))
    case.verify(cupy, "torch.compile", out, cupy.from_dlpack(peer()), arrays)
    result.against("torch.compile", events(peer), case.targets.get("torch"))
    if case.text != NEAREST:
        moved = case.steps * sum(array.nbytes for array in (*arrays.values(), out))
        result.copy_share(gpu, moved, case.targets.get("copy"))
    return result


def on_cpu(case: Case, cpu: Processor) -> Result:
    import numba

    from bench.operations import _loops_in_numba

    arrays = case.arrays(np)
    call = partial(ridgeline.Expression(case.text), arrays, **case.options, **cpu.options)
    out = np.zeros_like(call())
    result = Result(case.name, f"CPU x{cpu.threads}", wall(partial(call, out=out)))
    loop, buffers = getattr(_loops_in_numba, case.in_numba), [out.copy(), out.copy()]

    def step(*given: Any) -> Any:
        buffers.reverse()
        loop(*given, buffers[0])
        return buffers[0]

    numba.set_num_threads(cpu.threads)
    peer = partial(repeated, step, case.steps, *arrays.values())
    case.verify(np, "Numba", out, peer(), arrays)
    result.against("Numba", wall(peer), case.targets.get("Numba"))
    return result


def on_bytes(cpu: Processor) -> Iterator[Result]:
    x = np.random.default_rng(0).integers(0, 256, 1 << 24, "uint8")
    flags = np.zeros(x.shape, bool)
    in_numpy: dict[str, Callable[[], Any]] = {
        "x > 128": partial(np.greater, x, 128, out=flags),
        "sum(x)": x.sum,
        "max(x)": x.max,
    }
    for text, peer in in_numpy.items():
        out = flags.copy() if text == "x > 128" else None
        call = partial(ridgeline.Expression(text), x=x, out=out, **cpu.options)
        check(f"{text}: Ridgeline", int(np.sum(call() != peer())), 0)
        result = Result(f"{text}, 16M u8", f"CPU x{cpu.threads}", wall(call))
        result.against("NumPy", wall(peer), 1)
        yield result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if gpu and is_installed("torch"):
        yield from (on_gpu(case, gpu) for case in cases())
    if cpus and is_installed("numba"):
        with cores(cpus[0].threads):
            yield from (on_cpu(case, cpus[0]) for case in cases())
    for cpu in cpus[-1:]:
        yield from on_bytes(cpu)
