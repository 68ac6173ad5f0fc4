"""A solver's matrix as a function of some arrays, which are what a trace sees and differentiates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, partial, reduce
from operator import add
from typing import Any

from numr import ops
from numr.contract import DType
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.device import Device
from numr.core.late import closures
from numr.core.tracing import Traced
from numr.ops.gradients import conjugated
from numr.sparse.linalg.matrix_operators import MatrixOperator, as_operator, from_functions
from numr.sparse.linalg.operators import LinearOperator, dtype_of
from numr.sparse.patterns import Pattern
from numr.sparse.products_dense import SAMPLED_PRODUCT
from numr.sparse.stored import Stored

Arrays = Sequence[Array]


class Family:
    """By itself, it is a constant that depends on no array."""

    #: How many arrays it depends on.
    count = 0

    def __init__(self, constant: Any = None) -> None:
        self._constant = constant

    def at(self, arrays: Arrays) -> Any:
        """Return the matrix or the operator. The arrays may be traced."""
        return self._constant

    def gradients(self, arrays: Arrays, needs: Sequence[bool], y: Array, x: Array) -> list[Array | None]:
        """Return each array's gradient of the inner product of `y` with `A @ x`. Both may have columns."""
        return []

    def operator(self, arrays: Arrays) -> LinearOperator:
        return as_operator("LinearOperator", self.at(arrays))


class Dense(Family):
    count = 1

    def at(self, arrays: Arrays) -> Array:
        return arrays[0]

    def gradients(self, arrays: Arrays, needs: Sequence[bool], y: Array, x: Array) -> list[Array | None]:
        return [y[:, None] * conjugated(x) if x.ndim == 1 else y @ conjugated(x).T]


class Sparse(Family):
    count = 1

    def __init__(self, a: Stored) -> None:
        self._pattern = Pattern(a)

    def at(self, arrays: Arrays) -> Any:
        return self._pattern.holding(arrays[0])

    def gradients(self, arrays: Arrays, needs: Sequence[bool], y: Array, x: Array) -> list[Array | None]:
        pattern, device = self._pattern, arrays[0].device
        options = "matmul", pattern.format, *pattern.shape, y.dtype
        return [apply(SAMPLED_PRODUCT, options, *pattern.places, y.to_device(device), x.to_device(device))]


class _Recorded(Family):
    """An operator whose function closes over traced arrays. Its adjoint is derived from that function."""

    def __init__(self, operator: LinearOperator, closure: Any, count: int) -> None:
        self._shape, self._dtype = operator.shape, dtype_of(operator)
        self._closure, self.count = closure, count

    def at(self, arrays: Arrays) -> LinearOperator:
        closure = self._closure
        adjoint = cache(partial(closure.adjoint, arrays))

        def times(x: Array) -> Array:
            return closure.times(arrays, x.reshape(-1))

        return from_functions(self._shape, times, lambda y: adjoint()(y.reshape(-1)), dtype=self._dtype)

    def gradients(self, arrays: Arrays, needs: Sequence[bool], y: Array, x: Array) -> list[Array | None]:
        pairs = [(y, x)] if x.ndim == 1 else zip(y.T, x.T, strict=True)
        terms = [self._closure.gradients(arrays, needs, *pair) for pair in pairs]
        totals = (reduce(add, each) for each in zip(*terms, strict=True))
        return [next(totals) if needed else None for needed in needs]


def taken_apart(name: str, given: Any, dtype: DType, device: Device) -> tuple[Family, list[Array]]:
    """Return the family of an argument, and its arrays. An operator is tried on zeros of this dtype."""
    value = given.A if isinstance(given, MatrixOperator) else given
    if isinstance(value, Array):
        return Dense(), [value]
    if isinstance(value, Stored):
        return Sparse(value), [value.data]
    if isinstance(value, LinearOperator):
        zeros = ops.zeros(value.shape[1], dtype, device=device)
        if isinstance(value.matvec(zeros), Traced):
            closure, arrays = closures.opened(name, value.matvec, zeros)
            return _Recorded(value, closure, len(arrays)), arrays
    return Family(value), []


class Families:
    """Several arguments by name. Their arrays are in one list, in the same order."""

    def __init__(self, members: Mapping[str, Family]) -> None:
        self.members = members

    def shares(self, values: Sequence[Any]) -> dict[str, Sequence[Any]]:
        """Return each member's part of a list that has something for each array."""
        rest = iter(values)
        return {key: [next(rest) for _ in range(family.count)] for key, family in self.members.items()}

    def at(self, arrays: Arrays) -> dict[str, Any]:
        return {key: self.members[key].at(own) for key, own in self.shares(arrays).items()}


def all_taken_apart(
    name: str, arguments: Mapping[str, Any], dtype: DType, device: Device
) -> tuple[Families, list[Array]]:
    parts = {key: taken_apart(name, x, dtype, device) for key, x in arguments.items()}
    members = {key: family for key, (family, _) in parts.items()}
    return Families(members), [x for _, arrays in parts.values() for x in arrays]
