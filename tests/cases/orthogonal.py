"""QR, least squares, and what follows from the singular values."""

import numpy as np
import scipy.linalg

from tests.support.cases import Case, Slopes, Values

DTYPES = ("float32", "float64", "complex64", "complex128")
TALL, WIDE, SQUARE = Values((7, 4)), Values((4, 7)), Values((5, 5))


def projector(basis):
    return basis @ basis.mT.conj()


def deficient_fit(xp, a, b):
    """A singular value has a kink at zero, and the residuals' shape follows from the rank."""
    x, _, rank, values = xp.linalg.lstsq(xp.concatenate([a, a], axis=1), b, 1e-4)
    return x, rank, xp.round(values, 3)


def case(name, call, *inputs, **options):
    return Case(f"linalg.{name}", call, inputs, DTYPES, epsilons=200, **options)


def beside_scipy(name, call, *inputs, **options):
    return case(
        name, lambda xp, a: call(xp.linalg, a), *inputs, reference=lambda a: call(scipy.linalg, a), **options
    )


CASES = [
    case("qr", lambda xp, a: [xp.linalg.qr(a, mode) for mode in ("reduced", "complete", "r")], TALL),
    case("qr", lambda xp, a: [xp.linalg.qr(x, "raw") for x in (a, a.mT)], Values((2, 5, 3)), label="raw"),
    beside_scipy(
        "qr", lambda la, a: la.qr(a, mode="economic", pivoting=True), TALL, label="pivoted", reads_device=True
    ),
    case("lstsq", lambda xp, a, b: xp.linalg.lstsq(a, b), TALL, Values((7,)), reads_device=True),
    case("lstsq", lambda xp, a, b: xp.linalg.lstsq(a, b), WIDE, Values((4, 3)), label="wide"),
    case(
        "lstsq",
        deficient_fit,
        Values((9, 3)),
        Values((9, 2)),
        label="deficient",
        reads_device=True,
    ),
    case("pinv", lambda xp, a: xp.linalg.pinv(a), TALL),
    case("matrix_rank", lambda xp, a: xp.linalg.matrix_rank(a), TALL),
    case("cond", lambda xp, a: [xp.linalg.cond(a, p) for p in (None, 1, -np.inf, "fro")], SQUARE),
    beside_scipy(
        "null_space",
        lambda la, a: projector(la.null_space(a)),
        WIDE,
        reads_device=True,
        slopes=Slopes(unrecordable="null_space"),
    ),
    beside_scipy(
        "orth",
        lambda la, a: projector(la.orth(a)),
        TALL,
        reads_device=True,
        slopes=Slopes(unrecordable="orth"),
    ),
    beside_scipy("polar", lambda la, a: [la.polar(a), la.polar(a, "left")], TALL),
]
