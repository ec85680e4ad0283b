"""Convolution and structural similarity."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._types import Array, Axes, Border, Options, Rounding, Shape, Type

Convention = Literal["wang", "skimage", "matlab", "torchmetrics", "ffmpeg"]
SsimBorder = Literal["valid", "zero", "replicate", "symmetric", "mirror", "wrap"]
Covariance = Literal["population", "sample"]


def correlate(
    image: Array,
    kernel: Array | str,
    *,
    axes: Axes = None,
    channel_axis: int | None = None,
    shape: Shape | None = None,
    anchor: Sequence[int] | int | None = None,
    border: Border | None = None,
    fill: float | None = None,
    type: Type = None,
    round: Rounding | None = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Filters each channel alone: out[i] = sum of kernel[j] * image[i + j - anchor].

    image: (columns), (rows, columns), (rows, columns, channels) or (batch, rows, columns,
        channels). bool is widened to u8, i8 to i16, f16 to f32, and u32, i64 and u64 to f64.
    kernel: a matrix, a vector for one row, or a name that `named_kernel` knows.
    axes: those to filter, up to four, for a kernel that has as many. A named box or Gaussian takes
        them all. The image may then have any number of axes, and the others are a batch.
    channel_axis: where the channels are, if not last: 0 for a stack of planes, or 1 for (batch,
        channels, rows, columns). More than 4 in the last axis need -1. The output keeps the order.
    shape: the output's size. Default: "same".
    anchor: the kernel's centre, as a row and a column from 0, or for one row just the column.
        With `axes`, an index for each. Default: its size // 2.
    border: what lies beyond the edge. Default: "zero", or "constant" if there is a `fill`.
    type: the output's. Default: the widened image's, but "sobel-x", "sobel-y" and "laplacian" make
        u8 into i16, and u16 into i32. Integers are rounded, and saturate.
    round: where integer outputs send ties. Default: "even".
    out: where to write. It must not overlap the image.

    >>> image = np.array([[10, 20, 30]], np.uint8)
    >>> ridgeline.correlate(image, [[-1, 0, 1]], border="replicate", type="i16")
    array([[10, 20, 10]], dtype=int16)
    """
    return _core.conv(
        image,
        kernel,
        False,
        shape,
        anchor,
        border,
        fill,
        type,
        round,
        out,
        channel_axis,
        axes,
        options,
    )


