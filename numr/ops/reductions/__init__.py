"""Reductions and scans."""

from numr.ops.reductions.basic import all, any, argmax, argmin, max, mean, min, sum

__all__ = ["all", "any", "argmax", "argmin", "max", "mean", "min", "sum"]
