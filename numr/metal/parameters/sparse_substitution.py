"""The formulas of a sparse triangular solve."""

from __future__ import annotations

from collections.abc import Hashable

from numr.contract import DType
from numr.metal.parameters.sparse_product import to_factor
from numr.scalar import functions
from numr.scalar.elements import record


def solve_levels(data: DType, index: DType, dtype: DType) -> tuple[Hashable, ...]:
    return to_factor(data, dtype), record(functions.divide, dtype, dtype), index
