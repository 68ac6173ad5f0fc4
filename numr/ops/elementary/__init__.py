"""Element-wise elementary functions.

Real results are within 2 ulp, and complex ones within 5 ulp of their modulus, with C's branch cuts.
Integers of any width give the default float, and nothing warns.
"""

from numr.ops.elementary.angles import angle, deg2rad, degrees, rad2deg, radians
from numr.ops.elementary.exponential import exp, exp2, expm1, log, log1p, log2, log10, logaddexp, logaddexp2
from numr.ops.elementary.hyperbolic import acosh, arccosh, arcsinh, arctanh, asinh, atanh, cosh, sinh, tanh
from numr.ops.elementary.roots import cbrt, hypot, rsqrt, sqrt
from numr.ops.elementary.trigonometric import (
    acos,
    arccos,
    arcsin,
    arctan,
    arctan2,
    asin,
    atan,
    atan2,
    cos,
    sin,
    sinc,
    tan,
)

__all__ = [
    "acos",
    "acosh",
    "angle",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "exp",
    "exp2",
    "expm1",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logaddexp2",
    "rad2deg",
    "radians",
    "rsqrt",
    "sin",
    "sinc",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]
