"""The arithmetic of a sparse product's sums."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import bool_, is_integer
from numr.cuda.jit import Number, Pointer, Status, added, cast, constant, evaluate, fma, scalar
from numr.gpu.sparse.terms import Terms, add_limbs, exact_product, factor_dtype
from numr.scalar import wide
from numr.scalar.elements import record
from numr.scalar.folds import CLAMPED

State = Sequence[Number]


class Sums:
    """Floats round, bools are joined by or, and integers are exact."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.factor_dtype = terms, factor_dtype(terms.data, terms.dense)
        self._limbs = len(terms.state) if is_integer(terms.dense) else 0

    def zero(self) -> State:
        return [constant(x, 0) for x in self.terms.state]

    def factor(self, entry: Number) -> Number:
        return cast(entry, self.terms.data, self.factor_dtype)

    def product(self, factor: Number, element: Number) -> State:
        if not self._limbs:
            return [factor & element if self.terms.dense is bool_ else factor * element]
        exact = record(lambda a, b: exact_product(a, b, self._limbs), factor.dtype, element.dtype)
        return evaluate(exact, factor, element)

    def add(self, a: State, b: State) -> State:
        if self._limbs > 1:
            return scalar(add_limbs, *a, *b)
        return [a[0] | b[0]] if self.terms.dense is bool_ else added(a, b)

    def add_product(self, total: State, factor: Number, element: Number) -> State:
        if self.terms.dense.kind in "fc":
            return [fma(factor, element, total[0])]
        return self.add(total, self.product(factor, element))

    def write(self, totals: Sequence[State], target: Pointer, status: Status) -> None:
        """Write neighbouring results. More than one must be aligned."""
        results = [total[0] for total in totals]
        for at, total in enumerate(totals if self._limbs else ()):
            results[at], is_clamped = scalar(lambda *limbs: wide.clamp_limbs(limbs, target.dtype), *total)
            status.flag(is_clamped, CLAMPED)
        if len(results) > 1:
            target.store(results)
        else:
            target[0] = results[0]
