"""Reductions and scans."""

from numr.ops.reductions import ufunc_methods as ufunc_methods
from numr.ops.reductions.cumulative import (
    cumprod,
    cumsum,
    cumulative_prod,
    cumulative_sum,
    nancumprod,
    nancumsum,
)
from numr.ops.reductions.extremes import all, amax, amin, any, argmax, argmin, max, min, ptp
from numr.ops.reductions.nans import (
    nanargmax,
    nanargmin,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
)
from numr.ops.reductions.statistics import average, mean, std, var
from numr.ops.reductions.totals import count_nonzero, prod, sum, trace

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "average",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "prod",
    "ptp",
    "std",
    "sum",
    "trace",
    "var",
]
