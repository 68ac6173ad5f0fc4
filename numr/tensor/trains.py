"""The tensor train, by Oseledets's sequence of SVDs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from numr.core.array import Array, ArrayLike
from numr.core.shapes import Shape
from numr.core.tracing import Traced
from numr.ops.functional import held
from numr.tensor.arguments import as_amount, as_problem, as_ranks, is_sequence, refuse
from numr.tensor.formats import TTTensor
from numr.tensor.modes import conjugate
from numr.tensor.shares import is_share, train_ranks
from numr.tensor.subspaces import leading_vectors, left_singular, with_fixed_phases

_NAME = "tensor_train"


def tensor_train(
    input_tensor: ArrayLike,
    rank: float | str | Sequence[int] | None = None,
    svd: str = "truncated_svd",
    verbose: bool = False,
    random_state: Any = None,
    *,
    tol: float | None = None,
) -> TTTensor:
    """Return a list of cores with three axes each, all but the last of which are left-orthonormal.

    `rank` bounds every rank, or lists the bounds from the first 1 to the last. With numr's own `tol`,
    each rank is also cut as far as keeps the relative error of the whole under it. Nothing is random, so as
    in TensorLy `random_state` has no effect.

    >>> tensor_train([[[1.0, 2.0], [2.0, 4.0]], [[2.0, 4.0], [4.0, 8.0]]], tol=1e-12).rank
    (1, 1, 1, 1)
    """
    refuse(_NAME, svd)
    if rank is None and tol is None:
        raise TypeError(f"{_NAME}: give a rank, a tolerance tol, or both")
    problem = as_problem(_NAME, input_tensor)
    rest, shape, cores = problem.x, problem.x.shape, TTTensor()
    allowance = (min(as_amount(_NAME, "tol", tol), 1) * problem.norm) ** 2
    before, bounds = 1, (rest.size,) * (len(shape) - 1) if rank is None else _inner_ranks(rank, shape)
    for step, (length, bound) in enumerate(zip(shape[:-1], bounds, strict=True)):
        matrix = rest.reshape(before * length, -1)
        after = min(bound, *matrix.shape)
        if tol is None:
            vectors = leading_vectors(matrix, after)
        else:
            # The steps' errors are orthogonal, so what one leaves of its share passes to the rest.
            vectors, values = left_singular(held(matrix))
            after, lost = _truncation(values, after, allowance / (len(bounds) - step))
            vectors = leading_vectors(matrix, after) if isinstance(matrix, Traced) else vectors[:, :after]
            allowance = max(allowance - lost, 0)
        vectors = with_fixed_phases(vectors)
        cores.append(vectors.reshape(before, length, after))
        rest, before = conjugate(vectors).T @ matrix, after
        if verbose:
            print(f"{_NAME}: core {step} has the shape {cores[-1].shape}")
    cores.append(problem.unscaled(rest).reshape(before, shape[-1], 1))
    return cores


def _inner_ranks(rank: Any, shape: Shape) -> Shape:
    if is_share(rank):
        return train_ranks(_NAME, rank, shape)
    ranks, is_list = as_ranks(_NAME, rank, len(shape) + 1), is_sequence(rank)
    if is_list and (ranks[0], ranks[-1]) != (1, 1):
        raise ValueError(f"{_NAME}: a list of ranks must begin and end with 1, but is {ranks}")
    return ranks[1:-1]


def _truncation(values: Array, most: int, allowance: float) -> tuple[int, float]:
    """Return how many values to keep, at most `most`, and the sum of the others' squares."""
    tails = [*accumulate((value * value for value in reversed(values.tolist())), initial=0.0)][::-1]
    count = next((count for count in range(1, most) if tails[count] <= allowance), most)
    return count, tails[count]
