"""Convolutions over channels beside PyTorch's, at equal threads."""

from functools import partial

import numpy as np

import numr as nr
from numr import nn


class Convolution:
    #: The shapes of the input and the weight, and the stride, padding, dilation and groups.
    layers = {
        "3x3 56x56": ((32, 64, 56, 56), (64, 64, 3, 3), 1, 1, 1, 1),
        "3x3 14x14": ((32, 256, 14, 14), (256, 256, 3, 3), 1, 1, 1, 1),
        "3x3 7x7": ((32, 512, 7, 7), (512, 512, 3, 3), 1, 1, 1, 1),
        "3x3 56x56 alone": ((1, 64, 56, 56), (64, 64, 3, 3), 1, 1, 1, 1),
        "3x3 7x7 alone": ((1, 512, 7, 7), (512, 512, 3, 3), 1, 1, 1, 1),
        "1x1 56x56": ((8, 64, 56, 56), (256, 64, 1, 1), 1, 0, 1, 1),
        "1x1 14x14": ((32, 1024, 14, 14), (256, 1024, 1, 1), 1, 0, 1, 1),
        "stride 2": ((8, 64, 56, 56), (128, 64, 3, 3), 2, 1, 1, 1),
        "stem": ((8, 3, 224, 224), (64, 3, 7, 7), 2, 3, 1, 1),
        "digits": ((64, 16, 8, 8), (32, 16, 3, 3), 1, 1, 1, 1),
        "mnist": ((64, 1, 28, 28), (32, 1, 3, 3), 1, 0, 1, 1),
        "depthwise": ((8, 192, 28, 28), (192, 1, 3, 3), 1, 1, 1, 192),
        "grouped": ((8, 512, 14, 14), (512, 16, 3, 3), 1, 1, 1, 32),
        "dilated": ((4, 128, 32, 32), (128, 128, 3, 3), 1, 4, 4, 1),
        "line": ((8, 64, 2048), (64, 64, 5), 1, 2, 1, 1),
    }
    params = (["numr", "torch"], list(layers))
    param_names = ("library", "layer")

    def setup(self, library, layer):
        (x, w, *arguments), rng = self.layers[layer], np.random.default_rng(0)
        values, name = [rng.standard_normal(shape, "float32") for shape in (x, w, w[0])], f"conv{len(x) - 2}d"
        if library == "numr":
            convolve, operands = getattr(nn, name), list(map(nr.array, values))
            y, pull_back = nr.vjp(lambda *given: convolve(*given, *arguments), *operands)
            self.backward = partial(pull_back, y)
        else:
            import torch

            torch.set_num_threads(nr.get_num_threads())
            convolve, operands = getattr(torch.nn.functional, name), list(map(torch.tensor, values))
            leaves = [torch.tensor(value, requires_grad=True) for value in values]
            y = convolve(*leaves, *arguments)
            self.backward = partial(torch.autograd.grad, y, leaves, y.detach(), retain_graph=True)
        self.forward = partial(convolve, *operands, *arguments)
        self.backward()

    def time_forward(self, *_):
        self.forward()

    def time_backward(self, *_):
        self.backward()
