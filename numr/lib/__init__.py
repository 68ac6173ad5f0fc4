"""What NumPy keeps in `numpy.lib`."""

from numr.lib import stride_tricks

__all__ = ["stride_tricks"]
