"""New arrays."""

import numpy as np

from tests.support.cases import FLOATS, INEXACT, Case, Values

STACK, VECTOR = Values((2, 5, 7)), Values((5,))
WIDE_INEXACT = ("float32", "float64", "complex64", "complex128")


def _without_inputs(names, call, **options):
    return Case(names, call, (), ("float32",), **options)


def _filled(xp, a):
    on = {"dtype": a.dtype, "device": a.device}
    return [
        xp.empty((2, 0), **on),
        xp.zeros((2, 3), **on),
        xp.ones((2, 3), order="F", **on),
        xp.full((2, 3, 37), a, **on),
        xp.full((2, 3, 37), a, order="F", **on),
    ]


def _filled_like(xp, a):
    return [
        xp.empty_like(a, shape=(0, 2)),
        xp.zeros_like(a),
        xp.ones_like(a, order="F", shape=(2, 3)),
        xp.full_like(a, 3),
    ]


def _ones_in_a_pattern(xp, a):
    on = {"dtype": a.dtype, "device": a.device}
    return [xp.eye(3, 5, 1, **on), xp.eye(4, 3, -1, order="F", **on), xp.identity(3, a.dtype).shape]


def _fill_diagonal(xp, a, b):
    results = [a.copy(), a.copy(), a.copy()]
    xp.fill_diagonal(results[0].T, 1)
    xp.fill_diagonal(results[1], b)
    xp.fill_diagonal(results[2], b, wrap=True)
    return results


def _diag_embed(x):
    return np.stack([np.diag(row, -1) for row in x], axis=1).transpose(2, 1, 0)


def _indices_from(xp, a):
    return [xp.tril_indices_from(a, 1), xp.triu_indices_from(a, -1), xp.diag_indices_from(a[:, :3])]


CASES = [
    Case("empty zeros ones full", _filled),
    Case("empty_like zeros_like ones_like full_like", _filled_like),
    Case("eye identity", _ones_in_a_pattern),
    _without_inputs("arange", lambda xp: [xp.arange(5000), xp.arange(stop=3), xp.arange(1, 9, step=0.3)]),
    Case(
        "linspace",
        lambda xp, a, b: [xp.linspace(a, b, 9, axis=1), xp.linspace(a[0], 7, 3000, False, True)],
        (Values((3, 1)), VECTOR),
        INEXACT,
        epsilons=2,
    ),
    Case(
        "logspace",
        lambda xp, a: xp.logspace(a, 2, 7, base=3, axis=-1),
        (Values((5,), -2, 2),),
        FLOATS,
        epsilons=8,
    ),
    Case(
        "geomspace",
        lambda xp, a, b: xp.geomspace(a, b, 6, dtype=a.dtype),
        (Values((5,), -4, -1), Values((5,), -40, -10)),
        WIDE_INEXACT,
        epsilons=16,
        reads_device=True,
    ),
    Case(
        "meshgrid",
        lambda xp, a, b: [
            xp.meshgrid(a, b, a[:2]),
            xp.meshgrid(a, b, indexing="ij", copy=False),
            xp.meshgrid(a, b, sparse=True),
        ],
        (VECTOR, Values((2, 3))),
    ),
    _without_inputs("indices", lambda xp: [xp.indices((2, 3)), xp.indices((2, 3), float, sparse=True)]),
    _without_inputs("fromfunction", lambda xp: xp.fromfunction(lambda i, j, by: i + j * by, (2, 3), by=2)),
    _without_inputs("mgrid ogrid", lambda xp: [xp.mgrid[:3, 1:2:5j], xp.ogrid[1:7:2, :2], xp.mgrid[2:5]]),
    Case("r_ c_", lambda xp, a: [xp.r_[a, True, a], xp.c_[a, a], xp.r_["0,2", a, a]], (VECTOR,)),
    _without_inputs("fromiter", lambda xp: xp.fromiter(iter(range(9)), "float32", 4)),
    _without_inputs("frombuffer", lambda xp: xp.frombuffer(bytes(range(16)), "uint16", 3, offset=2)),
    _without_inputs("tri", lambda xp: xp.tri(3, 5, 1, "float32")),
    Case("tril triu", lambda xp, a: [xp.tril(a, -1), xp.triu(a, 2), xp.triu(a[0, 0])], (STACK,)),
    _without_inputs(
        "tril_indices triu_indices diag_indices",
        lambda xp: [xp.tril_indices(3, 1, 5), xp.triu_indices(4, 1), xp.diag_indices(2, 3)],
    ),
    Case(
        "tril_indices_from triu_indices_from diag_indices_from",
        _indices_from,
        dtypes=("float32",),
        reads_device=True,
    ),
    Case("diag diagflat", lambda xp, a: [xp.diag(a, 1), xp.diag(a[0], -2), xp.diagflat(a[:, :2], 1)]),
    Case("diag_embed", lambda xp, a: xp.diag_embed(a, -1, 2, 0), (Values((3, 4)),), reference=_diag_embed),
    Case("fill_diagonal", _fill_diagonal, (Values((11, 3)), Values((2,)))),
    Case("vander", lambda xp, a: [xp.vander(a), xp.vander(a, 3, True)], (VECTOR,), epsilons=4),
]
