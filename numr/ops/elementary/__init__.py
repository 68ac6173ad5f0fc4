"""Element-wise elementary functions."""

from numr.ops.elementary.basic import cos, exp, log, sin, sqrt

__all__ = ["cos", "exp", "log", "sin", "sqrt"]
