"""Convolution and the other sliding windows over Dask arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import ridgeline

from ._dask_blocks import channel_axis_of, stand_in, with_halos


def _sliding_axes(image: Any, window_axes: int, options: dict[str, Any]) -> list[int]:
    """For options that the library has accepted, and a window that has so many axes or 0."""
    if options.get("axes") is not None:
        return [int(axis) % image.ndim for axis in np.atleast_1d(options["axes"])]
    if image.ndim < 3 or (window_axes == image.ndim and options.get("channel_axis") is None):
        return list(range(image.ndim))
    channel = channel_axis_of(image, dict(options)) % image.ndim
    return [axis for axis in range(image.ndim) if axis != channel][-2:]


def _slide(
    function: Callable[..., Any], image: Any, lengths: Any, window_axes: int, **options: Any
) -> Any:
    """`lengths` are the window's along its last axes, or one for all."""
    image = da.asarray(image)
    outline = function(stand_in(image.shape, image.dtype), out=..., **options)
    axes = _sliding_axes(image, window_axes, options)
    if np.ndim(lengths) and len(lengths) != len(axes):
        lengths = (1, *lengths)[-len(axes) :]  # A vector is a row.
    window = dict(zip(axes, map(int, np.broadcast_to(lengths, len(axes))), strict=True))
    if options.get("axes") is None and image.ndim > max(len(axes), 2):
        # A block's own shape could be read otherwise.
        options["channel_axis"] = channel_axis_of(image, dict(options))
    wraps = options.get("border") == "wrap"
    return with_halos(partial(function, **options), [image], window, 1, wraps, outline)


def _conv(function: Callable[..., Any], image: Any, kernel: Any, options: dict[str, Any]) -> Any:
    is_named = isinstance(kernel, str)
    kernel = kernel if is_named else np.asarray(kernel)
    lengths = len(ridgeline.named_kernel(kernel)) if is_named else kernel.shape
    return _slide(partial(function, kernel=kernel), image, lengths, 0, **options)


def correlate(image: Any, kernel: Any, **options: Any) -> Any:
    """A Dask array with the values that `ridgeline.correlate` gives for the whole image.

    >>> image = da.ones((4, 6), chunks=3)
    >>> ridgeline.dask.correlate(image, np.ones((3, 3))).compute()[1]
    array([6., 9., 9., 9., 9., 6.])
    """
    return _conv(ridgeline.correlate, image, kernel, options)


def convolve(image: Any, kernel: Any, **options: Any) -> Any:
    """A Dask array with the values that `ridgeline.convolve` gives for the whole image."""
    return _conv(ridgeline.convolve, image, kernel, options)


def gaussian(image: Any, sigma: Any, **options: Any) -> Any:
    """A Dask array with the values that `ridgeline.gaussian` gives for the whole image."""
    reach = (options.get("truncate") or 4) * np.asarray(sigma, float) + 1
    function = partial(ridgeline.gaussian, sigma=sigma)
    return _slide(function, image, reach, np.size(sigma) * np.ndim(sigma), **options)


def window(image: Any, aggregate: Any, size: Any = None, **options: Any) -> Any:
    """A Dask array with the values that `ridgeline.window` gives for the whole image.

    >>> ridgeline.dask.window(da.arange(6, chunks=3), "max", size=3).compute()
    array([1, 2, 3, 4, 5, 5])
    """
    lengths = size if options.get("footprint") is None else np.shape(options["footprint"])
    function = partial(ridgeline.window, aggregate=aggregate, size=size)
    return _slide(function, image, lengths, np.size(lengths) * np.ndim(lengths), **options)
