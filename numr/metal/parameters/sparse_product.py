"""The formulas of a sparse product's sums."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from numr.contract import DType, bool_
from numr.gpu.sparse.terms import Terms, Tiling, add_limbs, exact_product, factor_dtype
from numr.scalar import wide
from numr.scalar.casts import cast
from numr.scalar.elements import record
from numr.scalar.expression import Expression
from numr.scalar.language import constant


class Exact(NamedTuple):
    """The sums that do not round."""

    product: Expression
    add: Expression
    #: The result, and whether it was clamped.
    clamp: Expression

    @classmethod
    def of(cls, terms: Terms) -> Exact:
        data, dense, result, state = terms
        if dense is bool_:
            return cls(
                record(lambda a, b: a & b, bool_, bool_),
                record(lambda a, b: a | b, bool_, bool_),
                record(lambda total: (total, constant(bool_, False)), bool_),
            )
        return cls(
            record(lambda a, b: exact_product(a, b, len(state)), data, dense),
            record(add_limbs, *state, *state),
            record(lambda *limbs: wide.clamp_limbs(limbs, result), *state),
        )


def to_factor(data: DType, dense: DType) -> Expression:
    return record(lambda entry: cast(entry, factor_dtype(data, dense)), data)


def join_seams(terms: Terms) -> tuple[Hashable, ...]:
    return terms, to_factor(terms.data, terms.dense), None if terms.dense.kind in "fc" else Exact.of(terms)


def multiply(
    terms: Terms, index: DType, tiling: Tiling, width: int, is_cut: bool, resident: int
) -> tuple[Hashable, ...]:
    """Metal has no way to ask for resident blocks."""
    return *join_seams(terms), index, tiling, width, is_cut
