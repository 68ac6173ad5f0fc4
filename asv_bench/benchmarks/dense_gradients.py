"""The time of a dense routine's value and gradient over that of its value, which is to be at most 4."""

import timeit
from functools import partial

import numpy as np

import numr as nr
from numr import linalg

#: Each takes a positive definite matrix.
ROUTINES = {
    "cholesky": linalg.cholesky,
    "solve_triangular": lambda a: linalg.solve_triangular(a, a),
    "solve": lambda a: linalg.solve(a, a[..., :1]),
    "inv": linalg.inv,
    "det": linalg.det,
    "slogdet": lambda a: linalg.slogdet(a).logabsdet,
    "lu_factor": lambda a: linalg.lu_factor(a).lu,
    "qr": lambda a: linalg.qr(a).Q,
    "lstsq": lambda a: linalg.lstsq(a[..., ::2], a[..., 1:2])[0],
    "expm": linalg.expm,
    "eigh": lambda a: linalg.eigh(a).eigenvectors,
    "svd": lambda a: linalg.svd(a).U,
    "pinv": linalg.pinv,
    "matrix_power": lambda a: linalg.matrix_power(a, 5),
}


class DenseGradients:
    param_names = ("routine", "shape", "run")
    params = (list(ROUTINES), [(8, 8), (100, 100), (500, 500), (2000, 4, 4)], ["eager", "compiled"])

    def setup(self, routine, shape, run):
        def total(a):
            return (ROUTINES[routine](a) ** 2).sum()

        noise = np.random.default_rng(0).standard_normal(shape)
        a = nr.array(noise @ noise.mT / (4 * shape[-1]) + np.eye(shape[-1]))
        wrapper = nr.compile if run == "compiled" else lambda function: function
        self.calls = [partial(wrapper(function), a) for function in (total, nr.value_and_grad(total))]

    def track_ratio(self, routine, shape, run):
        value, gradient = (min(timeit.repeat(call, number=1, repeat=12)) for call in self.calls)
        return gradient / value

    track_ratio.unit = "times"
