"""Finding the best few eigenvalues of an operator, with every copy of those that are repeated.

A Krylov space holds only one vector of each eigenspace. So what a round finds is locked, and a new round
looks in the rest of the space, from a new random vector, until one shows that nothing better is left.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple, TypeAlias

from numr import ops
from numr.core.array import Array
from numr.ops.seeds import seed_of
from numr.sparse.linalg.eigen.krylov import Krylov, Transform
from numr.sparse.linalg.eigen.ritz import HermitianRitz, Ritz, SchurRitz
from numr.sparse.linalg.iterative.arguments import as_count, as_real
from numr.sparse.linalg.iterative.probing import random_vectors
from numr.sparse.linalg.iterative.space import Space

#: The lower an eigenvalue's rank, the more it is wanted.
Rank: TypeAlias = Callable[[Any], float]
#: So many of the best by a rank.
Goal: TypeAlias = tuple[Rank, int]
_Outcome: TypeAlias = Literal["found", "deflated", "finished", "failed"]

#: About the chance that a random start vector hides a further copy of an eigenvalue.
_CHANCE = 1e-6
_LEAST = math.ulp(0)
#: Eigenvalues that are so many times greater than a wanted one would spoil it, and are locked first.
_WIDEST_RANGE = 1e4
#: Eigenvalues that differ by fewer rounding errors count as equal.
_ROUNDINGS = 256
#: How often convergence is tested, where a step is dear or the end is likely to be near.
_SHORT_STRIDE = 8
#: A restart keeps this share of the unwanted vectors. More would save steps, but make each dearer.
_KEPT_SHARE = 0.28


class Settings(NamedTuple):
    wanted: int
    basis_size: int
    most_restarts: int
    tolerance: float
    seed: int


def settings_of(name: str, order: int, k: Any, ncv: Any, maxiter: Any, tol: Any, rng: Any) -> Settings:
    if not 1 <= (wanted := as_count(name, "k", k, 6, least=1)) <= order:
        raise ValueError(f"{name}: k must be from 1 to {order}, which the shape allows, not {k}")
    size = as_count(name, "ncv", ncv, max(2 * wanted + 10, 30), least=min(wanted + 1, order))
    restarts = as_count(name, "maxiter", maxiter, max(10 * order, 100), least=1)
    tolerance = 0.0 if tol is None else max(as_real(name, "tol", tol), 0.0)
    # Beside the wanted there must be room for a complex partner, and for a step.
    return Settings(
        wanted, max(size, wanted + 3), restarts, tolerance, 0 if rng is None else seed_of(name, "rng", rng)
    )


def choose(values: list[Any], goals: list[Goal], taken: Collection[int] = ()) -> list[int]:
    """Return the places of the values that the goals ask for, best first. None comes twice."""
    chosen: list[int] = []
    for rank, count in goals:
        free = set(range(len(values))).difference(taken, chosen)
        chosen += [at for _, at in sorted((rank(values[at]), at) for at in free)[:count]]
    return chosen


def columns_at(columns: Array, places: list[int]) -> Array:
    return columns[..., ops.asarray(places, int, device=columns.device)]


class Search:
    """`values` are the eigenvalues found so far, and the rows of `locked` span their invariant subspace."""

    def __init__(
        self, name: str, space: Space, transform: Transform, is_hermitian: bool, settings: Settings
    ) -> None:
        self._name, self._space, self._transform = name, space, transform
        self._is_hermitian, self._settings = is_hermitian, settings
        self._draw = random_vectors(space, settings.seed)
        self.locked = ops.empty((0, space.length), space.dtype, device=space.device)
        self.values: list[Any] = []
        #: For each value, how much better another must be to count as different.
        self._margins: list[float] = []
        #: The places of the values that have met an earlier goal.
        self._taken: set[int] = set()

    def find_each(self, goals: list[Goal], guess: Array | None) -> bool:
        """Lock at least the best eigenvalues for each goal, and return whether that succeeded."""
        is_complete = True
        for rank, count in goals:
            is_complete &= self._find(rank, count, guess)
            self._taken.update(self._best(rank, count))
        return is_complete

    def _best(self, rank: Rank, count: int) -> list[int]:
        return choose(self.values, [(rank, count)], self._taken)

    def _find(self, rank: Rank, count: int, guess: Array | None) -> bool:
        start = None if guess is None else self._blurred(guess)
        while count:
            outcome, start = self._round(rank, count, start), None
            has_enough = len(self._best(rank, count)) == count
            if outcome in ("finished", "failed"):
                return outcome == "finished" and has_enough
            if outcome == "found" and has_enough and not self._watched(rank, count):
                break
        return True

    def _blurred(self, guess: Array) -> Array:
        """A guess may lack a wanted eigenvector altogether. The iteration has to resolve this much noise."""
        space = self._space
        if not 0 < (size := space.norm(guess)) < math.inf:
            raise ValueError(f"{self._name}: v0 must be finite, and not all zeros")
        space.normalise(guess, size, start := space.empty())
        space.add(max(self._settings.tolerance, space.eps) ** 0.25, start, self._draw(), start)
        return start

    def _watched(self, rank: Rank, count: int) -> list[Any]:
        """Return the values of which one more copy would change the answer."""
        best = self._best(rank, count)
        if len(best) < count:
            return []
        last = rank(self.values[best[-1]])
        return [self.values[at] for at in best if rank(self.values[at]) < last - self._margins[best[-1]]]

    def _round(self, rank: Rank, count: int, start: Array | None) -> _Outcome:
        space, settings, is_graded = self._space, self._settings, self._transform.is_graded
        krylov = Krylov(
            self._name,
            space,
            self._transform,
            self._is_hermitian,
            self._draw,
            self.locked,
            settings.basis_size,
        )
        krylov.start(start)
        if krylov.is_exhausted:
            return "finished"
        # The j-th best Ritz value is wanted if it beats the j-th worst of the best so far.
        bars = [rank(self.values[at]) - self._margins[at] for at in reversed(self._best(rank, count))]
        missing, watch = count - len(bars), _Watch(self._watched(rank, count), space.length)
        bars, scale, restarts, steps = [math.inf] * missing + bars, 0.0, 0, missing + _SHORT_STRIDE
        while True:
            krylov.extend(steps)
            matrix, coupling = krylov.projection()
            ritz = HermitianRitz(matrix) if self._is_hermitian else SchurRitz(self._name, matrix)
            values, scale = ritz.values, max(scale, coupling, *map(abs, ritz.values))
            order = sorted(range(len(values)), key=lambda at: rank(values[at]))
            wanted = [at for at, bar in zip(order, bars, strict=False) if rank(values[at]) < bar]
            if not wanted and (krylov.is_exhausted or watch.is_clear(values, krylov.log_divisor)):
                return "finished"
            dominant = self._dominant(values, wanted) if is_graded else []
            leading = ritz.whole(dominant or wanted or order[:1])
            others = _kept_beside(ritz, leading, order) if krylov.is_full else []
            weights, block = ritz.subspace(leading, others)
            floor = max(space.eps * scale, self._noise())
            tolerance = 0.0 if dominant else settings.tolerance
            lasts = zip(leading, weights[-1].tolist(), strict=False)
            are_good = [abs(coupling * last) <= max(tolerance * abs(values[at]), floor) for at, last in lasts]
            if all(are_good) and not wanted:
                return "finished"
            restarts += krylov.is_full
            if all(are_good) or restarts == settings.most_restarts:
                self._lock(krylov, ritz, ritz.separable(leading, are_good), floor)
                if not all(are_good):
                    return "failed"
                return "deflated" if dominant else "finished" if krylov.is_exhausted else "found"
            if krylov.is_full:
                kept = {*leading, *others}
                watch.discard([value for at, value in enumerate(values) if at not in kept])
                krylov.shrink(weights, block)
            steps = max(_SHORT_STRIDE, krylov.size // 4) if is_graded or not restarts else settings.basis_size

    def _noise(self) -> float:
        return self._transform.noise * max(map(abs, self.values), default=0.0)

    def _dominant(self, values: list[Any], wanted: list[int]) -> list[int]:
        """Return the values to lock first, if their rounding errors would swamp a wanted one."""
        top = max(range(len(values)), key=lambda at: abs(values[at]))
        least = abs(values[top]) / _WIDEST_RANGE
        large = [at for at in wanted if abs(values[at]) >= least]
        if len(large) == len(wanted) or abs(values[top]) <= self._noise():
            return []
        return large if top in large else [top]

    def _lock(self, krylov: Krylov, ritz: Ritz, places: list[int], floor: float) -> None:
        if not places:
            return
        weights, values = ritz.subspace(places, [])[0], [ritz.values[at] for at in places]
        self.locked = ops.concatenate((self.locked, krylov.combined(weights)))
        self.values += values
        self._margins += [max(self._settings.tolerance * abs(x), _ROUNDINGS * floor) for x in values]


def _kept_beside(ritz: Ritz, leading: list[int], order: list[int]) -> list[int]:
    """Return the next best values, for a thick restart. Keeping them widens the gap that sets the pace."""
    spare, taken = len(order) - len(leading), set(leading)
    # Even the least basis keeps one, or a close neighbour would never be told from the last wanted value.
    count = max(int(_KEPT_SHARE * spare), 1 if spare > 2 else 0)
    return ritz.whole([at for at in order if at not in taken][:count])


class _Watch:
    """Bounds how much of a further eigenvector for some known values the start vector can have held.

    The newest vector is a polynomial in the operator times the start. Its roots are the present and the
    discarded Ritz values. That vector has length 1, so where the polynomial is huge, the start held nothing.
    """

    def __init__(self, values: list[Any], order: int) -> None:
        self._values, self._logs = values, [0.0] * len(values)
        self._enough = math.log(math.sqrt(order) / _CHANCE)

    def _with_roots(self, roots: list[Any]) -> list[float]:
        return [
            log + sum(map(math.log, [abs(value - root) or _LEAST for root in roots]))
            for value, log in zip(self._values, self._logs, strict=True)
        ]

    def discard(self, roots: list[Any]) -> None:
        self._logs = self._with_roots(roots)

    def is_clear(self, roots: list[Any], log_divisor: float) -> bool:
        return all(log - log_divisor > self._enough for log in self._with_roots(roots))
