"""Differences, derivatives, integrals and interpolation of samples."""

from numr.ops.calculus.derivatives import gradient
from numr.ops.calculus.differences import diff, ediff1d
from numr.ops.calculus.integrals import trapezoid
from numr.ops.calculus.interpolation import interp
from numr.ops.calculus.phase import unwrap

__all__ = ["diff", "ediff1d", "gradient", "interp", "trapezoid", "unwrap"]
