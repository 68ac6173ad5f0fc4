"""What the iterative solvers return."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, Self, TypeAlias

from numr.core.array import Array
from numr.sparse.linalg.factorisation import public_result

Reason: TypeAlias = Literal[
    "converged", "maxiter", "stagnation", "breakdown", "indefinite", "nan", "divergence", "conlim"
]

#: The `info` of the failures that more iterations would not cure. SciPy's breakdowns are -10 too.
FAILURE_CODES = {"breakdown": -10, "indefinite": -20, "nan": -30, "divergence": -40}
_PICKLE_VERSION = 1


class _Outcome(tuple[Any, ...]):
    """SciPy's tuple, whose items also have names, with the story of the iteration beside it."""

    _fields: ClassVar[tuple[str, ...]]
    #: Why the iteration ended.
    reason: Reason
    #: The norm of `b - A @ x` at the start, and its running estimate after each iteration.
    residuals: Array
    #: The norm of `b - A @ x`, computed afresh for the `x` that is returned.
    residual_norm: float

    def __new__(cls, items: tuple[Any, ...], reason: Reason, residuals: Array, residual_norm: float) -> Self:
        self = super().__new__(cls, items)
        self.reason, self.residuals, self.residual_norm = reason, residuals, residual_norm
        return self

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self[self._fields.index(name)]

    @property
    def converged(self) -> bool:
        """Whether the true residual meets the tolerance."""
        return self.reason == "converged"

    @property
    def iterations(self) -> int:
        """How many iterations were done. For GMRES and LGMRES these are the inner ones."""
        return len(self.residuals) - 1

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self.reason} after {self.iterations} iterations, "
            f"with a residual of {self.residual_norm:.3g}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        story = self.reason, self.residuals, self.residual_norm
        return type(self)._restore, (_PICKLE_VERSION, tuple(self), *story)

    @classmethod
    def _restore(cls, version: int, *fields: Any) -> Self:
        """Pickles name this method, so it can never be renamed."""
        if version != _PICKLE_VERSION:
            raise ValueError(
                f"this {cls.__name__} was pickled in format {version}, by a later numr; upgrade to read it"
            )
        return cls(*fields)


@public_result
class IterativeResult(_Outcome):
    """The pair `(x, info)`. It also has `converged`, `reason`, `iterations`, `residuals`, `residual_norm`."""

    _fields = ("x", "info")


@public_result
class LsqrResult(_Outcome):
    """SciPy's ten items, by position or by name, and the attributes of an `IterativeResult` but `info`."""

    _fields = ("x", "istop", "itn", "r1norm", "r2norm", "anorm", "acond", "arnorm", "xnorm", "var")
