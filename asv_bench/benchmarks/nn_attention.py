"""Attention beside PyTorch's, at equal threads."""

from functools import partial

import numpy as np

import numr as nr
from numr import nn


class Attention:
    #: Batch, heads, queries, keys, their size, and whether it is causal.
    cases = {
        "decoding 128": (1, 12, 1, 128, 64, False),
        "decoding 1024": (1, 12, 1, 1024, 64, False),
        "small causal": (32, 4, 64, 64, 32, True),
        "causal 128": (1, 12, 128, 128, 64, True),
        "causal 1024": (1, 12, 1024, 1024, 64, True),
        "full 1024": (1, 12, 1024, 1024, 64, False),
    }
    params = (["numr", "torch"], list(cases))
    param_names = ("library", "case")

    def setup(self, library, case):
        (*batch, queries, keys, size, is_causal), rng = self.cases[case], np.random.default_rng(0)
        arrays = [rng.standard_normal((*batch, x, size), "float32") for x in (queries, keys, keys, queries)]
        if library == "numr":
            *operands, g = map(nr.array, arrays)
            attend = partial(nn.scaled_dot_product_attention, is_causal=is_causal)
            self.forward, self.both = partial(attend, *operands), lambda: nr.vjp(attend, *operands)[1](g)
        else:
            import torch

            torch.set_num_threads(nr.get_num_threads())
            *operands, g = (torch.tensor(x, requires_grad=True) for x in arrays)
            attend = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=is_causal)
            self.forward = partial(attend, *(x.detach() for x in operands))
            self.both = lambda: torch.autograd.grad(attend(*operands), operands, g)
        self.both()

    def time_forward(self, *_):
        self.forward()

    def time_forward_and_backward(self, *_):
        self.both()
