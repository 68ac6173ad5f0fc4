"""The backend's functions of a matrix. Their codes are in `scalar/matrix_functions.py`."""

from __future__ import annotations

import math
from typing import Any

from numr.core.launch import Launch, Specs
from numr.cpu.dense.schur.sizes import SCHUR_LEAF
from numr.cpu.drivers import driver
from numr.cpu.lanes.alone import alone
from numr.cpu.lanes.calling import lanes_launch
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

_PACKAGE = "numr.cpu.dense.functions."
#: Up to this order `expm` puts one matrix in each lane. Empty lanes cost as much as full ones, so the stack
#: needs a matrix for each so many rows.
_GREATEST_LANE_ORDER, _ROWS_PER_MATRIX = 20, 2


def _codes_of(function: Any) -> tuple[int, float, bool]:
    return function.kind, function.exponent, function.lenient


class Evaluating:
    def expm(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> exponential`, which is NaN if `a` is not finite. A status says that it needs balancing."""
        (a,) = inputs
        order, count = a.shape[-1], math.prod(a.shape[:-2])
        if count < 2 or not 0 < order <= min(_GREATEST_LANE_ORDER, count * _ROWS_PER_MATRIX):
            return alone("expm", inputs, outputs) or driver(_PACKAGE + "exponential", "expm", inputs)
        work = order**2 * (order + 8) * a.dtype.itemsize
        return lanes_launch("numr.cpu.lanes.exponential", "expm", (a.dtype,), a.ndim - 2, work)

    def matrix_structure(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> code`."""
        return load_entry(_PACKAGE + "hermitian", "survey", inputs[0].dtype)

    def function_of_matrix(self, function: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> f(a)`."""
        (a,) = inputs
        is_small = bool(a.shape[-1] <= TUNING[SCHUR_LEAF])
        entry = load_entry(_PACKAGE + "entry", "function_of_matrix", a.dtype, is_small)
        return with_scratch(entry, TUNING, *_codes_of(function), function.attempt, function.is_rounded)

    def function_of_hermitian(self, function: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`w, V -> V f(w) Vᴴ`."""
        return driver(_PACKAGE + "hermitian", "function_of_hermitian", outputs, *_codes_of(function))

    def sylvester(self, equation: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`S, U, T, V, q -> x`, for a = U S Uᴴ and b = V T Vᴴ, or its adjoint if `equation.adjoins`."""
        return driver(_PACKAGE + "equation", "sylvester", inputs, equation.adjoins)

    def largest_part(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> size`: the greatest |re| or |im| in a vector or a matrix, or NaN if it is not finite."""
        return load_entry(_PACKAGE + "parlett", "largest", inputs[0].dtype)

    def cluster(self, width: float, inputs: Specs, outputs: Specs) -> Launch:
        """`T -> labels, gap`. Eigenvalues within `width` share a label; `gap` is the least between others."""
        return driver(_PACKAGE + "parlett", "cluster", inputs, width)

    def parlett(self, inputs: Specs, outputs: Specs) -> Launch:
        """`T, blocks, labels, doubts -> f(T), doubt`, from f of each run of labels and each row's error.

        If no two labels are equal, `blocks` may be just the diagonal.
        """
        return driver(_PACKAGE + "parlett", "parlett", inputs)
