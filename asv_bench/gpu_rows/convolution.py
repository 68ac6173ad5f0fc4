"""Convolutions. CuPy has none of a network's kind, so it filters images or multiplies copies of windows."""

import cupy
from cupyx.scipy import ndimage

from gpu_rows import Row
from numr import nn

_BATCH = 64


def _by_copied_windows(x, w):
    margin = w.shape[-1] // 2
    padded = cupy.pad(x, [(0, 0), (0, 0), (margin, margin), (margin, margin)])
    shape, strides = (*x.shape, *w.shape[2:]), (*padded.strides, *padded.strides[2:])
    windows = cupy.lib.stride_tricks.as_strided(padded, shape, strides)
    return cupy.tensordot(w, windows, ((1, 2, 3), (1, 4, 5))).swapaxes(0, 1)


def _dense(dtype, channels, side, taps):
    return Row(
        f"conv2d {dtype} {channels} x {side} x {side} by {taps} x {taps}",
        lambda xp, x, w: nn.conv2d(x, w, padding="same"),
        lambda draw: (
            draw((_BATCH, channels, side, side), dtype),
            draw((channels, channels, taps, taps), dtype),
        ),
        _by_copied_windows,
        flops=2 * _BATCH * (channels * side * taps) ** 2,
    )


def _depthwise(channels, side, taps):
    """All channels have the same weights, since `ndimage` takes only one filter."""
    return Row(
        f"depthwise float32 {channels} x {side} x {side} by {taps} x {taps}",
        lambda xp, x, w: nn.depthwise_conv2d(x, w, padding="same"),
        lambda draw: (
            draw((_BATCH, channels, side, side), "float32"),
            draw((1, 1, taps, taps), "float32").repeat(channels, axis=0),
        ),
        lambda x, w: ndimage.correlate(x, w[:1], mode="constant"),
        bytes_moved=8 * _BATCH * channels * side**2,
    )


ROWS = [
    *(_dense(dtype, 256, 14, 3) for dtype in ("float16", "float32", "float64")),
    _dense("float32", 64, 56, 3),
    _dense("float32", 256, 28, 1),
    _depthwise(128, 56, 3),
    _depthwise(192, 28, 7),
]
