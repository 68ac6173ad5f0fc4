"""Differences, integrals and interpolation, each beside NumPy's."""

from ._table import _Table
from .searching import _sorted


def _interp(xp, x, knots, values):
    return xp.interp(x, knots, values)


class Calculus(_Table):
    cases = {
        "diff 8": (lambda xp, a: xp.diff(a), "f8", 8),
        "diff 1e5": (lambda xp, a: xp.diff(a), "f8", 10**5),
        "diff twice 500^2": (lambda xp, a: xp.diff(a, 2), "f8", (500, 500)),
        "diff prepend 1e5": (lambda xp, a: xp.diff(a, prepend=0), "f8", 10**5),
        "ediff1d 1e5": (lambda xp, a: xp.ediff1d(a, to_begin=0), "f8", 10**5),
        "gradient 8": (lambda xp, a: xp.gradient(a), "f8", 8),
        "gradient 500^2": (lambda xp, a: xp.gradient(a, 0.1), "f8", (500, 500)),
        "gradient uneven 1e5": (lambda xp, a, x: xp.gradient(a, x), "f8", 10**5, _sorted(10**5)),
        "gradient uneven 500^2": (lambda xp, a, x: xp.gradient(a, x, x), "f8", (500, 500), _sorted(500)),
        "trapezoid 8": (lambda xp, y: xp.trapezoid(y), "f8", 8),
        "trapezoid 1e5": (lambda xp, y, x: xp.trapezoid(y, x), "f8", 10**5, _sorted(10**5)),
        "interp 8": (_interp, "f8", 8, _sorted(100), 100),
        "interp 1e5 in 1e3": (_interp, "f8", 10**5, _sorted(1000), 1000),
        "interp sorted 1e5 in 100": (_interp, "f8", _sorted(10**5), _sorted(100), 100),
        "interp sorted 1e5 in 1e5": (_interp, "f8", _sorted(10**5), _sorted(10**5), 10**5),
        "unwrap 1e5": (lambda xp, p: xp.unwrap(p), "f8", 10**5),
    }
