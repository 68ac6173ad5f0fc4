"""Reductions beyond those of core.py, and scans, each beside NumPy's."""

import numpy as np

from ._table import _Table


def _near_one(rng):
    return rng.uniform(0.999, 1.001, 10**5)


def _no_flags(_):
    return np.zeros(10**6, bool)


def _whole(name, operand=10**5):
    return lambda xp, a: getattr(xp, name)(a), "f8", operand


class Totals(_Table):
    cases = {
        "prod 1e5": _whole("prod", _near_one),
        "sum bool 1e6": _whole("sum", _no_flags),
        "sum where 1e5": (lambda xp, a: xp.sum(a, where=a > 5), "f8", 10**5),
        "count_nonzero bool 1e6": _whole("count_nonzero", _no_flags),
        "any bool 1e6": _whole("any", _no_flags),
        "all 1e5": _whole("all"),
        "trace 1000^2": _whole("trace", (1000, 1000)),
        **{f"{name} 1e5": _whole(name) for name in ("min", "argmin", "ptp")},
    }


class Statistics(_Table):
    cases = {
        "mean 1e5": _whole("mean"),
        "std 1e6": _whole("std", 10**6),
        "var columns 1000^2": (lambda xp, a: xp.var(a, axis=0), "f8", (1000, 1000)),
        "var rows of 64": (lambda xp, a: xp.var(a, axis=1), "f8", (20_000, 64)),
        "average 1e5": (lambda xp, a, w: xp.average(a, weights=w), "f8", 10**5, 10**5),
    }


class SkippingNan(_Table):
    cases = {
        **{f"nan{name} 1e5": _whole(f"nan{name}") for name in ("sum", "mean", "var", "std", "cumsum")},
        **{f"nan{name} 1e5": _whole(f"nan{name}") for name in ("max", "min", "argmax", "argmin")},
        **{f"nan{name} 1e5": _whole(f"nan{name}", _near_one) for name in ("prod", "cumprod")},
    }


class Scans(_Table):
    cases = {
        "cumsum 1e5": _whole("cumsum"),
        "cumsum int64 1e5": (lambda xp, a: xp.cumsum(a), "i8", 10**5),
        "cumsum rows of 64": (lambda xp, a: xp.cumsum(a, axis=1), "f8", (80_000, 64)),
        "cumsum rows of 3": (lambda xp, a: xp.cumsum(a, axis=1), "f8", (10**5, 3)),
        "cumsum columns 1000^2": (lambda xp, a: xp.cumsum(a, axis=0), "f8", (1000, 1000)),
        "cumulative_sum 1e5": (lambda xp, a: xp.cumulative_sum(a, include_initial=True), "f8", 10**5),
        "cumprod 1e5": _whole("cumprod", _near_one),
        "cumulative_prod 1e5": _whole("cumulative_prod", _near_one),
        "maximum.accumulate rows of 64": (lambda xp, a: xp.maximum.accumulate(a, 1), "f8", (80_000, 64)),
        "subtract.reduce 1e5": (lambda xp, a: xp.subtract.reduce(a), "f8", 10**5),
        "add.reduceat by 10": (
            lambda xp, a, i: xp.add.reduceat(a, i),
            "f8",
            10**5,
            lambda _: np.arange(0, 10**5, 10),
        ),
    }
