"""Tensor decompositions of a planted tensor with noise, beside TensorLy's."""

from functools import reduce

import numpy as np

import numr as nr

#: The shape, and the rank.
SIZES = {
    "20^3": ((20, 20, 20), 3),
    "100^3": ((100, 100, 100), 10),
    "24^4": ((24, 24, 24, 24), 6),
    "1000x30x20": ((1000, 30, 20), 8),
}


class Tensors:
    param_names = ("library", "call", "size")
    params = (["numr", "tensorly"], ["hosvd", "tucker", "parafac", "tensor_train"], list(SIZES))
    timeout = 120

    def setup(self, library, call, size):
        (shape, rank), rng = SIZES[size], np.random.default_rng(0)
        x = sum(reduce(np.multiply.outer, map(rng.standard_normal, shape)) for _ in range(rank))
        x += 0.1 * x.std() * rng.standard_normal(shape)
        self.rank = [rank] * len(shape) if call in ("hosvd", "tucker") else rank
        if library == "numr":
            self.x, self.call = nr.asarray(x), getattr(nr.tensor, call)
        else:
            self.x, self.call = x, _peer(call)
        self.time_call(library, call, size)  # loads or compiles the kernels

    def time_call(self, library, call, size):
        self.call(self.x, self.rank)


def _peer(call):
    from tensorly import decomposition

    if call == "hosvd":
        return lambda x, rank: decomposition.tucker(x, rank, n_iter_max=0)
    return getattr(decomposition, call)
