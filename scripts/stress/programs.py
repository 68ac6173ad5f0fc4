"""A call from each area, on inputs of any size, with how its cost should grow."""

import io
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import numr as nr


class Program(NamedTuple):
    #: From a count of elements to a function of no arguments, which returns one array.
    make: Callable
    #: The count in its benchmark.
    size: int
    #: The powers of that count, as which time and memory grow. Logarithms are left out.
    time: float = 1
    memory: float = 1


def _values(*shape):
    return nr.array(np.random.default_rng(0).standard_normal(shape))


def _of_vector(function):
    return lambda count: _bound(function, _values(count))


def _of_matrix(function):
    return lambda count: _bound(function, _values(*[math.isqrt(count)] * 2))


def _of_grid(function):
    def make(count):
        side = math.isqrt(count)
        line = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
        return _bound(function, nr.sparse.kronsum(line, line), _values(side * side))

    return make


def _bound(function, *operands):
    return lambda: function(*operands)


def _through_a_file(a, _):
    nr.io.mmwrite(file := io.BytesIO(), a)
    return nr.io.mmread(io.BytesIO(file.getvalue())).data


def _rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def _convolution(count):
    side = math.isqrt(count // 8)
    return _bound(nr.nn.conv2d, *(x.astype("float32") for x in (_values(8, side, side), _values(8, 8, 3, 3))))


PROGRAMS = {
    "arithmetic": Program(_of_vector(lambda x: nr.exp(x) * x - x.mean()), 10**7),
    "indexing": Program(_of_vector(lambda x: x[x > 0]), 10**6),
    "sort": Program(_of_vector(nr.sort), 10**6),
    "matmul": Program(_of_matrix(lambda a: a @ a), 1500**2, 1.5),
    "solve": Program(_of_matrix(lambda a: nr.linalg.solve(a, a[0])), 2000**2, 1.5),
    "qr": Program(_of_matrix(lambda a: nr.linalg.qr(a).Q), 1000**2, 1.5),
    "eigh": Program(_of_matrix(lambda a: nr.linalg.eigh(a).eigenvectors), 1000**2, 1.5),
    "svd": Program(_of_matrix(lambda a: nr.linalg.svd(a).U), 800**2, 1.5),
    "eig": Program(_of_matrix(lambda a: nr.linalg.eig(a).eigenvectors), 500**2, 1.5),
    "expm": Program(_of_matrix(lambda a: nr.linalg.expm(a / len(a))), 300**2, 1.5),
    "stacks": Program(_of_vector(lambda x: nr.linalg.inv(x[: len(x) // 16 * 16].reshape(-1, 4, 4))), 320_000),
    "fft": Program(_of_vector(nr.fft.rfft), 2**21),
    "signal": Program(_of_matrix(lambda a: nr.signal.fftconvolve(a, a[:31, :31])), 600**2),
    "sparse product": Program(_of_grid(lambda a, b: a @ a @ b), 300**2),
    "spsolve": Program(_of_grid(nr.sparse.linalg.spsolve), 200**2, 1.5, 1.1),
    "cg": Program(_of_grid(lambda a, b: nr.sparse.linalg.cg(a, b)[0]), 150**2, 1.5),
    "multigrid": Program(_of_grid(lambda a, b: nr.sparse.linalg.amg(a).solve(b)[0]), 316**2),
    "files": Program(_of_grid(_through_a_file), 450**2),
    "random": Program(lambda count: lambda: nr.random.default_rng(0).standard_normal(count), 10**6),
    "special": Program(_of_vector(nr.special.erf), 10**5),
    "statistics": Program(_of_vector(lambda x: nr.quantile(x, [0.1, 0.9])), 10**6),
    "distances": Program(lambda count: _bound(nr.spatial.pdist, _values(count // 32, 32)), 48_000, 2, 2),
    "gradient": Program(_of_vector(nr.grad(_rosenbrock)), 10**6),
    "compiled": Program(_of_vector(nr.compile(lambda x: nr.exp(-x * x).sum())), 10**6),
    "convolution": Program(_convolution, 10**6),
}


def result_of(name, count):
    return PROGRAMS[name].make(count)()
