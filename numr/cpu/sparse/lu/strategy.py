"""Choosing an elimination from the pattern, and changing course when the values disagree."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from numr.core.backend import HostArray
from numr.cpu.sparse.lu import launch
from numr.cpu.sparse.lu.launch import ColumnPlan, FrontPlan, Outcome, Pattern, Survey
from numr.cpu.sparse.symbolic.analysis import NUMBER

ORDERINGS = AUTOMATIC, NATURAL, BY_COLUMNS, SYMMETRIC = "automatic", "natural", "columns", "symmetric"

#: Of equilibration, at most. Fronts depend on it more, since each delayed pivot costs fill.
_SWEEPS_FOR_FRONTS, _SWEEPS_FOR_COLUMNS = 8, 3
#: In a front the diagonal is kept if it is this share of its column's greatest, and a pivot is delayed
#: if none reaches the least share.
_PREFERRED_SHARE, _LEAST_SHARE = 0.5, 0.1
#: By columns, the longest rows count for this much of their magnitude.
_LEAST_WEIGHT = 0.01
#: Fronts get the first margin over their planned room, then the second; beyond it COLAMD does better.
_MARGINS = 1.25, 4.0
#: By the bytes of a real: the growth beyond which refinement could not be trusted to repair a solution.
_MOST_GROWTH = {4: 1e3, 8: 1e5}
#: Planning fronts costs more than all the work on a matrix of this order.
SMALL_ORDER = 48


class Choices(NamedTuple):
    ordering: str = AUTOMATIC
    #: The user's `diag_pivot_thresh`.
    threshold: float | None = None
    is_equilibrated: bool = True


class Analysis:
    """What is known of a pattern. Plans are made on first need, and never affect a result."""

    def __init__(self, pattern: Pattern, choices: Choices) -> None:
        self.pattern, self.choices, self._size = pattern, choices, len(pattern.indptr) - 1
        self._fronts: FrontPlan | None = None
        self._columns: ColumnPlan | None = None
        self._margins: tuple[float, ...] = _MARGINS

    def factor(self, a: HostArray, survey: Survey, is_strict: bool = False) -> Outcome:
        """Return the factors or the singular column, or neither if the elements grew beyond use.

        `is_strict` asks for plain partial pivoting.
        """
        outcome = self._eliminate(a, survey, is_strict)
        # After such growth a zero pivot says nothing of the matrix. Unscaled, growth has no measure.
        has_grown = self.choices.is_equilibrated and outcome.growth > _MOST_GROWTH[a.real.itemsize]
        if outcome.growth == np.inf or (has_grown and outcome.factors is None):
            return Outcome(None)
        if outcome.factors and survey.nonzero_diagonal < self._size:
            column = launch.unmatched_column(self.pattern, a, outcome.factors)
            if column is not None:
                return Outcome(None, bad_column=column)
        return outcome

    def _eliminate(self, a: HostArray, survey: Survey, is_strict: bool) -> Outcome:
        threshold, wants_fronts = self.choices.threshold, not is_strict and self._wants_fronts(survey)
        sweeps = _SWEEPS_FOR_FRONTS if wants_fronts else _SWEEPS_FOR_COLUMNS
        scales, scaled = launch.equilibrate(self.pattern, a, sweeps if self.choices.is_equilibrated else 0)
        is_tolerant = threshold is not None or not self.choices.is_equilibrated
        most_growth = sys.float_info.max if is_tolerant else _MOST_GROWTH[a.real.itemsize]
        if survey.nonzero_diagonal < self._size:
            self._margins = _MARGINS[1:]
        by_fronts = partial(self._by_fronts, scaled, scales)
        by_columns = partial(self._by_columns, scaled, scales)
        attempts = [by_fronts] if wants_fronts else []
        if threshold is None and not is_strict:
            if not wants_fronts and self.choices.ordering == AUTOMATIC and self._has_diagonal(survey):
                # Once a dense row is a pivot's, columns can fill the whole square where fronts would not.
                attempts += partial(by_columns, 1.0, _LEAST_WEIGHT, self._exceeds_fronts), by_fronts
            attempts.append(partial(by_columns, 1.0, _LEAST_WEIGHT))
        for attempt in attempts:
            outcome = attempt()
            if (outcome.factors or outcome.bad_column is not None) and outcome.growth <= most_growth:
                return outcome
            del outcome
        return by_columns(1.0 if threshold is None else threshold, 1.0)

    def _has_diagonal(self, survey: Survey, share: float = 0.9) -> bool:
        return self._size > SMALL_ORDER and survey.nonzero_diagonal >= share * self._size

    def _wants_fronts(self, survey: Survey) -> bool:
        if self.choices.ordering != AUTOMATIC:
            return self.choices.ordering == SYMMETRIC
        symmetry = survey.mirrored / max(len(self.pattern.indices) - survey.diagonal, 1)
        # The second kind is a saddle point, whose constraints wait for the unknowns that they bind.
        return (symmetry >= 0.5 and self._has_diagonal(survey)) or (
            symmetry >= 0.9 and self._has_diagonal(survey, 0.4)
        )

    def _front_plan(self) -> FrontPlan:
        if self._fronts is None:
            self._fronts = launch.plan_fronts(self.pattern)
        return self._fronts

    def _exceeds_fronts(self, elements: int) -> bool:
        return elements > self._front_plan().elements

    def _by_fronts(self, a: HostArray, scales: HostArray) -> Outcome:
        threshold = self.choices.threshold
        shares = (_PREFERRED_SHARE, _LEAST_SHARE) if threshold is None else (threshold, threshold)
        for margin in self._margins:
            outcome = launch.eliminate_fronts(self._front_plan(), a, scales, *shares, margin)
            if outcome.factors or outcome.bad_column is not None:
                break
            self._margins = _MARGINS[1:]
        return outcome

    def _by_columns(
        self,
        a: HostArray,
        scales: HostArray,
        preferred: float,
        least_weight: float,
        is_too_full: Callable[[int], bool] | None = None,
    ) -> Outcome:
        if self._columns is None:
            if self.choices.ordering == NATURAL:
                self._columns = ColumnPlan(np.arange(self._size, dtype=NUMBER), np.empty(0, NUMBER))
            else:
                self._columns = launch.plan_columns(self.pattern)
        return launch.eliminate_columns(
            self._columns, self.pattern, a, scales, preferred, least_weight, is_too_full
        )
