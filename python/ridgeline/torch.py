"""SSIM and correlation for training with PyTorch 2.4 or later.

Images are (N, C, H, W), (C, H, W) or (H, W), and volumes (N, C, D, H, W), with any strides. A call
runs where its tensors are, on the current stream, and does not wait for the GPU. It may be used
under autocast, `torch.compile` and CUDA graphs. There are no second derivatives.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from . import _torch_conv, _torch_ssim  # noqa: F401 (the first registers its operators)
from ._images import Convention, Covariance, SsimBorder, named_kernel
from ._torch_ssim import Settings
from ._torch_tensors import TYPES, as_batch, refuse_tangents
from ._types import Border, Shape

__all__ = ["SSIMLoss", "correlate", "fused_ssim", "ms_ssim", "ssim"]

Reduction = Literal["mean", "none"]

_PRECISIONS = {None: None, "f32": "f32", "f64": "f64", torch.float32: "f32", torch.float64: "f64"}


def _flatten(rows: Any) -> tuple[tuple[float, ...], tuple[int, ...]]:
    """The values and the shape of nested lists, in Python that torch.compile can trace."""
    if not isinstance(rows, list | tuple):
        return (float(rows),), ()
    parts = [_flatten(row) for row in rows]
    if not parts or any(part[1] != parts[0][1] for part in parts):
        raise ValueError("window is empty, or its rows differ in length")
    return tuple(value for part in parts for value in part[0]), (len(parts), *parts[0][1])


def _as_lists(window: Any) -> Any:
    if isinstance(window, Tensor) and window.requires_grad:
        raise ValueError("window requires a gradient, which SSIM has only for the images")
    return window.tolist() if isinstance(window, Tensor | np.ndarray) else window


def _batches(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Under autocast a network's output is often narrower than its target."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        raise TypeError("a and b must be tensors; ridgeline.ssim takes other arrays")
    refuse_tangents(a, b)
    if a.shape != b.shape:
        raise ValueError(f"b has the shape {tuple(b.shape)}, but a has {tuple(a.shape)}")
    if a.dtype != b.dtype:
        if not (a.is_floating_point() and b.is_floating_point()):
            raise TypeError(
                f"a is {a.dtype}, but b is {b.dtype}; convert one to the other's type and scale"
            )
        dtype = torch.promote_types(a.dtype, b.dtype)
        a, b = a.to(dtype), b.to(dtype)
    if a.dtype not in TYPES:
        raise TypeError(f"a and b are {a.dtype}; convert them to floats")
    return (a, b) if a.dim() == 4 else (as_batch(a, "a", 5), as_batch(b, "b", 5))


def _over_background(image: Tensor, background: float, opaque: float) -> Tensor:
    if not image.is_floating_point() or image.shape[1] < 2:
        raise ValueError("a background needs floats, with a last channel of opacity")
    image = image.to(torch.promote_types(image.dtype, torch.float32))
    opacity = image[:, -1:] / opaque
    return opacity * image[:, :-1] + (1 - opacity) * background


def ssim(
    a: Tensor,
    b: Tensor,
    data_range: float | None = None,
    *,
    reduction: Reduction = "mean",
    like: Convention | None = None,
    window: Any = None,
    border: SsimBorder | None = None,
    covariance: Covariance | None = None,
    stride: int | None = None,
    k1: float | None = None,
    k2: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    background: float | None = None,
    precision: Any = None,
    scales: int | Sequence[float] | None = None,
    map: bool = False,
    recompute: bool = False,
) -> Any:
    """The structural similarity of `a` and `b`, differentiable by both. It is f64 for f64 images,
    and otherwise f32. The options that are not described here are those of `ridgeline.ssim`.

    data_range: the span of values, such as 1 or 255. Floats need it, or both c1 and c2.
    reduction: "mean" gives one score, and "none" one for each image of the batch.
    window: a name or nested lists. An array or a tensor is read on the host at each call, which
        `torch.compile` cannot trace; `SSIMLoss` reads it once.
    map: True to get (score, map), with each window's value. Both are differentiable.
    recompute: True to keep nothing but the images for the backward pass, which then takes longer.
        Otherwise the gradients are found with the score, and kept.
    """
    if reduction not in ("mean", "none"):
        raise ValueError(f"reduction takes mean|none, not {reduction!r}")
    if precision not in _PRECISIONS:
        raise ValueError(f"precision takes f32|f64, not {precision!r}")
    x, y = _batches(a, b)
    if data_range is None and (c1 is None or c2 is None) and x.dtype != torch.uint8:
        raise ValueError(f"{x.dtype} images need data_range, such as 1 or 255, or both c1 and c2")
    if background is not None:
        x = _over_background(x, background, data_range or 1)
        y = _over_background(y, background, data_range or 1)
    is_named = window is None or isinstance(window, str)
    weights, shape = (None, None) if is_named else _flatten(_as_lists(window))
    is_count = not isinstance(scales, list | tuple | np.ndarray | Tensor)
    settings = Settings(
        "map" if map else reduction, like, border, covariance, stride, _PRECISIONS[precision],
        data_range, k1, k2, c1, c2, scales if is_count else None,  # type: ignore[arg-type]
        None if is_count else _flatten(_as_lists(scales))[0],
        window if is_named else None, weights, shape,
    )  # fmt: skip
    result = _torch_ssim.compare(x, y, settings, recompute)
    if not map:
        return result
    score = result.mean() if reduction == "mean" else result.flatten(1).mean(1)
    return score, result[(0,) * (x.dim() - a.dim())]


def ms_ssim(
    a: Tensor,
    b: Tensor,
    data_range: float | None = None,
    *,
    scales: int | Sequence[float] = 5,
    **options: Any,
) -> Tensor:
    """Multi-scale SSIM, as pytorch-msssim gives it. It takes the options of `ssim`, but has no map.
    A channel that has a negative term at some scale scores 0, and its gradient is 0.

    scales: their number, or their weights from the finest on. Five scales of the usual window need
        161 pixels each way, four need 81, and three need 41.
    """
    return ssim(a, b, data_range, scales=scales, **options)


def fused_ssim(
    img1: Tensor, img2: Tensor, padding: Literal["same", "valid"] = "same", train: bool = True
) -> Tensor:
    """What the package fused-ssim gives: `ssim` for a range of 1, with a zero border or none.

    train: False if no gradient will be needed.
    """
    if padding not in ("same", "valid"):
        raise ValueError(f"padding takes same|valid, not {padding!r}")
    if not train:
        img1, img2 = img1.detach(), img2.detach()
    return ssim(img1, img2, 1.0, border="zero" if padding == "same" else "valid")


class SSIMLoss(torch.nn.Module):  # type: ignore[misc]
    """1 - `ssim`, or with `multiscale` 1 - `ms_ssim`. It takes their options, but for `map`."""

    def __init__(
        self, data_range: float | None = None, *, multiscale: bool = False, **options: Any
    ) -> None:
        super().__init__()
        if unknown := sorted(set(options) - (set(ssim.__kwdefaults__ or ()) - {"map"})):
            raise TypeError(f"SSIMLoss got an unexpected keyword argument {unknown[0]!r}")
        self.data_range = data_range
        self.options: dict[str, Any] = {"scales": 5} if multiscale else {}
        self.options |= {name: _as_lists(value) for name, value in options.items()}

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return 1 - ssim(a, b, self.data_range, **self.options)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _named_weights(name: str) -> Any:
    return named_kernel(name).tolist()


def correlate(
    image: Tensor,
    kernel: Any,
    *,
    shape: Shape | None = None,
    anchor: Sequence[int] | int | None = None,
    border: Border | None = None,
    fill: float | None = None,
) -> Tensor:
    """Filters each channel with one matrix, and is differentiable by both. The options are those
    of `ridgeline.correlate`. The result has the image's dtype.

    kernel: a tensor on the image's device or on the CPU, nested lists, or a name. One on the GPU is
        read there and summed directly. Fixed weights may be faster if they stay on the CPU.
    """
    if not (isinstance(image, Tensor) and image.is_floating_point()):
        raise TypeError("image must be a tensor of floats; ridgeline.correlate takes other arrays")
    dtype = torch.promote_types(image.dtype, torch.float32)
    if not isinstance(kernel, Tensor):
        weights = _named_weights(kernel) if isinstance(kernel, str) else kernel
        kernel = torch.tensor(weights, dtype=dtype, device="cpu")
    if kernel.dim() not in (1, 2):
        raise ValueError(f"kernel has {kernel.dim()} axes; it is a matrix, or a vector for one row")
    refuse_tangents(image, kernel)
    anchor = [anchor] if isinstance(anchor, int) else anchor
    batch = as_batch(image, "image", 4).to(dtype)
    matrix = torch.atleast_2d(kernel).to(dtype)
    out = torch.ops.ridgeline.correlate(batch, matrix, shape, anchor, border, fill)
    return (out if image.dim() == 4 else out[(0,) * (4 - image.dim())]).to(image.dtype)
