"""Quantiles, histograms and covariance."""

from numr.ops.statistics.covariance import corrcoef, cov
from numr.ops.statistics.histograms import histogram, histogram2d, histogram_bin_edges, histogramdd
from numr.ops.statistics.quantiles import nanmedian, nanpercentile, nanquantile, percentile, quantile

__all__ = [
    "corrcoef",
    "cov",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
]
