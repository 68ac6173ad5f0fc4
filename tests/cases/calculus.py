"""Differences, derivatives, integrals and interpolation."""

import numpy as np

from tests.support.cases import NUMERIC, REAL, Case, Values

COORDINATES = np.cumsum(np.random.default_rng(0).integers(1, 5, 37) / 4, dtype="float32")
KNOTS = np.array([-3, -1.5, 0, 1, 3.25], "float32")


def _diff(xp, a):
    return [xp.diff(a), xp.diff(a, 2, axis=0), xp.diff(a, prepend=a[0, 0], append=a[:, :2])]


def _gradient(xp, a):
    return [xp.gradient(a, 0.5), xp.gradient(a, axis=1, edge_order=2)]


def _interp(xp, x, knots, values):
    return [
        xp.interp(x, knots, values),
        xp.interp(x, knots, values, left=-7),
        xp.interp(x, knots, values, period=5),
    ]


def _uneven_gradient(xp, a, x):
    return [xp.gradient(a, x, axis=-1, edge_order=order) for order in (1, 2)]


CASES = [
    Case("diff", _diff),
    Case("ediff1d", lambda xp, a: [xp.ediff1d(a), xp.ediff1d(a, a[0], a[1, 1])], dtypes=NUMERIC),
    Case("gradient", _gradient, epsilons=4, floats_integers=True),
    Case(
        "gradient",
        _uneven_gradient,
        (Values(), COORDINATES),
        ("float32", "float64", "complex64", "complex128", "int32"),
        # NumPy would round the weights to the coordinates' float32, whatever the samples' precision.
        reference=lambda a, x: _uneven_gradient(np, a, x.astype(a.real.dtype)),
        epsilons=8,
        floats_integers=True,
        label="uneven",
    ),
    Case(
        "trapezoid",
        lambda xp, y, x: [xp.trapezoid(y, x), xp.trapezoid(y, dx=0.5, axis=0), xp.trapezoid(y[0], x)],
        (Values(low=1), Values((37,))),
        epsilons=32,
        floats_integers=True,
    ),
    Case(
        "interp",
        _interp,
        (Values(nans=True), KNOTS, Values((5,))),
        (*REAL, "bool"),
        epsilons=4,
        reads_device=True,
    ),
    Case(
        "unwrap",
        lambda xp, p: [xp.unwrap(p), xp.unwrap(p, 3.0, axis=0, period=4.0)],
        dtypes=REAL,
        epsilons=8,
        floats_integers=True,
    ),
]
