"""Pooling in plain NumPy, one window at a time."""

import itertools
import math

import numpy as np


def _along(length, size, stride, padding, dilation, ceil_mode):
    """Return the places of each window's taps."""
    room = length + 2 * padding - (size - 1) * dilation - 1
    count = (math.ceil if ceil_mode else math.floor)(room / stride) + 1
    starts = [x for x in range(-padding, count * stride - padding, stride) if x < length]
    return [np.arange(size) * dilation + start for start in starts]


def _windows(x, size, stride, padding, dilation, ceil_mode):
    """Return the result's shape, and for each window its index, its taps, and its elements' flat places."""
    image = x.shape[-2:]
    rows, columns = map(_along, image, size, stride, padding, dilation, [ceil_mode] * 2)
    windows = []
    for (i, down), (j, across) in itertools.product(enumerate(rows), enumerate(columns)):
        places = [r * image[1] + c for r in down for c in across if 0 <= r < image[0] and 0 <= c < image[1]]
        windows.append(((..., i, j), (down, across), np.array(places)))
    return (*x.shape[:-2], len(rows), len(columns)), windows


def _flat(x):
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])


def maxima(x, size, stride, padding, dilation=(1, 1), ceil_mode=False):
    """Return them with their places."""
    shape, windows = _windows(x, size, stride, padding, dilation, ceil_mode)
    values, indices = np.empty(shape, x.dtype), np.empty(shape, "int64")
    for at, _, places in windows:
        values[at], indices[at] = _flat(x)[..., places].max(-1), places[_flat(x)[..., places].argmax(-1)]
    return values, indices


def _averaged(x, size, stride, padding, ceil_mode, count_include_pad):
    shape, windows = _windows(x, size, stride, padding, (1, 1), ceil_mode)
    limits = np.add(x.shape[-2:], padding)
    padded = (math.prod(map(np.count_nonzero, map(np.less, taps, limits))) for _, taps, _ in windows)
    return shape, [
        (at, places, count if count_include_pad else len(places))
        for (at, _, places), count in zip(windows, padded, strict=True)
    ]


def averages(x, size, stride, padding, ceil_mode=False, count_include_pad=True):
    shape, windows = _averaged(x, size, stride, padding, ceil_mode, count_include_pad)
    values = np.empty(shape, x.dtype)
    for at, places, count in windows:
        values[at] = _flat(x)[..., places].sum(-1) / count
    return values


def average_gradient(x, g, *arguments):
    total = np.zeros_like(x)
    for at, places, count in _averaged(x, *arguments)[1]:
        _flat(total)[..., places] += g[at][..., np.newaxis] / count
    return total


def max_gradient(x, g, indices):
    total = np.zeros_like(x)
    for plane in np.ndindex(x.shape[:-2]):
        np.add.at(total[plane].reshape(-1), indices[plane], g[plane])
    return total


def adaptive_averages(x, rows, columns):
    values = np.empty((*x.shape[:-2], rows, columns), x.dtype)
    for at in np.ndindex(rows, columns):
        down, across = (
            slice(math.floor(i * length / count), math.ceil((i + 1) * length / count))
            for i, length, count in zip(at, x.shape[-2:], (rows, columns), strict=True)
        )
        values[(..., *at)] = x[..., down, across].mean((-2, -1))
    return values