def convolve(
    image: Array,
    kernel: Array | str,
    *,
    axes: Axes = None,
    channel_axis: int | None = None,
    shape: Shape | None = None,
    anchor: Sequence[int] | int | None = None,
    border: Border | None = None,
    fill: float | None = None,
    type: Type = None,
    round: Rounding | None = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """`correlate` with the kernel flipped: out[i] = sum of kernel[j] * image[i - j + anchor].

    >>> ridgeline.convolve([[1.0, 2.0]], [[1, 10]], shape="full")
    array([[ 1., 12., 20.]])
    """
    return _core.conv(
        image,
        kernel,
        True,
        shape,
        anchor,
        border,
        fill,
        type,
        round,
        out,
        channel_axis,
        axes,
        options,
    )


def named_kernel(name: str) -> NDArray[np.float64]:
    """The weights of "gaussian:SIZE:SIGMA", "box:SIZE", "sobel-x", "sobel-y", "laplacian" or
    "sharpen".

    >>> ridgeline.named_kernel("box:2")
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """
    return _core.named_kernel(name, None)


class Similarity(float):
    """The SSIM score, as a float that carries what else the pass found.

    channels: each channel's score, with a row for each image of a batch.
    psnr: in decibels; infinite for equal images, and NaN without a range.
    squared_error: the mean over every pixel.
    map: each window's value, or None if it was not asked for.
    """

    __slots__ = ("channels", "map", "psnr", "squared_error")

    channels: NDArray[np.float64]
    psnr: float
    squared_error: float
    map: Array | None


def similarity(
    value: float, channels: NDArray[np.float64], psnr: float, squared_error: float, map: Array
) -> Similarity:
    score = Similarity(value)
    score.channels, score.psnr, score.squared_error, score.map = channels, psnr, squared_error, map
    return score


def psnr(a: Array, b: Array, *, range: float | None = None, **options: Unpack[Options]) -> float:
    """The peak signal-to-noise ratio alone, in decibels. `range` is as for `ssim`.

    >>> ridgeline.psnr([0.0, 0.5], [0.1, 0.4], range=1)  # doctest: +ELLIPSIS
    20.0...
    """
    return _core.psnr(a, b, range, options)


def ssim(
    a: Array,
    b: Array,
    *,
    channel_axis: int | None = None,
    like: Convention | None = None,
    window: Array | str | None = None,
    border: SsimBorder | None = None,
    covariance: Covariance | None = None,
    stride: int | None = None,
    range: float | None = None,
    k1: float | None = None,
    k2: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    background: float | None = None,
    precision: Type = None,
    volume: bool = False,
    multiscale: bool = False,
    scales: int | Sequence[float] | None = None,
    map: Array | bool = False,
    **options: Unpack[Options],
) -> Similarity:
    """The structural similarity of two images of one shape and type, with axes as for `correlate`.

    like: whose number to give. It sets the window, border, covariance and stride. Default: "wang".
        "torchmetrics" takes four axes as (batch, channels, rows, columns) if the last is above 4.
    window: a matrix, used as given, or a name that `named_kernel` knows.
    range: the span of values. Default: 1 for bool, and the type's for 8 and 16 bits and i32. Other
        types need it, or both c1 and c2. Without `like`, so do 16 bits with no magnitude above
        4095, and i32 with none above 65535.
    k1, k2: C is (k * range) ** 2. Default: 0.01 and 0.03. Or give c1 and c2 themselves.
    background: lay the images over this value, by their last channel.
    precision: the least, "f32" or "f64". Default: f64 for f64 and for integers of 32 bits or more.
    volume: the arrays have slices before their rows, and the window slides along those too.
    multiscale: MS-SSIM, over five scales. It has no map.
    scales: another number of scales, or their weights from the finest on.
    map: True to get each window's value, or an f32 or f64 array to write them to.

    >>> a = np.arange(256, dtype=np.uint8).reshape(16, 16)
    >>> score = ridgeline.ssim(a, a // 2, map=True)
    >>> round(score, 4), round(score.psnr, 1), score.map.shape
    (0.6504, 10.8, (6, 6))
    """
    return _core.ssim(
        like, border, covariance, stride, precision, background, range, k1, k2, c1, c2,
        volume, multiscale, scales, window, a, b, channel_axis, map, similarity, options,
    )  # fmt: skip


class SsimGradient(NamedTuple):
    """The score, and its derivative by each pixel of `a` and of `b`, or None."""

    score: float
    a: Array | None
    b: Array | None


def ssim_gradient(
    a: Array,
    b: Array,
    *,
    of: Literal["a", "b", "both"] = "a",
    weights: Array | None = None,
    channel_axis: int | None = None,
    like: Convention | None = None,
    window: Array | str | None = None,
    border: SsimBorder | None = None,
    covariance: Covariance | None = None,
    stride: int | None = None,
    range: float | None = None,
    k1: float | None = None,
    k2: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    precision: Type = None,
    volume: bool = False,
    multiscale: bool = False,
    scales: int | Sequence[float] | None = None,
    **options: Unpack[Options],
) -> SsimGradient:
    """The score of `ssim`, whose options it takes, and its gradient in the precision's type.

    of: which image to differentiate by.
    weights: of the map's shape. The gradient is then that of the sum of weights * map.

    >>> b = np.linspace(0, 1, 256).reshape(16, 16)
    >>> score, gradient, _ = ridgeline.ssim_gradient(b / 2, b, range=1)
    >>> ridgeline.ssim(b / 2 + 0.1 * gradient, b, range=1) > score
    True
    """
    found = _core.ssim_gradient(
        like, border, covariance, stride, precision, None, range, k1, k2, c1, c2,
        volume, multiscale, scales, window, a, b, channel_axis, weights, of, options,
    )  # fmt: skip
    return SsimGradient(*found)
