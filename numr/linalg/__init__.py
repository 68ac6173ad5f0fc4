"""Dense linear algebra, on matrices and on stacks of them."""

from numr.core.errors import LinAlgError, NotPositiveDefiniteError, SingularMatrixError
from numr.linalg import (
    banded,
    chains,
    definite,
    determinants,
    eigenvalues,
    elimination,
    exponential,
    hermitian,
    least_squares,
    matrix_functions,
    norms,
    orthogonal,
    parlett,
    pencils,
    products,
    ranks,
    schur_forms,
    singular,
    structured,
    sylvester,
    systems,
)
from numr.linalg.banded import *
from numr.linalg.chains import *
from numr.linalg.definite import *
from numr.linalg.determinants import *
from numr.linalg.eigenvalues import *
from numr.linalg.elimination import *
from numr.linalg.exponential import *
from numr.linalg.hermitian import *
from numr.linalg.least_squares import *
from numr.linalg.matrix_functions import *
from numr.linalg.norms import *
from numr.linalg.orthogonal import *
from numr.linalg.parlett import *
from numr.linalg.pencils import *
from numr.linalg.products import *
from numr.linalg.ranks import *
from numr.linalg.schur_forms import *
from numr.linalg.singular import *
from numr.linalg.structured import *
from numr.linalg.sylvester import *
from numr.linalg.systems import *

__all__ = ["LinAlgError", "NotPositiveDefiniteError", "SingularMatrixError"]
__all__ += banded.__all__
__all__ += chains.__all__
__all__ += definite.__all__
__all__ += determinants.__all__
__all__ += eigenvalues.__all__
__all__ += elimination.__all__
__all__ += exponential.__all__
__all__ += hermitian.__all__
__all__ += least_squares.__all__
__all__ += matrix_functions.__all__
__all__ += norms.__all__
__all__ += orthogonal.__all__
__all__ += pencils.__all__
__all__ += parlett.__all__
__all__ += products.__all__
__all__ += ranks.__all__
__all__ += schur_forms.__all__
__all__ += singular.__all__
__all__ += structured.__all__
__all__ += sylvester.__all__
__all__ += systems.__all__
