"""Matrix products: beside NumPy, beside the processor's peak, and fused beside unfused."""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import numr as nr
from numr.store.loader import load_entry

from ._table import _Table


def _matmul(xp, a, b):
    return a @ b


def _integers(limit, dtype, *shape):
    return lambda rng: rng.integers(-limit, limit, shape, dtype)


def _min_plus(xp, a, b):
    return nr.semiring_matmul(a, b, "min_plus") if xp is nr else (a[:, :, None] + b).min(axis=1)


class Products(_Table):
    timeout = 300
    cases = {
        **{
            f"a @ b {dtype} {n}": (_matmul, dtype, (n, n), (n, n))
            for dtype in ("float32", "float64", "complex128")
            for n in (8, 48, 250, 1000, 2048)
        },
        "a @ vector 2000": (_matmul, "float64", (2000, 2000), 2000),
        "vector @ a 2000": (_matmul, "float64", 2000, (2000, 2000)),
        "gram 20000x100": (lambda xp, a: a.T @ a, "float64", (20000, 100)),
        "points 1e5x3 @ 3x3": (_matmul, "float64", (100_000, 3), (3, 3)),
        "a @ b float16 300": (_matmul, "float16", (300, 300), (300, 300)),
        "a @ b int8 400": (
            lambda xp, a: xp.matmul(a, a.copy(), dtype="int32"),
            None,
            _integers(128, "int8", 400, 400),
        ),
        "a @ b int32 400": (_matmul, None, *[_integers(100, "int32", 400, 400)] * 2),
        "a @ b int64 of 27 bits 400": (_matmul, None, *[_integers(2**27, "int64", 400, 400)] * 2),
        "a @ b int64 2000 of 4x4": (_matmul, None, *[_integers(100, "int64", 2000, 4, 4)] * 2),
        "points int64 1e5x3 @ 3x3": (_matmul, None, *(_integers(99, "int64", n, 3) for n in (100_000, 3))),
        "into out 64": (lambda xp, a, b, out: xp.matmul(a, b, out), "float64", *[(64, 64)] * 3),
        "a @ b bool 400": (_matmul, None, *[lambda rng: rng.random((400, 400)) < 0.03] * 2),
        "min-plus 500": (_min_plus, "float64", (500, 500), (500, 500)),
        "min-plus of one row 500": (_min_plus, "float64", (1, 500), (500, 500)),
    }


class Rate:
    """GFLOP/s on one thread, of a product and of bare multiply-adds."""

    param_names = ("what", "dtype")
    params = (["numr", "numpy", "peak"], ["float32", "float64"])
    timeout = 300

    def setup(self, what, dtype):
        self.threads = nr.get_num_threads()
        nr.set_num_threads(1)

    def teardown(self, what, dtype):
        nr.set_num_threads(self.threads)

    def track_gflops(self, what, dtype):
        if what == "peak":
            run = load_entry(f"{__package__}._peak", "multiply_adds", getattr(nr, dtype))
            values = np.zeros(64, dtype)
            call, operations = lambda: run(10**7, values), run(10**7, values)
        else:
            a = (nr if what == "numr" else np).ones((1500, 1500), dtype)
            call, operations = lambda: a @ a, 2 * 1500**3
        with threadpool_limits(1):
            return operations / min(timeit.repeat(call, number=1, repeat=8)) / 1e9

    track_gflops.unit = "GFLOP/s"


def _sigmoid(x):
    return 1 / (1 + nr.exp(-x))


_UNFUSED = {
    "relu": lambda x: nr.maximum(x, 0),
    "gelu_tanh": lambda x: x * _sigmoid(x * (1.5957691216 + 0.0713548163 * x * x)),
    "silu": lambda x: x * _sigmoid(x),
    "sigmoid": _sigmoid,
    "tanh": nr.tanh,
}


def _relu_backward(a, b, bias, grad):
    slopes = nr.where(a @ b + bias > 0, grad, 0)
    return slopes @ b.T, a.T @ slopes, slopes.sum(axis=0)


def _activated(name, unfused):
    return (
        lambda a, b, bias, _: nr.matmul_bias_activation(a, b, bias, name),
        lambda a, b, bias, _: unfused(a @ b + bias),
    )


_FORMS = {
    "bias": (lambda a, b, bias, _: nr.matmul_bias(a, b, bias), lambda a, b, bias, _: a @ b + bias),
    "residual": (nr.matmul_bias_residual, lambda a, b, bias, residual: a @ b + bias + residual),
    **{name: _activated(name, unfused) for name, unfused in _UNFUSED.items()},
    # numr has no erf to compose, so the exact form is set beside the usual approximation.
    "gelu": _activated("gelu", _UNFUSED["gelu_tanh"]),
    "relu backward": (
        lambda a, b, bias, grad: nr.matmul_bias_activation_backward(grad, a, b, bias, "relu"),
        _relu_backward,
    ),
    "scaled": (
        lambda a, b, *_: nr.scaled_matmul(a, b, 0.5, 0.25, "float32"),
        lambda a, b, *_: nr.matmul(a, b, dtype="float32") * 0.125,
    ),
}


class Epilogues:
    param_names = ("form", "epilogue", "shape")
    params = (["fused", "unfused"], list(_FORMS), ["2048x64x1024", "512x768x768"])
    timeout = 300

    def setup(self, form, epilogue, shape):
        (rows, depth, columns), rng = map(int, shape.split("x")), np.random.default_rng(0)
        shapes = (rows, depth), (depth, columns), (columns,), (rows, columns)
        dtype = "float8_e4m3fn" if epilogue == "scaled" else "float32"
        self.operands = [nr.asarray(rng.standard_normal(x) / depth**0.25, dtype) for x in shapes]
        self.time_call(form, epilogue, shape)

    def time_call(self, form, epilogue, shape):
        _FORMS[epilogue][form == "unfused"](*self.operands)


class Pruned:
    param_names = ("form", "columns")
    params = (["2:4", "dense"], ["2:4 by 1", "2:4 by 16", "2:4 by 512"])

    def setup(self, form, columns):
        rng = np.random.default_rng(0)
        pruned = nr.prune_2_4(rng.standard_normal((2048, 2048), "float32"))
        self.a = pruned if form == "2:4" else pruned.toarray()
        self.b = nr.asarray(rng.standard_normal((2048, int(columns.split()[-1])), "float32"))
        self.time_call(form, columns)

    def time_call(self, form, columns):
        self.a @ self.b
