"""The operator ridgeline::ssim, and its derivative.

A score's gradient is found along with it, while the moments are at hand. It is all that is kept for
the backward pass, which only scales it. A map's gradient depends on the weights that come back, so
nothing is kept and the pass is run again; `recompute` asks for the same of a score.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from . import _core
from ._torch_tensors import TYPES, describe, is_eager, is_plain, place_of, refuse_second_derivative

# The result, and the gradients of a and b. Without weights these are of the sum of the scores.
Outputs = tuple[Tensor, Tensor | None, Tensor | None]
Gradients = tuple[Tensor | None, Tensor | None]


class Settings(NamedTuple):
    """The operator's last arguments, in their order."""

    result: str  # "mean", "none" or "map"
    like: str | None
    border: str | None
    covariance: str | None
    stride: int | None
    precision: str | None
    data_range: float | None
    k1: float | None
    k2: float | None
    c1: float | None
    c2: float | None
    scales: int | None
    scale_weights: Sequence[float] | None
    window_name: str | None
    window_weights: Sequence[float] | None
    window_shape: Sequence[int] | None


SCHEMA = (
    "(Tensor a, Tensor b, Tensor? weights, bool of_a, bool of_b, str result, str? like, "
    "str? border, str? covariance, int? stride, str? precision, float? data_range, float? k1, "
    "float? k2, float? c1, float? c2, int? scales, float[]? scale_weights, str? window_name, "
    "float[]? window_weights, int[]? window_shape) -> (Tensor, Tensor, Tensor)"
)


def settings_of(arguments: Sequence[Any]) -> Settings:
    """The dispatcher makes lists of tuples, which could not be hashed."""
    return Settings._make(tuple(item) if isinstance(item, list) else item for item in arguments)


def result_type(dtype: torch.dtype, s: Settings) -> torch.dtype:
    is_f64 = s.precision == "f64" if s.precision else dtype in (torch.float64, torch.int32)
    return torch.float64 if is_f64 else torch.float32


class Plan(NamedTuple):
    options: tuple[Any, ...]
    workspace_bytes: int
    shape: tuple[int, ...]
    dtype: torch.dtype


@lru_cache(maxsize=256)
def plan(
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: torch.dtype,
    gradients: int,
    s: Settings,
) -> Plan:
    """Checks the settings, and the size of the images."""
    window: Any = s.window_name
    if s.window_weights is not None and s.window_shape is not None:
        window = np.reshape(np.array(s.window_weights, np.float64), s.window_shape)
    options = (
        s.like, s.border, s.covariance, s.stride, s.precision, None, s.data_range, s.k1, s.k2,
        s.c1, s.c2, len(shape) == 5, False, s.scale_weights or s.scales, window,
    )  # fmt: skip
    image = (0, TYPES[dtype], shape, strides)
    workspace_bytes, windows = _core.tensor_ssim_plan((-1, 1), image, options, gradients, None)
    shapes = {"mean": (), "none": shape[:1], "map": (*shape[:2], *windows)}
    return Plan(options, workspace_bytes, tuple(shapes[s.result]), result_type(dtype, s))


def run(
    a: Tensor, b: Tensor, weights: Tensor | None, of_a: bool, of_b: bool, s: Settings
) -> Outputs:
    shape, strides = a.shape, a.stride()
    options, workspace_bytes, result_shape, dtype = plan(shape, strides, a.dtype, of_a + of_b, s)
    result = a.new_empty(() if weights is not None else result_shape, dtype=dtype)
    gradient_a = torch.empty_like(a, dtype=dtype) if of_a else None
    gradient_b = torch.empty_like(b, dtype=dtype) if of_b else None
    # PyTorch does not cache host memory, whose page faults would take longer than the passes.
    workspace = a.new_empty(workspace_bytes, dtype=torch.uint8) if a.is_cuda else None
    is_map = s.result == "map" and weights is None
    described = describe(result)
    _core.tensor_ssim(
        place_of(a), (a.data_ptr(), TYPES[a.dtype], shape, strides), describe(b), describe(weights),
        None if is_map else described, described if is_map else None,
        describe(gradient_a), describe(gradient_b), describe(workspace), options, None,
    )  # fmt: skip
    return result, gradient_a, gradient_b


def fill_gaps(outputs: Outputs) -> tuple[Tensor, ...]:
    """An operator cannot return None."""
    return tuple(outputs[0].new_empty(0) if tensor is None else tensor for tensor in outputs)


def run_operator(
    a: Tensor, b: Tensor, weights: Tensor | None, of_a: bool, of_b: bool, *settings: Any
) -> tuple[Tensor, ...]:
    check_pair(a, b)
    if weights is not None and weights.device != a.device:
        raise ValueError(f"a is on {a.device}, but weights is on {weights.device}")
    return fill_gaps(run(a, b, weights, of_a, of_b, settings_of(settings)))


