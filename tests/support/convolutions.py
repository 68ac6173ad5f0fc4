"""Convolutions by their definitions, summed in float64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def convolved(x, w, bias=0, stride=(1, 1), padding=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    spans = [(taps - 1) * step + 1 for taps, step in zip(w.shape[2:], dilation, strict=True)]
    windows = sliding_window_view(np.pad(x.astype(float), [(0, 0), (0, 0), *padding]), spans, (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    sums = np.concatenate([np.einsum("nchwij,fcij->nfhw", *pair) for pair in pairs], 1)
    return (sums + np.reshape(bias, (-1, 1, 1))).astype(x.dtype)


def spread(y, w, bias=0, stride=(1, 1), crop=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    """The transpose: each pixel adds a copy of the weights. A negative crop adds zeros."""
    spans = [(taps - 1) * step + 1 for taps, step in zip(w.shape[2:], dilation, strict=True)]
    size = [(y.shape[2 + axis] - 1) * stride[axis] + spans[axis] - crop[axis][1] for axis in range(2)]
    whole = np.zeros((len(y), groups * w.shape[1], *(n + span for n, span in zip(size, spans, strict=True))))
    for row, column in np.ndindex(y.shape[2:]):
        pairs = zip(np.split(y[:, :, row, column].astype(float), groups, 1), np.split(w, groups), strict=True)
        window = whole[:, :, row * stride[0] :, column * stride[1] :][..., : spans[0], : spans[1]]
        window[..., :: dilation[0], :: dilation[1]] += np.concatenate(
            [np.einsum("nc,cfij->nfij", *pair) for pair in pairs], 1
        )
    sums = whole[:, :, crop[0][0] : size[0], crop[1][0] : size[1]]
    return (sums + np.reshape(bias, (-1, 1, 1))).astype(y.dtype)
