"""The Tucker decomposition: De Lathauwer, De Moor and Vandewalle's HOSVD, and orthogonal iteration."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

from numr.core.array import Array, ArrayLike
from numr.core.shapes import Shape, normalize_axes
from numr.linalg import norm, pinv, qr
from numr.ops.functional import held
from numr.tensor.arguments import Problem, as_amount, as_count, as_problem, as_ranks, is_named_start, refuse
from numr.tensor.formats import TuckerTensor
from numr.tensor.modes import conjugate, mode_product, unfold
from numr.tensor.progress import Progress
from numr.tensor.shares import is_share, multilinear_ranks
from numr.tensor.subspaces import leading_vectors, phases, with_fixed_phases

#: As in TensorLy. The default tolerance is so loose that it would stop short of small components.
_FEWEST_SWEEPS = 3
#: How often missing elements are guessed before the first sweep.
GUESSES = 5


def hosvd(tensor: ArrayLike, rank: float | str | Sequence[int] | None = None) -> TuckerTensor:
    """Return the `core` and `factors` of the higher-order SVD, truncated to one rank or one for each mode.

    Each factor holds the leading left singular vectors of an unfolding. With no rank nothing is lost.

    >>> core, factors = hosvd([[[3.0, 0.0], [0.0, 0.0]], [[0.0, 0.0], [0.0, 1.0]]], 1)
    >>> core, factors[0].shape
    (Array([[[3.]]]), (2, 1))
    """
    problem = as_problem("hosvd", tensor)
    x, ranks = problem.x, _multilinear_ranks(problem, rank)
    factors = [with_fixed_phases(leading_vectors(unfold(x, mode), n)) for mode, n in enumerate(ranks)]
    return TuckerTensor(problem.unscaled(_projected(x, factors, range(x.ndim))), factors)


@overload
def tucker(
    tensor: ArrayLike, rank: Any, *_: Any, return_errors: Literal[True], **__: Any
) -> tuple[TuckerTensor, list[float]]: ...
@overload
def tucker(tensor: ArrayLike, rank: Any, *_: Any, **__: Any) -> TuckerTensor: ...
def tucker(  # type: ignore[misc]
    tensor: ArrayLike,
    rank: float | str | Sequence[int] | None,
    fixed_factors: Sequence[int] | None = None,
    n_iter_max: int = 100,
    init: Any = "svd",
    return_errors: bool = False,
    svd: str = "truncated_svd",
    tol: float | None = 1e-4,
    random_state: Any = None,
    mask: ArrayLike | None = None,
    verbose: bool = False,
) -> TuckerTensor | tuple[TuckerTensor, list[float]]:
    """Return the `core` and orthonormal `factors` that higher-order orthogonal iteration fits to a tensor.

    It starts from the HOSVD, from `init="random"`, or from a pair `(core, factors)`, of which the modes in
    `fixed_factors` are kept. It stops when the relative error changes by less than `tol`, or after
    `n_iter_max` sweeps. Elements where `mask` is 0 are missing, and take no part in the fit. With
    `return_errors`, a list of each sweep's error follows the result.

    >>> x = [[[1.0, 2.0], [2.0, 4.0]], [[2.0, 4.0], [4.0, 8.0]]]
    >>> tucker(x, [1, 1, 1]).core ** 2
    Array([[[125.]]])
    """
    refuse("tucker", svd)
    problem, sweeps = as_problem("tucker", tensor, mask), as_count("tucker", "n_iter_max", n_iter_max)
    progress = Progress(problem, as_amount("tucker", "tol", tol), verbose)
    ranks = _multilinear_ranks(problem, rank)
    x = first_guess(problem, ranks, GUESSES)
    fixed = () if fixed_factors is None else normalize_axes("tucker", fixed_factors, x.shape)
    if is_named_start("tucker", init) and fixed:
        raise ValueError("tucker: fixed_factors needs the factors to keep; pass init=(core, factors)")
    given = _start(problem._replace(x=x), ranks, init, random_state, sweeps)
    factors = list(given) if isinstance(init, str) and init == "svd" else [qr(factor).Q for factor in given]
    free = [mode for mode in range(x.ndim) if mode not in fixed]
    reduced, core = _projected(x, factors, fixed), None
    for sweep in range(1, sweeps + 1 if free else 0):
        if core is not None and mask is not None:
            reduced = _projected(problem.filled(TuckerTensor(core, factors).to_tensor()), factors, fixed)
        core = _sweep(reduced, factors, ranks, free)
        explained = float(norm(held(core).reshape(-1))) ** 2
        progress.record(explained, explained, TuckerTensor(core, factors).to_tensor)
        if sweep >= _FEWEST_SWEEPS and progress.has_converged:
            break
    core = _projected(reduced, factors, free) if core is None else core
    for mode, basis in enumerate(factors):
        if mode in fixed:
            core, factors[mode] = mode_product(core, pinv(given[mode]) @ basis, mode), given[mode]
        else:
            turn = phases(basis)
            core, factors[mode] = core * turn.reshape(-1, *[1] * (x.ndim - 1 - mode)), basis * conjugate(turn)
    result = TuckerTensor(problem.unscaled(core), factors)
    return (result, progress.errors) if return_errors else result


def _multilinear_ranks(problem: Problem, rank: Any) -> Shape:
    shape = problem.x.shape
    if is_share(rank):
        return multilinear_ranks(problem.name, rank, shape)
    ranks = shape if rank is None else as_ranks(problem.name, rank, len(shape))
    if any(count > length for count, length in zip(ranks, shape, strict=True)):
        raise ValueError(f"{problem.name}: no rank can exceed its mode's length, but {ranks} is for {shape}")
    return ranks


def first_guess(problem: Problem, ranks: Shape, repeats: int) -> Array:
    """Return the tensor with guesses for what is missing: the mean, and then its truncated HOSVD's values."""
    if problem.mask is None:
        return problem.x
    x = problem.filled((problem.x * problem.mask).sum() / problem.mask.sum())
    for _ in range(repeats):
        core, factors = x, []
        for mode, rank in enumerate(ranks):
            factors.append(leading_vectors(unfold(core, mode), min(rank, x.shape[mode])))
            core = _projected(core, factors, [mode])
        x = problem.filled(TuckerTensor(core, factors).to_tensor())
    return x


def _start(problem: Problem, ranks: Shape, init: Any, random_state: Any, sweeps: int) -> list[Array]:
    """A factor that is replaced before it is read is only a stand-in."""
    x = problem.x
    if not isinstance(init, str):
        return problem.starting_factors(init[1], ranks)
    if init == "random":
        return problem.random_factors(ranks, random_state)
    return [leading_vectors(unfold(x, mode), n) if mode or not sweeps else x for mode, n in enumerate(ranks)]


def _projected(x: Array, factors: Sequence[Array], modes: Iterable[int]) -> Array:
    for mode in modes:
        x = mode_product(x, conjugate(factors[mode]).T, mode)
    return x


def _sweep(x: Array, factors: list[Array], ranks: Shape, modes: list[int]) -> Array:
    """Improve the factors of some modes, given `x` projected on all the others, and return the core.

    Each half of the modes shares the projection on the other half, so the whole tensor is read only twice.
    """
    if len(modes) == 1:
        factors[modes[0]] = leading_vectors(unfold(x, modes[0]), ranks[modes[0]])
        return _projected(x, factors, modes)
    early, late = modes[: len(modes) // 2], modes[len(modes) // 2 :]
    _sweep(_projected(x, factors, late[::-1]), factors, ranks, early)
    return _sweep(_projected(x, factors, early), factors, ranks, late)
