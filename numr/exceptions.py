"""The exceptions and warnings that numr raises, besides Python's own. Those that NumPy has are NumPy's."""

from numpy.exceptions import AxisError, ComplexWarning, RankWarning

from numr.core.errors import DeviceUnavailableError, SaturationWarning

__all__ = ["AxisError", "ComplexWarning", "DeviceUnavailableError", "RankWarning", "SaturationWarning"]
