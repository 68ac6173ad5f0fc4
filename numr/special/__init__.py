"""Special functions, with the arguments of `scipy.special`."""

from numr.special import errors, gammas
from numr.special.errors import *
from numr.special.gammas import *

__all__: list[str] = []
__all__ += errors.__all__
__all__ += gammas.__all__
