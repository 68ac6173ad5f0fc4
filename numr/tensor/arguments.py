"""What the decompositions share in taking their arguments."""

from __future__ import annotations

import math
import numbers
from typing import Any, NamedTuple

import numr.ops as ops
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError
from numr.core.shapes import Shape, as_integer, as_integers
from numr.linalg import norm
from numr.linalg.operands import as_floating
from numr.ops.conversion import as_operand
from numr.ops.seeds import Bits, seed_of, uniform

#: A norm within this many powers of two of 1 leaves room for squares, even in single precision.
_SAFE_EXPONENT = 30


class Problem(NamedTuple):
    """`x` is row-major, and is the caller's tensor over `2 ** exponent`. `name` is the public function."""

    name: str
    x: Array
    norm: float
    exponent: int

    def scaled(self, part: Array) -> Array:
        return _times_power_of_two(part, -self.exponent)

    def unscaled(self, part: Array) -> Array:
        return _times_power_of_two(part, self.exponent)

    def starting_factors(self, factors: Any, ranks: Shape) -> list[Array]:
        """Return copies of the caller's, in the tensor's dtype."""
        x, given = self.x, [as_operand(factor, self.x) for factor in factors]
        shapes, wanted = [factor.shape for factor in given], list(zip(x.shape, ranks, strict=True))
        if shapes != wanted:
            raise ValueError(f"{self.name}: the factors of init must have the shapes {wanted}, not {shapes}")
        if x.dtype.kind != "c" and any(factor.dtype.kind == "c" for factor in given):
            raise TypeError(f"{self.name}: init is complex, so the tensor must be passed as complex too")
        given = [factor.astype(x.dtype) for factor in given]
        if not all(ops.all(ops.isfinite(factor)) for factor in given):
            raise LinAlgError(f"{self.name}: init holds NaN or infinity. Replace those elements.")
        return given

    def random_factors(self, ranks: Shape, random_state: Any) -> list[Array]:
        """Return a matrix for each mode, of numbers from 0 to 1."""
        x, bits = self.x, Bits(seed_of(self.name, "random_state", random_state), self.x.device)
        return [
            uniform(bits, n * rank, x.dtype).reshape(n, rank) for n, rank in zip(x.shape, ranks, strict=True)
        ]


def as_problem(name: str, tensor: ArrayLike, may_scale: bool = True) -> Problem:
    x = ops.ascontiguousarray(given := as_floating(tensor))
    if given.ndim < 2 or x.size == 0:
        raise ValueError(f"{name}: the tensor needs two or more axes and no empty one, not {given.shape}")
    size = float(norm(x.reshape(-1)))
    if not math.isfinite(size):
        raise LinAlgError(
            f"{name}: the tensor holds NaN or infinity, or its norm overflows. Replace those or scale it."
        )
    exponent = math.frexp(size)[1]
    if abs(exponent) <= _SAFE_EXPONENT or not may_scale:
        return Problem(name, x, size, 0)
    x = _times_power_of_two(x, -exponent)
    return Problem(name, x, float(norm(x.reshape(-1))), exponent)


def _times_power_of_two(x: Array, exponent: int) -> Array:
    """In two steps, as the power itself may be out of range."""
    return x * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2) if exponent else x


def refuse(name: str, svd: Any, **unsupported: Any) -> None:
    """Raise for any of TensorLy's arguments that asks for something that is not offered."""
    if svd != "truncated_svd":
        raise NotImplementedError(f"{name}: svd={svd!r} is not supported; leave it as 'truncated_svd'")
    for argument, value in unsupported.items():
        if value is not None and value is not False:
            raise NotImplementedError(f"{name}: the argument {argument} is not supported; leave it out")


def as_ranks(name: str, rank: Any, count: int) -> Shape:
    """Return `count` positive integers, given so many or one for them all."""
    if isinstance(rank, str | float):
        raise NotImplementedError(
            f"{name}: rank={rank!r}, as a share of the size, is not supported; give integers"
        )
    ranks = as_integers(name, rank, "the rank")
    if not isinstance(rank, list | tuple) and getattr(rank, "ndim", 0) == 0:
        ranks *= count
    if len(ranks) != count or min(ranks) < 1:
        several = f", or {count} of them" if count > 1 else ""
        raise ValueError(f"{name}: the rank must be a positive integer{several}, not {rank!r}")
    return ranks


def as_count(name: str, what: str, value: Any) -> int:
    if (count := as_integer(name, what, value)) < 0:
        raise ValueError(f"{name}: {what} must not be negative, but is {count}")
    return count


def as_amount(name: str, what: str, value: Any) -> float:
    """None is taken as 0."""
    if value is not None and not (isinstance(value, numbers.Real) or getattr(value, "ndim", None) == 0):
        raise TypeError(f"{name}: {what} must be a real number, not {value!r}")
    if not 0 <= (amount := float(value or 0)) < math.inf:
        raise ValueError(f"{name}: {what} must be finite and not negative, but is {value}")
    return amount


def is_named_start(name: str, init: Any) -> bool:
    """Return whether `init` names a method, rather than holds factors."""
    if isinstance(init, str) and init not in ("svd", "random"):
        raise ValueError(f"{name}: init must be 'svd', 'random' or a pair that ends in factors, not {init!r}")
    if not isinstance(init, str) and not (isinstance(init, tuple | list) and len(init) == 2):
        raise TypeError(f"{name}: init must be a string or a pair, not this {type(init).__name__}")
    return isinstance(init, str)
