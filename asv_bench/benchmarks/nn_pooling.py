"""Pooling beside PyTorch's, at equal threads, and the patterns that plans recognise beside plain runs."""

from functools import partial

import numpy as np

import numr as nr
from numr import nn
from numr.lib.stride_tricks import sliding_window_view


class Pooling:
    shapes = {"8x8": (64, 32, 8, 8), "28x28": (32, 32, 28, 28), "112x112": (8, 64, 112, 112)}
    windows = {"2x2/2": (2, 2, 0), "3x3/2": (3, 2, 1)}
    params = (["numr", "torch"], ["max_pool2d", "avg_pool2d"], list(shapes), list(windows))
    param_names = ("library", "function", "image", "window")

    def setup(self, library, function, image, window):
        x, arguments = (
            np.random.default_rng(0).standard_normal(self.shapes[image], "float32"),
            self.windows[window],
        )
        if library == "numr":
            pool, x = getattr(nn, function), nr.array(x)
            self.forward, g = partial(pool, x, *arguments), pool(x, *arguments)
            self.both = lambda: nr.vjp(lambda x: pool(x, *arguments), x)[1](g)
        else:
            import torch

            torch.set_num_threads(nr.get_num_threads())
            pool, x = getattr(torch.nn.functional, function), torch.tensor(x, requires_grad=True)
            self.forward, g = partial(pool, x.detach(), *arguments), pool(x.detach(), *arguments)
            self.both = lambda: torch.autograd.grad(pool(x, *arguments), x, g)
        self.both()

    def time_forward(self, *_):
        self.forward()

    def time_forward_and_backward(self, *_):
        self.both()


def _convolution(x, w):
    windows = sliding_window_view(nr.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    return nr.maximum(nr.einsum("nchwij,fcij->nfhw", windows, w), 0)


def _batch_norm(x, w):
    mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
    return nr.maximum((x - mean) / nr.sqrt(variance + 1e-5) * w + w, 0)


def _max_pool(x):
    return nr.maximum(x, 0).reshape(16, 32, 28, 2, 28, 2).max((3, 5))


class Patterns:
    cases = {
        "convolution": (_convolution, (32, 32, 3, 3)),
        "batch norm": (_batch_norm, (32, 1, 1)),
        "max pool": (_max_pool,),
    }
    params = (["compiled", "eager"], list(cases))
    param_names = ("how", "case")

    def setup(self, how, case):
        (function, *shapes), rng = self.cases[case], np.random.default_rng(0)
        arrays = [nr.array(rng.standard_normal(x, "float32")) for x in ((16, 32, 56, 56), *shapes)]
        self.call = partial(nr.compile(function) if how == "compiled" else function, *arrays)
        self.call()

    def time_call(self, how, case):
        self.call()
