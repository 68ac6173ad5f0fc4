"""Choosing an elimination from the pattern, and changing course when the values disagree."""

from __future__ import annotations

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
        self.pattern, self.choices = pattern, choices
        self._fronts: FrontPlan | None = None
        self._columns: ColumnPlan | None = None
        self._margins: tuple[float, ...] = _MARGINS

    def factor(self, a: HostArray, survey: Survey, is_strict: bool = False) -> Outcome:
        """Return the factors or the singular column. `is_strict` asks for plain partial pivoting."""
        threshold, wants_fronts = self.choices.threshold, not is_strict and self._wants_fronts(survey)
        sweeps = _SWEEPS_FOR_FRONTS if wants_fronts else _SWEEPS_FOR_COLUMNS
        scales, scaled = launch.equilibrate(self.pattern, a, sweeps if self.choices.is_equilibrated else 0)
        is_tolerant = threshold is not None or not self.choices.is_equilibrated
        most_growth = np.inf if is_tolerant else _MOST_GROWTH[a.real.itemsize]
        if wants_fronts:
            if survey.nonzero_diagonal < len(scales) // 2:
                self._margins = _MARGINS[1:]
            outcome = self._by_fronts(scaled, scales)
            if outcome.bad_column is not None or (outcome.factors and outcome.growth <= most_growth):
                return outcome
            del outcome
        if threshold is None and not is_strict:
            outcome = self._by_columns(scaled, scales, 1.0, _LEAST_WEIGHT)
            if outcome.growth <= most_growth:
                return outcome
            del outcome
        return self._by_columns(scaled, scales, 1.0 if threshold is None else threshold, 1.0)

    def _wants_fronts(self, survey: Survey) -> bool:
        if self.choices.ordering != AUTOMATIC:
            return self.choices.ordering == SYMMETRIC
        size = len(self.pattern.indptr) - 1
        symmetry = survey.mirrored / max(len(self.pattern.indices) - survey.diagonal, 1)
        diagonal = survey.nonzero_diagonal / max(size, 1)
        # The second kind is a saddle point, whose constraints wait for the unknowns that they bind.
        return size > SMALL_ORDER and (
            (symmetry >= 0.5 and diagonal >= 0.9) or (symmetry >= 0.9 and diagonal >= 0.4)
        )

    def _by_fronts(self, a: HostArray, scales: HostArray) -> Outcome:
        if self._fronts is None:
            self._fronts = launch.plan_fronts(self.pattern)
        threshold = self.choices.threshold
        shares = (_PREFERRED_SHARE, _LEAST_SHARE) if threshold is None else (threshold, threshold)
        for margin in self._margins:
            outcome = launch.eliminate_fronts(self._fronts, a, scales, *shares, margin)
            if outcome.factors or outcome.bad_column is not None:
                break
            self._margins = _MARGINS[1:]
        return outcome

    def _by_columns(self, a: HostArray, scales: HostArray, preferred: float, least_weight: float) -> Outcome:
        if self._columns is None:
            if self.choices.ordering == NATURAL:
                self._columns = ColumnPlan(np.arange(len(scales) // 2, dtype=NUMBER), np.empty(0, NUMBER))
            else:
                self._columns = launch.plan_columns(self.pattern)
        return launch.eliminate_columns(self._columns, self.pattern, a, scales, preferred, least_weight)
