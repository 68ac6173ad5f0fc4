"""The history of a residual, and the progress bar that shows it."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import float64
from numr.core.array import Array
from numr.ops.conversion import CPU

_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


class History:
    """A context in which residuals are noted. The bar fills as the residual loses its digits."""

    def __init__(self, name: str, shows_bar: bool) -> None:
        self.residuals: list[float] = []
        self._name, self._shows_bar = name, shows_bar
        self._bar: Any = None
        self._first_excess = 0.0

    def __enter__(self) -> None:
        if self._shows_bar:
            from tqdm.auto import tqdm  # it takes a while to import

            self._bar = tqdm(desc=self._name, total=1.0, bar_format=_LAYOUT, miniters=0)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @property
    def iterations(self) -> int:
        return len(self.residuals) - 1

    def note(self, residual: float, goal: float) -> None:
        """Note an iteration's residual, or first of all the initial one. The bar is full at `goal`."""
        self.residuals.append(residual)
        if self._bar is not None:
            self._show(residual, goal)

    def correct(self, residual: float, goal: float) -> None:
        """Replace the last estimate by the true residual."""
        self.residuals.pop()
        self.note(residual, goal)

    def _show(self, residual: float, goal: float) -> None:
        excess = 0.0 if residual <= goal else math.log(residual) - math.log(max(goal, math.ulp(0)))
        if not self.iterations:
            self._first_excess = excess
        share = 1.0 if not excess else 1 - excess / self._first_excess if excess < self._first_excess else 0.0
        self._bar.set_postfix_str(f"iteration {self.iterations}, residual {residual:.2e}", refresh=False)
        self._bar.n = share
        self._bar.update(0)

    def as_array(self) -> Array:
        return ops.asarray(self.residuals, float64, device=CPU)