def outline(
    a: Tensor, b: Tensor, weights: Tensor | None, of_a: bool, of_b: bool, *settings: Any
) -> tuple[Tensor, ...]:
    s = settings_of(settings)
    dtype = result_type(a.dtype, s)
    shape = a.shape[:1] if s.result == "none" else ()
    if s.result == "map" and weights is None:
        shape = plan(tuple(map(int, a.shape)), (0,) * a.dim(), a.dtype, 0, s).shape
    gradient_a = torch.empty_like(a, dtype=dtype) if of_a else None
    gradient_b = torch.empty_like(b, dtype=dtype) if of_b else None
    return fill_gaps((a.new_empty(shape, dtype=dtype), gradient_a, gradient_b))


def check_pair(a: Tensor, b: Tensor) -> None:
    if a.device != b.device:
        raise ValueError(f"a is on {a.device}, but b is on {b.device}")


def keep(ctx: Any, a: Tensor, b: Tensor, gradients: Gradients, s: Settings) -> None:
    ctx.set_materialize_grads(False)
    ctx.recomputes = gradients[0] is None and gradients[1] is None
    ctx.settings = s
    ctx.save_for_backward(*((a, b) if ctx.recomputes else gradients))


def differentiate(ctx: Any, of_result: Tensor | None, *of_gradients: Tensor | None) -> Gradients:
    """The kept gradients are outputs, so that a derivative of theirs comes here to be refused."""
    if of_gradients[0] is not None or of_gradients[1] is not None:
        refuse_second_derivative("ssim")
    if of_result is None:
        return None, None
    a, b = ctx.saved_tensors
    s = ctx.settings
    if ctx.recomputes:
        weights = of_result if s.result == "map" else None
        _, a, b = apply(a, b, weights, ctx.needs_input_grad[0], ctx.needs_input_grad[1], s)
    if s.result == "map":
        return a, b
    if s.result == "none":
        of_result = of_result.reshape(-1, *[1] * ((b if a is None else a).dim() - 1))
    return None if a is None else a * of_result, None if b is None else b * of_result


def set_up(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    a, b, _, of_a, of_b, *settings = inputs
    wanted = ctx.needs_input_grad
    has_all = (of_a or not wanted[0]) and (of_b or not wanted[1])
    kept = [output[1 + i] if has_all and found else None for i, found in enumerate((of_a, of_b))]
    keep(ctx, a, b, (kept[0], kept[1]), settings_of(settings))
    ctx.mark_non_differentiable(
        *(t for t, found in zip(output[1:], (of_a, of_b), strict=True) if not found)
    )


def differentiate_operator(ctx: Any, *of_outputs: Tensor | None) -> tuple[Tensor | None, ...]:
    return *differentiate(ctx, *of_outputs), *[None] * (3 + len(Settings._fields))


operator = torch.library.custom_op("ridgeline::ssim", run_operator, mutates_args=(), schema=SCHEMA)
operator.register_fake(outline)
operator.register_autograd(differentiate_operator, setup_context=set_up)


class Eager(torch.autograd.Function):  # type: ignore[misc]
    """The operator without the dispatcher, which takes longer than a batch's kernels."""

    @staticmethod
    def forward(
        ctx: Any, a: Tensor, b: Tensor, weights: Tensor | None, of_a: bool, of_b: bool, s: Settings
    ) -> Outputs:
        outputs = run(a, b, weights, of_a, of_b, s)
        keep(ctx, a, b, outputs[1:], s)
        return outputs

    @staticmethod
    def backward(ctx: Any, *of_outputs: Tensor | None) -> tuple[Tensor | None, ...]:
        return *differentiate(ctx, *of_outputs), None, None, None, None


# Function.apply is a wrapper in Python for the sake of functorch, which is_eager has ruled out.
apply_eagerly = super(torch.autograd.Function, Eager).apply


def apply(
    a: Tensor, b: Tensor, weights: Tensor | None, of_a: bool, of_b: bool, s: Settings
) -> Outputs:
    if not (is_eager() and is_plain(a) and is_plain(b) and (weights is None or is_plain(weights))):
        result, gradient_a, gradient_b = torch.ops.ridgeline.ssim(a, b, weights, of_a, of_b, *s)
        return result, gradient_a if of_a else None, gradient_b if of_b else None
    check_pair(a, b)
    if torch.is_grad_enabled() and (a.requires_grad or b.requires_grad):
        outputs: Outputs = apply_eagerly(a, b, weights, of_a, of_b, s)
        return outputs
    return run(a, b, weights, of_a, of_b, s)


def compare(a: Tensor, b: Tensor, s: Settings, recompute: bool) -> Tensor:
    """For two batches of one shape and dtype."""
    keeps = not recompute and s.result != "map" and torch.is_grad_enabled()
    return apply(a, b, None, keeps and a.requires_grad, keeps and b.requires_grad, s)[0]
