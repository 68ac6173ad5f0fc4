"""Reductions and scans."""

import numpy as np

from tests.support.cases import BITS, EVERY, FLOATS, INEXACT, NUMERIC, Case, Values

MASK = np.arange(37) % 3 > 0
#: No total of these leaves the range of a narrow integer.
SMALL = (Values(low=-1, high=1),)
FACTORS = (Values((3, 18), 0.5, 1.4),)
GAPS = (Values(nans=True),)
SMALL_GAPS = (Values(low=-1, high=1, nans=True),)


def total(names, call, inputs=SMALL, epsilons=8, dtypes=EVERY):
    """Integers keep their dtype, where NumPy widens them."""

    def reference(a, *rest):
        return [x.astype(a.dtype) if a.dtype.kind in "iu" else x for x in call(np, a, *rest)]

    return Case(names, call, inputs, dtypes, reference, epsilons)


def of_both(first, second, call):
    return lambda xp, *inputs: [call(getattr(xp, name), *inputs) for name in (first, second)]


def dispersions(function, a):
    return [function(a), function(a, 1, ddof=1, keepdims=True)]


def extremes(function, a):
    return [function(a), function(a, 0), function(a, axis=-1, keepdims=True)]


CASES = [
    total("sum", lambda xp, a: [xp.sum(a, 0), xp.sum(a, (1,), keepdims=True, initial=1, where=MASK)]),
    total("prod", lambda xp, a: [xp.prod(a, 0), xp.prod(a, 1, initial=2, where=MASK[:18])], FACTORS),
    total("nansum", lambda xp, a: [xp.nansum(a, 0), xp.nansum(a, 1)], SMALL_GAPS),
    total("nanprod", lambda xp, a: [xp.nanprod(a, 0)], SMALL_GAPS),
    total("trace", lambda xp, a: [xp.trace(a, 1, 2, 0), xp.trace(a[0])], (Values((4, 3, 5)),)),
    Case("count_nonzero", lambda xp, a: extremes(xp.count_nonzero, a), SMALL_GAPS),
    Case("mean", lambda xp, a: [xp.mean(a, 0), xp.mean(a, 1, where=MASK)], epsilons=16),
    Case("nanmean", lambda xp, a: xp.nanmean(a, 1, keepdims=True), GAPS, epsilons=16),
    Case("var std", of_both("var", "std", dispersions), epsilons=8),
    Case(
        "var",
        lambda xp, a: xp.var(a, 1, where=MASK, mean=a[:, :1], correction=0.5),
        SMALL,
        INEXACT,
        epsilons=8,
        label="about a given mean",
    ),
    Case("nanvar nanstd", of_both("nanvar", "nanstd", dispersions), GAPS, epsilons=8),
    Case(
        "average",
        lambda xp, a, w: [xp.average(a, 1, w, returned=True), xp.average(a, 0, returned=True, keepdims=True)],
        (Values(), Values((37,), 1, 3)),
        NUMERIC,
        epsilons=16,
    ),
    Case("max min amax amin", of_both("max", "amin", extremes)),
    Case("max", lambda xp, a: xp.max(a, 1, initial=1, where=MASK), label="where"),
    Case("nanmax nanmin", of_both("nanmax", "nanmin", lambda f, a: f(a, 1)), GAPS),
    Case("ptp", lambda xp, a: extremes(xp.ptp, a), dtypes=NUMERIC),
    Case("argmax argmin", of_both("argmax", "argmin", extremes), GAPS),
    Case("nanargmax nanargmin", of_both("nanargmax", "nanargmin", lambda f, a: [f(a), f(a, 1)]), GAPS),
    Case("any all", of_both("any", "all", lambda f, a: [f(a), f(a, 0, where=MASK)]), SMALL),
    total("cumsum", lambda xp, a: [xp.cumsum(a), xp.cumsum(a, 0), xp.cumsum(a.T, axis=-1)], epsilons=16),
    total("cumprod", lambda xp, a: [xp.cumprod(a, 0), xp.cumprod(a, 1)], FACTORS),
    total("cumulative_sum", lambda xp, a: [xp.cumulative_sum(a, axis=1, include_initial=True)]),
    total("cumulative_prod", lambda xp, a: [xp.cumulative_prod(a, axis=0, include_initial=True)], FACTORS),
    total("nancumsum nancumprod", of_both("nancumsum", "nancumprod", lambda f, a: f(a, 0)), SMALL_GAPS),
    total(
        "add.reduce add.accumulate add.reduceat",
        lambda xp, a: [xp.add.reduce(a), xp.add.accumulate(a), xp.add.reduceat(a, [0, 20, 3, 4], axis=1)],
    ),
    Case("maximum.accumulate", lambda xp, a: [xp.maximum.accumulate(a, axis) for axis in (0, 1)], GAPS),
    Case("fmin.reduce", lambda xp, a: xp.fmin.reduce(a, 0), GAPS),
    Case("subtract.reduce", lambda xp, a: xp.subtract.reduce(a, 1), dtypes=NUMERIC),
    Case("hypot.reduce", lambda xp, a: xp.hypot.reduce(a, None), dtypes=FLOATS, epsilons=4),
    Case("bitwise_and.reduce", lambda xp, a: xp.bitwise_and.reduce(a, 0), dtypes=BITS),
]
