"""Moments, modes and ranks, with the arguments of `scipy.stats`."""

from numr.stats.moments import kurtosis, skew, zscore
from numr.stats.ranks import ModeResult, mode, rankdata

__all__ = ["ModeResult", "kurtosis", "mode", "rankdata", "skew", "zscore"]
