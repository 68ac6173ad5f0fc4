"""Tensors in factored form, and multiplying them out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numr.ops as ops
from numr.core.array import Array, ArrayLike
from numr.core.shapes import Shape, as_integers, broadcasts_to, normalize_axes, normalize_axis
from numr.linalg import khatri_rao
from numr.linalg.operands import as_pair
from numr.ops.conversion import as_operand
from numr.tensor.modes import checked_mode_product


class TuckerTensor(NamedTuple):
    """A core, and the matrix that multiplies each of its modes."""

    core: Array
    factors: list[Array]

    @property
    def shape(self) -> Shape:
        return tuple(factor.shape[0] for factor in self.factors)

    @property
    def rank(self) -> Shape:
        return self.core.shape

    def to_tensor(self) -> Array:
        return tucker_to_tensor(self)


class CPTensor(NamedTuple):
    """A weighted sum of outer products, each of one column from every factor."""

    weights: Array
    factors: list[Array]

    @property
    def shape(self) -> Shape:
        return tuple(factor.shape[0] for factor in self.factors)

    @property
    def rank(self) -> int:
        return self.factors[0].shape[1]

    def to_tensor(self) -> Array:
        return cp_to_tensor(self)


class TTTensor(list[Array]):
    """A list of cores, of which number `k` has the shape `(rank[k], shape[k], rank[k + 1])`."""

    __slots__ = ()

    @property
    def factors(self) -> list[Array]:
        return self

    @property
    def shape(self) -> Shape:
        return tuple(core.shape[1] for core in self)

    @property
    def rank(self) -> Shape:
        return (1, *(core.shape[2] for core in self))

    def to_tensor(self) -> Array:
        return tt_to_tensor(self)


# The public address, which pickles record.
TuckerTensor.__module__ = CPTensor.__module__ = TTTensor.__module__ = "numr.tensor"


def tucker_to_tensor(
    tucker_tensor: tuple[ArrayLike, Iterable[ArrayLike]],
    skip_factor: int | None = None,
    transpose_factors: bool = False,
    modes: Sequence[int] | None = None,
) -> Array:
    """Return the core times each factor, or its adjoint, but for the one at the place `skip_factor`.

    The factors belong to `modes`, which by default are all the modes in order.

    >>> tucker_to_tensor(([[2.0]], [[[1.0], [2.0]], [[1.0], [3.0]]]))
    Array([[ 2.,  6.],
           [ 4., 12.]])
    """
    name = "tucker_to_tensor"
    core, given = as_pair(name, tucker_tensor, "(core, factors)")
    x = as_operand(core)
    factors = [as_operand(factor, x) for factor in given]
    axes = (
        range(x.ndim) if modes is None else normalize_axes(name, as_integers(name, modes, "modes"), x.shape)
    )
    if len(factors) != len(axes):
        raise ValueError(f"{name}: {len(axes)} modes need as many factors, not {len(factors)}")
    steps = list(zip(axes, factors, strict=True))
    if skip_factor is not None:
        del steps[normalize_axis(name, skip_factor, tuple(axes))]
    # From the last mode, so that one which a vector takes away renumbers none that is still to come.
    for mode, factor in sorted(steps, key=lambda step: -step[0]):
        x = checked_mode_product(name, x, factor, mode, transpose_factors)
    return x


def cp_to_tensor(
    cp_tensor: tuple[ArrayLike | None, Iterable[ArrayLike]], mask: ArrayLike | None = None
) -> Array:
    """Return the weighted sum of outer products, times `mask` if there is one. No weights mean ones.

    >>> cp_to_tensor(([2.0], [[[1.0], [2.0]], [[1.0], [3.0]]]))
    Array([[ 2.,  6.],
           [ 4., 12.]])
    """
    factors = weighted_factors("cp_to_tensor", cp_tensor)
    x = sum_of_outer_products(factors)
    if mask is None:
        return x
    mask = as_operand(mask, x)
    if not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"cp_to_tensor: a mask of the shape {mask.shape} does not broadcast to {x.shape}")
    return x * mask


def weighted_factors(name: str, cp_tensor: Any, heavy: int = 0) -> list[Array]:
    """Return the factors of a pair, of which the one numbered `heavy` takes the weights."""
    weights, given = as_pair(name, cp_tensor, "(weights, factors)")
    factors = list(map(as_operand, given))
    shapes = [factor.shape for factor in factors]
    if len(shapes) <= heavy or any(len(shape) != 2 or shape[1:] != shapes[0][1:] for shape in shapes):
        raise ValueError(
            f"{name}: each mode needs a matrix, and all as many columns, not the shapes {shapes}"
        )
    if weights is not None:
        weights = as_operand(weights, factors[0])
        if weights.shape != shapes[0][1:]:
            raise ValueError(f"{name}: {shapes[0][1]} columns need as many weights, not {weights.shape}")
        factors[heavy] = factors[heavy] * weights
    return factors


def sum_of_outer_products(factors: Sequence[Array]) -> Array:
    """Each half of the modes is one side of a matrix product."""
    if len(factors) == 1:
        return ops.sum(factors[0], axis=1)
    half = len(factors) // 2
    left, right = (reduce(khatri_rao, part) for part in (factors[:half], factors[half:]))
    return (left @ right.T).reshape([factor.shape[0] for factor in factors])


def tt_to_tensor(factors: Iterable[ArrayLike]) -> Array:
    """Return the tensor that a train of cores stands for.

    >>> tt_to_tensor([[[[1.0], [2.0]]], [[[1.0], [3.0]]]])
    Array([[1., 3.],
           [2., 6.]])
    """
    cores = list(map(as_operand, factors))
    shapes = [core.shape for core in cores]
    if {len(shape) for shape in shapes} != {3} or [*(x[0] for x in shapes), 1] != [
        1,
        *(x[2] for x in shapes),
    ]:
        raise ValueError(
            "tt_to_tensor: each core needs three axes, the first as long as the last of the core before, "
            f"and the train must begin and end with 1, but the shapes are {shapes}"
        )
    return _joined(cores).reshape([shape[1] for shape in shapes])


def _joined(cores: list[Array]) -> Array:
    """Return one core for several. Halving keeps every product but the last small."""
    if len(cores) == 1:
        return cores[0].copy()
    left, right = _joined(cores[: len(cores) // 2]), _joined(cores[len(cores) // 2 :])
    (before, rows, shared), (_, columns, after) = left.shape, right.shape
    product = left.reshape(before * rows, shared) @ right.reshape(shared, columns * after)
    return product.reshape(before, rows * columns, after)
