"""Element-wise elementary functions.

Real results are within 2 ulp. Integers of any width give the default float, and nothing warns.
"""

from numr.ops.elementary.angles import angle
from numr.ops.elementary.exponential import exp, log, log2, log10
from numr.ops.elementary.roots import hypot, sqrt
from numr.ops.elementary.trigonometric import arctan2, atan2, cos, sin

__all__ = ["angle", "arctan2", "atan2", "cos", "exp", "hypot", "log", "log2", "log10", "sin", "sqrt"]
