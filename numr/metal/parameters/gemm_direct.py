"""A product's arithmetic, as the shaders take it."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

from numr.contract import DType, float32
from numr.gpu.gemm.forms import Arithmetic, Fold
from numr.metal.gemm import IN_FLOAT32
from numr.scalar import Expression, functions, record
from numr.scalar.casts import cast


class Terms(NamedTuple):
    #: For each operand, from a word in memory to a factor of a term.
    lifts: tuple[Expression, ...]
    sums: tuple[DType, ...]
    #: None means multiplying and adding.
    fold: Fold | None
    #: If floats stand in for integers, how many terms they sum exactly.
    exact_terms: int = 0
    #: Whether the fold passes over NaN, so that the shader must look for it.
    watches_for_nan: bool = False


def terms_of(arithmetic: Arithmetic) -> Terms:
    fold, sums, exact_terms = arithmetic.fold, arithmetic.sums, 0
    if not fold and sums[0].kind == "i":
        sums, exact_terms = (float32,), IN_FLOAT32.terms
    factors = fold.absorb.inputs[len(sums) :] if fold else sums * 2
    return Terms(tuple(map(_lift, arithmetic.words, factors, arithmetic.conjugates)), sums, fold, exact_terms)


@cache
def _lift(word: DType, factor: DType, conjugates: bool) -> Expression:
    def lift(x: Any) -> Any:
        lifted: Any = cast(x, factor)
        return functions.conj(lifted) if conjugates else lifted

    return record(lift, word)


def direct_product(arithmetic: Arithmetic, *others: Hashable) -> tuple[Hashable, ...]:
    return terms_of(arithmetic), *others
