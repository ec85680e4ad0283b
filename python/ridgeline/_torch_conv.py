"""The operators ridgeline::correlate and ridgeline::correlate_gradient, for batches of floats."""

from typing import Any

import torch
from torch import Tensor

from . import _core
from ._torch_tensors import describe, place_of, refuse_second_derivative

EDGES = "str? shape, int[]? anchor, str? border, float? fill"


def run(image: Tensor, kernel: Tensor, *rest: Any) -> None:
    """`rest` is the output or its gradient, the two other gradients, and the edges."""
    if kernel.device != image.device and not kernel.is_cpu:
        raise ValueError(f"image is on {image.device}, but kernel is on {kernel.device}")
    tensors = map(describe, (image, kernel, *rest[:3]))
    _core.tensor_conv(place_of(image), *tensors, (*rest[3:], kernel.is_cpu), None)


def new_output(image: Tensor, kernel: Tensor, shape: str | None, *_: Any) -> Tensor:
    if shape not in ("full", "valid"):
        return torch.empty_like(image)
    sign = 1 if shape == "full" else -1
    rows, columns = (image.shape[2 + i] + sign * (kernel.shape[i] - 1) for i in range(2))
    if rows < 1 or columns < 1:
        raise ValueError(
            f"the valid shape needs an image of at least {tuple(kernel.shape)}, "
            f"but it is {tuple(image.shape[2:])}"
        )
    return image.new_empty((*image.shape[:2], rows, columns))


def new_gradients(
    image: Tensor, kernel: Tensor, _: Tensor, of_image: bool, of_kernel: bool, *edges: Any
) -> tuple[Tensor, Tensor]:
    return (
        torch.empty_like(image) if of_image else image.new_empty(0),
        torch.empty_like(kernel) if of_kernel else kernel.new_empty(0),
    )


def forward(image: Tensor, kernel: Tensor, *edges: Any) -> Tensor:
    out = new_output(image, kernel, *edges)
    run(image, kernel, out, None, None, *edges)
    return out


def backward(
    image: Tensor, kernel: Tensor, of_out: Tensor, of_image: bool, of_kernel: bool, *edges: Any
) -> tuple[Tensor, Tensor]:
    if of_out.device != image.device:
        raise ValueError(f"image is on {image.device}, but out_gradient is on {of_out.device}")
    found = new_gradients(image, kernel, of_out, of_image, of_kernel)
    wanted = found[0] if of_image else None, found[1] if of_kernel else None
    run(image, kernel, of_out, *wanted, *edges)
    return found


def set_up(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.edges = inputs[2:]


def differentiate(ctx: Any, of_out: Tensor) -> tuple[Tensor | None, ...]:
    wanted = ctx.needs_input_grad[:2]
    found = torch.ops.ridgeline.correlate_gradient(*ctx.saved_tensors, of_out, *wanted, *ctx.edges)
    return *(found[i] if wanted[i] else None for i in range(2)), *[None] * len(ctx.edges)


operator = torch.library.custom_op(
    "ridgeline::correlate",
    forward,
    mutates_args=(),
    schema=f"(Tensor image, Tensor kernel, {EDGES}) -> Tensor",
)
operator.register_fake(new_output)
operator.register_autograd(differentiate, setup_context=set_up)

gradient_operator = torch.library.custom_op(
    "ridgeline::correlate_gradient",
    backward,
    mutates_args=(),
    schema="(Tensor image, Tensor kernel, Tensor out_gradient, bool of_image, bool of_kernel, "
    f"{EDGES}) -> (Tensor, Tensor)",
)
gradient_operator.register_fake(new_gradients)
gradient_operator.register_autograd(lambda *_: refuse_second_derivative("correlate"))
