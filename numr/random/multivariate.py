"""The distributions of vectors and matrices, composed from those of one variable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numr.ops as ops
import numr.random.laws as laws
from numr.contract import DType, int64
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.errors import warn
from numr.core.spec import spec_of
from numr.ops.conversion import CPU
from numr.random.arguments import (
    Kind,
    Place,
    Size,
    check_fits,
    device_of,
    dtype_of,
    everywhere,
    few_chances,
    read,
    real_array,
    shape_of,
)
from numr.random.drawing import Drawing
from numr.random.laws import CHANCE, FINITE, ITEMS, NOT_NEGATIVE, POSITIVE, TRIALS, Domain, Parameter
from numr.random.seeding import as_count

#: NumPy lets float64 probabilities exceed 1 by this much.
_EXCESS = 1e-12


class Multivariate(Drawing):
    """Part of `Generator`."""

    def multinomial(
        self, n: ArrayLike, pvals: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw how `n` trials fall into the categories along the last axis of `pvals`.

        As in NumPy, the last category has whatever probability the others leave.

        >>> from numr.random import default_rng
        >>> default_rng(1).multinomial(100, [0.1, 0.2, 0.7])
        Array([11, 22, 67])
        """
        name, target = "multinomial", device_of(device, n, pvals)
        kind = dtype_of(name, dtype, target, int64)
        trials = read(name, Parameter("n", TRIALS, int64), n, target)
        check_fits(name, trials, kind)
        if size is None and target is CPU and isinstance(trials, int) and (few := few_chances(pvals)):
            return ops.asarray(self._one_multinomial(trials, few), kind)
        weights = _completed(pvals, target)
        counts = ops.asarray(trials, int64, device=target)
        shape = shape_of(name, size, [counts.shape, weights.shape[:-1]])

        def split(counts: Array, left: Array, right: Array) -> Array:
            return self._sample(laws.SPLIT, (counts, left, right), counts._spec)

        return _shared_out(ops.broadcast_to(counts, shape), weights, split, kind)

    def _one_multinomial(self, trials: int, weights: list[float]) -> list[int]:
        """Go down the same tree in Python's numbers, which for one short draw is ten times as quick."""
        if len(weights) == 1:
            return [trials]
        pairs = [weights[at : at + 2] for at in range(0, len(weights), 2)]
        counts = []
        for count, pair in zip(self._one_multinomial(trials, list(map(sum, pairs))), pairs, strict=True):
            if len(pair) == 2:
                counts.append(self._draw("multinomial", laws.SPLIT, (count, *pair), None, None, None).item())
                count -= counts[-1]
            counts.append(count)
        return counts

    def multivariate_hypergeometric(
        self,
        colors: ArrayLike,
        nsample: int,
        size: Size = None,
        method: str = "marginals",
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw how many of each colour are in a sample without replacement.

        There must be under 10**9 items in all. Either `method` gives the same draws.

        >>> from numr.random import default_rng
        >>> default_rng(1).multivariate_hypergeometric([100, 200, 700], 100)
        Array([11, 22, 67])
        """
        name, target = "multivariate_hypergeometric", device_of(device, colors, nsample)
        if method not in ("marginals", "count"):
            raise ValueError(f"{name}: method must be 'marginals' or 'count', not {method!r}")
        kind, wanted = dtype_of(name, dtype, target, int64), as_count(name, "nsample", nsample)
        items = ops.asarray(read(name, Parameter("colors", ITEMS, int64), colors, target), device=target)
        if items.ndim != 1:
            raise ValueError(f"{name}: colors must be a vector, not of shape {items.shape}")
        total = read(name, Parameter("the sum of colors", ITEMS, int64), int(ops.sum(items)), target)
        if wanted > total:
            raise ValueError(f"{name}: nsample must be at most the sum of colors, {total}, not {wanted}")
        check_fits(name, ops.minimum(items, wanted), kind)

        def split(counts: Array, left: Array, right: Array) -> Array:
            return self._sample(laws.HYPERGEOMETRIC, (left, right, counts), counts._spec)

        return _shared_out(ops.full(shape_of(name, size), wanted, int64, device=target), items, split, kind)

    def dirichlet(
        self, alpha: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw vectors of shares that sum to 1, with means proportional to `alpha`.

        >>> from numr.random import default_rng
        >>> default_rng(1).dirichlet([1, 2, 7])
        Array([0.27341449, 0.23433496, 0.49225055])
        """
        name, target = "dirichlet", device_of(device, alpha)
        kind, shapes = dtype_of(name, dtype, target), _checked(name, "alpha", NOT_NEGATIVE, alpha, target)
        if shapes.ndim != 1:
            raise ValueError(f"{name}: alpha must be a vector, not of shape {shapes.shape}")
        if not shapes.size or not (largest := float(ops.max(shapes))):
            raise ValueError(f"{name}: alpha must have a positive element")
        spec = spec_of((*shape_of(name, size), len(shapes)), shapes.dtype, target)
        if largest >= 1:
            parts = self._sample(laws.GAMMA, (shapes, 1 / largest), spec)
        else:  # all the gamma variates of a row might underflow
            parts = self._sample(laws.SCALED_LOG_GAMMA, (shapes, largest), spec)
            parts -= ops.max(parts, axis=-1, keepdims=True)
            parts /= largest
            ops.exp(parts, out=parts)
        parts /= ops.sum(parts, axis=-1, keepdims=True)
        return parts.astype(kind, copy=False)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw normal vectors with this mean and covariance.

        `cov` is factored by "svd", "eigh" or "cholesky", and only the last needs it to be definite. If the
        factor misses it by more than `tol` times its largest element, `check_valid` says whether to "warn",
        "raise" or "ignore".

        >>> from numr.random import default_rng
        >>> default_rng(1).multivariate_normal([0, 10], [[2, 1], [1, 2]], method="cholesky")
        Array([-2.12137704,  7.2102878 ])
        """
        name, target = "multivariate_normal", device_of(device, mean, cov)
        kind = dtype_of(name, dtype, target)
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(f"{name}: check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}")
        centre = _checked(name, "mean", None, mean, target)
        matrix = _checked(name, "cov", FINITE, cov, target)
        if centre.ndim != 1 or matrix.shape != centre.shape * 2:
            raise ValueError(
                f"{name}: mean must be a vector and cov a square matrix of its length, "
                f"not of shapes {centre.shape} and {matrix.shape}"
            )
        factor = _root(name, "cov", matrix, method)
        allowed = max(read(name, Parameter("tol", NOT_NEGATIVE), tol, target), _rounding(cov, matrix))
        if check_valid != "ignore" and not _is_near(factor @ factor.T, matrix, allowed):
            problem = f"{name}: cov is not symmetric positive-semidefinite"
            if check_valid == "raise":
                raise ValueError(problem)
            warn(problem, RuntimeWarning)
        shape = (*shape_of(name, size), len(centre))
        result = self._sample(laws.NORMAL, (0.0, 1.0), centre._spec.replace(shape)) @ factor.T
        result += centre
        return result.astype(kind, copy=False)

    def wishart(
        self, df: float, scale: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw matrices with the mean `df * scale`, by Bartlett's decomposition. NumPy lacks this method.

        As in `scipy.stats.wishart`, `scale` is positive definite, or the diagonal of such a matrix, and
        `df` exceeds its order less one.

        >>> from numr.random import default_rng
        >>> default_rng(1).wishart(5, [[2, 1], [1, 2]])
        Array([[ 3.14538921, -1.49377128],
               [-1.49377128,  6.3604712 ]])
        """
        name, target = "wishart", device_of(device, df, scale)
        kind, matrix = dtype_of(name, dtype, target), _checked(name, "scale", FINITE, scale, target)
        matrix = ops.diag(matrix.reshape(-1)) if matrix.ndim < 2 else matrix
        order, freedom = len(matrix), _checked(name, "df", POSITIVE, df, target)
        if matrix.shape != (order, order):
            raise ValueError(f"{name}: scale must be a square matrix, not of shape {matrix.shape}")
        if not _is_near(matrix.T, matrix, max(1e-8, _rounding(scale, matrix))):
            raise ValueError(f"{name}: scale must be symmetric")
        if freedom.ndim or not freedom > order - 1:
            raise ValueError(f"{name}: df must be one number above {order - 1} for this scale, not {df}")
        factor, shape = _root(name, "scale", matrix, "cholesky"), shape_of(name, size)
        # The triangles are transposed, so that one product applies the factor to them all.
        upper = ops.triu(self._sample(laws.NORMAL, (0.0, 1.0), matrix._spec.replace((*shape, order, order))))
        freedoms = freedom - ops.arange(order, dtype=matrix.dtype, device=target)
        squares = self._sample(laws.CHISQUARE, (freedoms,), matrix._spec.replace((*shape, order)))
        upper.reshape((*shape, order * order))[..., :: order + 1] = ops.sqrt(squares)
        root = upper @ factor.T
        product = root.mT @ root
        return (product * 0.5 + product.mT * 0.5).astype(kind, copy=False)


def _shared_out(
    totals: Array, weights: Array, split: Callable[[Array, Array, Array], Array], dtype: DType
) -> Array:
    """Share each total among the categories along the last axis of `weights`.

    Categories are merged in pairs, and the totals go down that tree, a level at a time.
    `split(counts, left, right)` draws how many go left.
    """
    levels = [ops.moveaxis(weights[(None,) * (totals.ndim + 1 - weights.ndim)], -1, 0)]
    while len(level := levels[-1]) > 1:
        levels.append(level[::2].copy())
        levels[-1][: len(level) // 2] += level[1::2]
    counts = totals[None][: len(level)]
    for level in reversed(levels[:-1]):
        pairs, parents = len(level) // 2, counts
        counts = ops.empty((len(level), *totals.shape), int64, device=totals.device)
        counts[: 2 * pairs : 2] = left = split(parents[:pairs], level[: 2 * pairs : 2], level[1::2])
        ops.subtract(parents[:pairs], left, out=counts[1::2])
        counts[2 * pairs :] = parents[pairs:]
    return ops.array(ops.moveaxis(counts, 0, -1), dtype, order="C")


def _checked(name: str, what: str, domain: Domain | None, value: Any, device: Device) -> Array:
    checked = read(name, Parameter(what, domain), value, device)
    return ops.asarray(checked, device._backend.default_float, device=device)


def _rounding(given: Any, used: Array) -> float:
    """Return the relative error that rounding alone could leave in a sum over the last axis."""
    original = real_array("", "", given, used.device).dtype
    coarser = original if original.kind == "f" and original.bits < used.dtype.bits else used.dtype
    return 8 * used.shape[-1] ** 0.5 * float(ops.finfo(coarser).eps)


def _is_near(a: Array, b: Array, tolerance: float) -> bool:
    return not b.size or float(ops.max(abs(a - b))) <= tolerance * float(ops.max(abs(b)))


def _completed(pvals: ArrayLike, device: Device) -> Array:
    """Return checked probabilities, with the last one replaced by what the others leave."""
    weights = _checked("multinomial", "pvals", CHANCE, pvals, device).copy()
    if not weights.ndim or not weights.shape[-1]:
        raise ValueError(f"multinomial: pvals must have at least one category, not the shape {weights.shape}")
    left, slack = 1 - ops.sum(weights[..., :-1], axis=-1), _rounding(pvals, weights)
    if not everywhere(left >= -max(slack, _EXCESS)):
        raise ValueError("multinomial: the sum of pvals[..., :-1] must not exceed 1")
    # A last probability that agrees with the rest has more digits than their difference, and may be 0.
    last = weights[..., -1]
    weights[..., -1] = ops.where(abs(left - last) <= slack, last, ops.maximum(left, 0))
    return weights


def _root(name: str, what: str, matrix: Array, method: str) -> Array:
    """Return `F` with `F Fᵀ = matrix`, if there is one."""
    from numr import linalg  # it is slow to import, and the other distributions do without

    if method == "svd":
        vectors, values, _ = linalg.svd(matrix)
    elif method == "eigh":
        values, vectors = linalg.eigh(matrix)
    elif method == "cholesky":
        try:
            return linalg.cholesky(matrix)
        except linalg.LinAlgError as error:
            raise linalg.LinAlgError(f"{name}: {what} must be positive definite") from error
    else:
        raise ValueError(f"{name}: method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
    # The symmetric root is unique, so the draws do not depend on which signs and bases the solver picks.
    return (vectors * ops.sqrt(abs(values))) @ vectors.T
