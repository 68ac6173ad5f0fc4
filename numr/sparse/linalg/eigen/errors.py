"""The error of an eigensolver that ends short of its tolerance."""

from __future__ import annotations

from typing import Any

from numr.core.array import Array
from numr.core.errors import LinAlgError
from numr.sparse.linalg.factorisation import public_result


@public_result
class NoConvergenceError(LinAlgError, RuntimeError):
    """`eigenvalues` and the columns of `eigenvectors` are the pairs that did converge.

    From `svds` they are singular values, and `(u, vh)`. SciPy's name for it is `ArpackNoConvergence`.
    """

    def __init__(self, message: str, eigenvalues: Array, eigenvectors: Any) -> None:
        super().__init__(message)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self.args, self.eigenvalues, self.eigenvectors)


ArpackNoConvergence = NoConvergenceError
