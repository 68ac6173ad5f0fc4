"""Polynomials with ascending coefficients, and the arguments of `numpy.polynomial.polynomial`."""

from numr.polynomial.algebra import polyfromroots, polymul, polyroots
from numr.polynomial.calculus import polyder, polyint
from numr.polynomial.evaluation import polyval
from numr.polynomial.fitting import polyfit

__all__ = ["polyder", "polyfit", "polyfromroots", "polyint", "polymul", "polyroots", "polyval"]
