"""The canonical polyadic decomposition, by alternating least squares.

Factors are kept transposed, with a row for each component, and so is every partial product.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Literal, overload

import numr.ops as ops
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.core.shapes import normalize_axes
from numr.linalg import norm, pinv, solve
from numr.ops.functional import held
from numr.tensor.arguments import Problem, as_amount, as_count, as_problem, as_ranks, is_named_start, refuse
from numr.tensor.formats import CPTensor, sum_of_outer_products, weighted_factors
from numr.tensor.modes import conjugate, unfold
from numr.tensor.multilinear import GUESSES, first_guess
from numr.tensor.progress import Progress
from numr.tensor.shares import canonical_rank, is_share
from numr.tensor.subspaces import leading_vectors, with_fixed_phases

_NAME = "parafac"
_PLAIN_SWEEPS, _MISSES_FOR_EACH_ROOT = 6, 4


@overload
def parafac(
    tensor: ArrayLike, rank: float | str, *_: Any, return_errors: Literal[True], **__: Any
) -> tuple[CPTensor, list[float]]: ...
@overload
def parafac(tensor: ArrayLike, rank: float | str, *_: Any, **__: Any) -> CPTensor: ...
def parafac(  # type: ignore[misc]
    tensor: ArrayLike,
    rank: float | str,
    n_iter_max: int = 100,
    init: Any = "svd",
    svd: str = "truncated_svd",
    normalize_factors: bool = False,
    orthogonalise: bool = False,
    tol: float | None = 1e-8,
    random_state: Any = None,
    verbose: int = 0,
    return_errors: bool = False,
    sparsity: None = None,
    l2_reg: float = 0,
    mask: ArrayLike | None = None,
    cvg_criterion: str = "abs_rec_error",
    fixed_modes: Sequence[int] | None = None,
    svd_mask_repeats: int = GUESSES,
    linesearch: bool = False,
    callback: Callable[[CPTensor, float], Any] | None = None,
) -> CPTensor | tuple[CPTensor, list[float]]:
    """Return the `weights` and `factors` of a sum of `rank` outer products that is fitted to a tensor.

    It starts from singular vectors, from `init="random"` or from a pair `(weights, factors)`, and keeps the
    factors of `fixed_modes`. It stops when the relative error changes by less than `tol` (or with
    `cvg_criterion="rec_error"` falls by less), when `callback(model, error)` returns True, or after
    `n_iter_max` sweeps. The weights are ones, unless `normalize_factors` moves the columns' lengths there.
    Elements where `mask` is 0 are missing. `linesearch` extrapolates sweeps, which helps a slow fit.
    With `return_errors`, a list of each sweep's error follows the result.

    >>> x = [[[1.0, 2.0], [2.0, 4.0]], [[2.0, 4.0], [4.0, 8.0]]]
    >>> parafac(x, 1, normalize_factors=True).weights ** 2
    Array([125.])
    """
    refuse(_NAME, svd, orthogonalise=orthogonalise, sparsity=sparsity)
    if cvg_criterion not in ("abs_rec_error", "rec_error"):
        raise ValueError(
            f"{_NAME}: cvg_criterion must be 'abs_rec_error' or 'rec_error', not {cvg_criterion!r}"
        )
    ridge, sweeps = as_amount(_NAME, "l2_reg", l2_reg), as_count(_NAME, "n_iter_max", n_iter_max)
    problem = as_problem(_NAME, tensor, mask, not ridge)  # scaling would change what the penalty means
    progress = Progress(problem, as_amount(_NAME, "tol", tol), bool(verbose), cvg_criterion == "rec_error")
    fixed = () if fixed_modes is None else normalize_axes(_NAME, fixed_modes, problem.x.shape)
    free = [mode for mode in range(problem.x.ndim) if mode not in fixed]
    if not free:
        raise ValueError(f"{_NAME}: fixed_modes must leave a mode to fit, but is {fixed_modes}")
    count = canonical_rank(_NAME, rank, problem.x.shape) if is_share(rank) else as_ranks(_NAME, rank, 1)[0]
    x = first_guess(problem, (count,) * problem.x.ndim, as_count(_NAME, "svd_mask_repeats", svd_mask_repeats))
    is_seen = callback is not None or sweeps == 0
    start = _start(problem._replace(x=x), count, init, random_state, free[0], is_seen)
    fit = _Fit(problem, start, free, ridge)
    # The caller's own start says more about what is missing than any guess.
    x = x if mask is None or isinstance(init, str) else problem.filled(fit.dense())
    is_followed = tol or verbose or return_errors or linesearch or callback is not None
    _iterate(fit, x, sweeps, progress if is_followed else None, bool(linesearch), callback)
    result = fit.result(bool(normalize_factors))
    return (result, progress.errors) if return_errors else result


def _iterate(
    fit: _Fit,
    x: Array,
    sweeps: int,
    progress: Progress | None,
    searches: bool,
    callback: Callable[[CPTensor, float], Any] | None,
) -> None:
    """Without a `progress`, no error is found."""
    if (
        callback is not None
        and progress
        and callback(fit.result(False), progress.measure(fit.dense())) is True
    ):
        return
    misses = 0
    for sweep in range(sweeps):
        if searches and progress and sweep >= _PLAIN_SWEEPS and sweep % 2 == 0:
            # Bro's rule: the stride grows as a root of the count, and as a higher one after each few misses.
            misses += not fit.extrapolate(sweep ** (1 / (2 + misses // _MISSES_FOR_EACH_ROOT)), progress)
        fit.sweep(fit.filled() if sweep else x)
        if progress:
            error = progress.record(*fit.explained(), fit.dense)
            if (
                callback is not None and callback(fit.result(False), error) is True
            ) or progress.has_converged:
                return


def _start(
    problem: Problem, rank: int, init: Any, random_state: Any, first: int, is_seen: bool
) -> list[Array]:
    """The factor of mode `first` has the scale. It is replaced before it is read, unless `is_seen`."""
    x, ranks = problem.x, (rank,) * problem.x.ndim
    if not is_named_start(_NAME, init):
        factors = problem.starting_factors(weighted_factors(_NAME, init, first), ranks)
        factors[first] = problem.scaled(factors[first])
        return factors
    if init == "random":
        return problem.random_factors(ranks, random_state)
    factors = [ops.zeros((length, rank), x.dtype, device=x.device) for length in x.shape]
    if rank > min(x.shape):  # a short mode has too few singular vectors
        factors = problem.random_factors(ranks, 0 if random_state is None else random_state)
    for mode, length in enumerate(x.shape):
        if mode != first or is_seen:
            factors[mode][:, :length] = with_fixed_phases(leading_vectors(unfold(x, mode), min(rank, length)))
    return factors


class _Fit:
    def __init__(self, problem: Problem, factors: list[Array], free: list[int], ridge: float) -> None:
        self._problem, self._free, x = problem, free, problem.x
        self._adopt([ops.ascontiguousarray(factor.T) for factor in factors])
        self._before = list(self._rows)
        self._rank = factors[0].shape[1]
        self._penalty = ridge * ops.eye(self._rank, dtype=x.dtype, device=x.device) if ridge else None

    def _adopt(self, rows: list[Array]) -> None:
        self._rows, self._conjugates = rows, list(map(conjugate, rows))
        self._grams = [a @ b.T for a, b in zip(self._conjugates, rows, strict=True)]

    def extrapolate(self, stride: float, progress: Progress) -> bool:
        """Lengthen the last sweep's change so many times, if that lowers the error. Say whether it does."""
        rows = [old + stride * (new - old) for old, new in zip(self._before, self._rows, strict=True)]
        if is_better := progress.measure(sum_of_outer_products([x.T for x in rows])) < progress.errors[-1]:
            self._adopt(rows)
        return is_better

    def filled(self) -> Array:
        return self._problem.x if self._problem.mask is None else self._problem.filled(self.dense())

    def sweep(self, x: Array) -> None:
        """Solve for each factor in turn.

        Each half of the modes shares the tensor's product with the other half, so it is read only twice.
        No Khatri-Rao product spans more than half of the modes.
        """
        order, self._before = x.ndim, list(self._rows)
        half, inner = order // 2, order - order // 2
        if self._free[0] < half:
            lines = math.prod(x.shape[:inner])
            partial = self._outer_rows(inner, order) @ x.reshape(lines, -1).T
            self._descend(self._contract_late(partial, half, inner), 0, half)
        if self._free[-1] >= half:
            lines = math.prod(x.shape[:half])
            self._descend(self._outer_rows(0, half) @ x.reshape(lines, -1), half, order)

    def _outer_rows(self, start: int, stop: int) -> Array:
        rows = self._conjugates[start]
        for factor in self._conjugates[start + 1 : stop]:
            rows = (rows[:, :, None] * factor[:, None, :]).reshape(self._rank, -1)
        return rows

    def _contract_late(self, partial: Array, start: int, stop: int) -> Array:
        for factor in reversed(self._conjugates[start:stop]):
            partial = partial.reshape(self._rank, -1, factor.shape[1]) @ factor[:, :, None]
        return partial

    def _descend(self, partial: Array, start: int, stop: int) -> None:
        """`partial` is the tensor times every factor outside this range of modes."""
        if stop - start == 1:
            if start in self._free:
                self._update(start, partial.reshape(self._rank, -1))
            return
        middle = (start + stop) // 2
        self._descend(self._contract_late(partial, middle, stop), start, middle)
        for factor in self._conjugates[start:middle]:
            partial = factor[:, None, :] @ partial.reshape(self._rank, factor.shape[1], -1)
        self._descend(partial, middle, stop)

    def _update(self, mode: int, products: Array) -> None:
        self._others = reduce(operator.mul, self._grams[:mode] + self._grams[mode + 1 :])
        normal = self._others if self._penalty is None else self._others + self._penalty
        try:
            rows = solve(normal, products)
        except SingularMatrixError:
            rows = pinv(normal, hermitian=True) @ products
        self._rows[mode], self._conjugates[mode], self._products = rows, conjugate(rows), products
        self._grams[mode] = self._conjugates[mode] @ rows.T

    def explained(self) -> tuple[float, float]:
        """Return what the model takes off the squared norm, and the size of the terms that cancel in that."""
        last = self._free[-1]
        overlaps = held(self._others * self._grams[last])
        inner = float(ops.vdot(held(self._rows[last]), held(self._products)).real)
        return 2 * inner - float(ops.sum(overlaps).real), float(ops.sum(ops.abs(overlaps)))

    def dense(self) -> Array:
        return sum_of_outer_products([rows.T for rows in self._rows])

    def result(self, normalise: bool) -> CPTensor:
        factors, first = [rows.T.copy() for rows in self._rows], self._free[0]
        if not all(ops.all(ops.isfinite(gram)) for gram in self._grams):
            raise LinAlgError(
                f"{_NAME}: the factors overflowed. Scale the tensor and init, or lower the rank."
            )
        if not normalise:
            factors[first] = self._problem.unscaled(factors[first])
            return CPTensor(ops.ones_like(factors[0][0]), factors)
        lengths = [norm(factor, axis=0) for factor in factors]
        factors = [x / ops.where(length > 0, length, 1) for x, length in zip(factors, lengths, strict=True)]
        weights = self._problem.unscaled(reduce(operator.mul, lengths))
        return CPTensor(weights.astype(factors[0].dtype), factors)
