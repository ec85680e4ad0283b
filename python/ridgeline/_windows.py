"""The Gaussian filter, and the other aggregates under a sliding window."""

from collections.abc import Sequence
from typing import Literal, Unpack

from . import _core
from ._types import Array, Axes, Border, Options, Rounding, Type

Aggregate = Literal[
    "min", "max", "median", "percentile", "sum", "mean", "var", "std", "open", "close"
]


def gaussian(
    image: Array,
    sigma: float | Sequence[float],
    *,
    axes: Axes = None,
    channel_axis: int | None = None,
    truncate: float | None = None,
    border: Border | None = None,
    fill: float | None = None,
    type: Type = None,
    round: Rounding | None = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """`correlate` with a Gaussian, as `scipy.ndimage.gaussian_filter` makes it.

    sigma: one standard deviation, or one for each axis. An axis with 0 is left alone.
    axes: those to filter, up to four. Default: all if `sigma` has a number for each, and otherwise
        the rows and the columns, as for `correlate`.
    truncate: how many standard deviations the kernel reaches to each side. Default: 4.
    border: default "symmetric", or "constant" if there is a `fill`.

    >>> ridgeline.gaussian([0.0, 0.0, 1.0, 0.0, 0.0], 0.5).round(3)
    array([0.   , 0.106, 0.787, 0.106, 0.   ])
    """
    return _core.gaussian(
        image, axes, channel_axis, border, fill, type, round, out, sigma, truncate, options
    )


def window(
    image: Array,
    aggregate: Aggregate,
    size: int | Sequence[int] | None = None,
    *,
    footprint: Array | None = None,
    percentile: float | None = None,
    nan: Literal["propagate", "omit"] | None = None,
    axes: Axes = None,
    channel_axis: int | None = None,
    border: Border | None = None,
    fill: float | None = None,
    type: Type = None,
    round: Rounding | None = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Gives each element the aggregate of the window around it, as `scipy.ndimage` does.

    aggregate: a median of an even count is the upper of the middle two. "var" and "std" divide by
        the count. "open" is the maximum of the minimum, and "close" the reverse.
    size: the window's length, or one for each axis. It starts size // 2 before its output.
    footprint: instead of `size`, a mask whose non-zero elements are the window.
    percentile: from 0 to 100, for the aggregate of that name.
    nan: by default a NaN in the window gives NaN. "omit" leaves it out.
    axes: those to slide along, up to four. Default: all if the window has as many as the image, and
        otherwise the rows and the columns, as for `correlate`.
    border: default "symmetric", or "constant" if there is a `fill`.
    type: for "sum", "mean", "var" and "std". Default: the image's, or f64 for integers. The other
        aggregates keep the image's.

    >>> ridgeline.window([3, 9, 1, 4, 4], "median", size=3)
    array([3, 3, 4, 4, 4])
    """
    return _core.window(
        *(image, axes, channel_axis, border, fill, type, round, out),
        *(aggregate, size, footprint, percentile, nan, options),
    )
