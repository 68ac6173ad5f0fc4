"""The exceptions and warnings that numr raises, besides Python's own. The first two are NumPy's."""

from numpy.exceptions import AxisError, ComplexWarning

from numr.core.errors import DeviceUnavailableError, SaturationWarning

__all__ = ["AxisError", "ComplexWarning", "DeviceUnavailableError", "SaturationWarning"]
