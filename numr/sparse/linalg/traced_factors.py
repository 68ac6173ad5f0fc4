"""Direct solves with a traced matrix or right-hand side. The adjoint solve uses the same factors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr import ops
from numr.contract import DType, linalg_dtype
from numr.core.array import Array, ArrayLike
from numr.core.derivative import no_derivative
from numr.core.late import autograd
from numr.core.tracing import Traced
from numr.ops.conversion import CPU, as_operand
from numr.ops.gradients import conjugated
from numr.sparse.linalg.equations import Equation
from numr.sparse.linalg.factorisation import Factorisation
from numr.sparse.linalg.families import Arrays, Family, Sparse
from numr.sparse.operands import as_matrix, canonical
from numr.sparse.stored import Stored

#: What is computed from the factors themselves, and what only from their pattern.
_OF_FACTORS = ("L", "U", "R", "logdet", "apply_q", "apply_qh")
_OF_PATTERN = ("perm", "perm_r", "perm_c")


def is_traced(a: object) -> bool:
    """Return whether a sparse or a dense array has traced values."""
    return isinstance(a._entries.data if isinstance(a, Stored) else a, Traced)


def traced_solution(factors: Factorisation, b: ArrayLike, trans: str = "N") -> Array:
    """Solve with constant factors."""
    return _solution(factors, Family(), [], lambda _: factors, b, trans)


def _solution(
    factors: Factorisation,
    family: Family,
    arrays: Arrays,
    factors_at: Callable[[Arrays], Any],
    given: ArrayLike,
    trans: str,
) -> Array:
    def solve(arrays: Arrays, b: Array, is_adjoint: bool) -> Array:
        plain = factors_at(arrays)
        return plain._solve_adjoint(b) if is_adjoint else plain.solve(b)

    name, (rows, columns), b = factors._name, factors.shape, as_operand(given)
    equation = Equation(name, (rows, columns), family, solve, rows > columns, rows < columns)
    if (letter := trans.upper() if isinstance(trans, str) else None) not in ("N", "T", "H"):
        raise ValueError(f"{name}: trans must be 'N', 'T' or 'H', not {trans!r}")
    if letter != "N":
        equation, rows = equation.turned(), columns
    if not 1 <= b.ndim <= 2 or b.shape[0] != rows:
        raise ValueError(f"{name}: solve needs b of shape ({rows},) or ({rows}, k), not {b.shape}")
    home = b.device if b.device is not CPU else factors.device
    dtype = linalg_dtype(factors.dtype, b.dtype, default_float=home._backend.default_float)
    b = b.astype(dtype, copy=False).to_device(factors.device)
    x = (
        conjugated(equation.solution(arrays, conjugated(b)))
        if letter == "T"
        else equation.solution(arrays, b)
    )
    return x.to_device(home)


class _Latest:
    """The factors of the values that came last, which a graph's solves and their adjoints thus share."""

    def __init__(self, family: Family, factor: Callable[[Any], Any]) -> None:
        self._family, self._factor = family, factor
        self.known: tuple[Array, Any] | None = None

    def __call__(self, arrays: Arrays) -> Any:
        known = self.known
        if known is None or not ops.array_equal(known[0], arrays[0]):
            values = arrays[0].copy()
            known = self.known = values, self._factor(self._family.at([values]))
        return known[1]


class TracedFactors(Factorisation):
    """The factorisation of a traced matrix. Its solves have derivatives, but its factors have none.

    `factor` factors a plain matrix. If `effective` is given, it makes the matrix that the factors stand for.
    """

    def __init__(
        self,
        name: str,
        a: object,
        factor: Callable[[Any], Any],
        dtype: DType | None = None,
        effective: Callable[[Any], Any] | None = None,
    ) -> None:
        given = as_matrix(name, a)
        dtype = dtype or linalg_dtype(given.dtype, default_float=given.device._backend.default_float)
        matrix = canonical(name, effective(given) if effective else given, "csc", dtype)
        super().__init__(matrix._plane, dtype, matrix.device)
        vars(self)["_name"], self._factor, self._effective = name, factor, effective
        # The copy is what was factored, whatever becomes of the matrix.
        self._family, self._values = Sparse(matrix), matrix.data.copy()
        self._latest = _Latest(self._family, factor)
        if not isinstance(values := autograd.stop_gradient(self._values), Traced):
            self._latest([values])

    def solve(self, b: ArrayLike | None = None, trans: str = "N", *, rhs: ArrayLike | None = None) -> Array:
        """As the plain factorisation's. `SuperLU` calls the right-hand side `rhs`."""
        right: Any = rhs if b is None else b
        return _solution(self, self._family, [self._values], self._latest, right, trans)

    def refactor(self, a: object) -> TracedFactors:
        return TracedFactors(self._name, a, self._factor, None, self._effective)

    @property
    def nnz(self) -> int:
        return self._of_known("nnz")

    def _of_known(self, attribute: str) -> Any:
        if self._latest.known is None:
            raise AttributeError(f"{self._name}: {attribute} is not known while the matrix is recorded")
        return getattr(self._latest.known[1], attribute)

    def __getattr__(self, attribute: str) -> Any:
        if attribute in _OF_FACTORS:
            raise no_derivative(f"{self._name}'s {attribute}", "the matrix")
        if attribute in _OF_PATTERN:
            return self._of_known(attribute)
        raise AttributeError(f"the factorisation of a traced matrix has no attribute {attribute!r}")

    def __repr__(self) -> str:
        return f"<traced {self._name} of shape {self.shape} and dtype {self.dtype}>"
