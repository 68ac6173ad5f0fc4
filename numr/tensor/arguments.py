"""What the decompositions share in taking their arguments."""

from __future__ import annotations

import math
import numbers
from typing import Any, NamedTuple

import numr.ops as ops
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError
from numr.core.shapes import Shape, as_integer, as_integers, broadcasts_to
from numr.linalg import norm
from numr.linalg.operands import as_floating
from numr.ops.conversion import as_operand
from numr.ops.functional import held
from numr.ops.seeds import Bits, seed_of, uniform

#: A norm within this many powers of two of 1 leaves room for squares, even in single precision.
_SAFE_EXPONENT = 30


class Problem(NamedTuple):
    """`x` is row-major, and is the caller's tensor over `2 ** exponent`. `name` is the public function."""

    name: str
    x: Array
    norm: float
    exponent: int
    #: The weight of each element, if some are missing. Those are zero in `x`, and `norm` is of the rest.
    mask: Array | None = None

    def filled(self, model: Array) -> Array:
        """Return the tensor with a model's values for what is missing."""
        return self.x if self.mask is None else model + self.mask * (self.x - model)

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


def as_problem(
    name: str, tensor: ArrayLike, mask: ArrayLike | None = None, may_scale: bool = True
) -> Problem:
    x = ops.ascontiguousarray(given := as_floating(tensor))
    if given.ndim < 2 or x.size == 0:
        raise ValueError(f"{name}: the tensor needs two or more axes and no empty one, not {given.shape}")
    weights = None if mask is None else _as_mask(name, mask, x)
    x = x if weights is None else ops.where(weights == 0, 0, x)
    size = _weighted_norm(x, weights)
    if not math.isfinite(size):
        raise LinAlgError(
            f"{name}: the tensor holds NaN or infinity, or its norm overflows. Replace those or scale it."
        )
    exponent = math.frexp(size)[1]
    if abs(exponent) <= _SAFE_EXPONENT or not may_scale:
        return Problem(name, x, size, 0, weights)
    x = _times_power_of_two(x, -exponent)
    return Problem(name, x, _weighted_norm(x, weights), exponent, weights)


def _as_mask(name: str, given: ArrayLike, x: Array) -> Array:
    mask = as_operand(given, x)
    if not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"{name}: a mask of the shape {mask.shape} does not broadcast to {x.shape}")
    if mask.dtype.kind == "c" or not (ops.all((mask >= 0) & (mask <= 1)) and ops.any(mask)):
        raise ValueError(f"{name}: the mask must be 1 for some known elements, and 0 for the missing ones")
    return ops.broadcast_to(mask.astype(x.real.dtype), x.shape)


def _weighted_norm(x: Array, mask: Array | None) -> float:
    return float(norm(held(x if mask is None else x * mask).reshape(-1)))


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


def is_sequence(rank: Any) -> bool:
    return isinstance(rank, list | tuple) or getattr(rank, "ndim", 0) > 0


def as_ranks(name: str, rank: Any, count: int) -> Shape:
    """Return `count` positive integers, given so many or one for them all."""
    ranks = as_integers(name, rank, "the rank")
    if not is_sequence(rank):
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
