"""Special functions, with the arguments of `scipy.special`."""

from numr.special import (
    bessel,
    errors,
    exponential_sums,
    gammas,
    hypergeometric,
    incomplete,
    integrals,
    logistic,
    orthogonal,
)
from numr.special.bessel import *
from numr.special.errors import *
from numr.special.exponential_sums import *
from numr.special.gammas import *
from numr.special.hypergeometric import *
from numr.special.incomplete import *
from numr.special.integrals import *
from numr.special.logistic import *
from numr.special.orthogonal import *

__all__: list[str] = []
__all__ += errors.__all__
__all__ += gammas.__all__
__all__ += exponential_sums.__all__
__all__ += incomplete.__all__
__all__ += logistic.__all__
__all__ += orthogonal.__all__
__all__ += bessel.__all__
__all__ += integrals.__all__
__all__ += hypergeometric.__all__
