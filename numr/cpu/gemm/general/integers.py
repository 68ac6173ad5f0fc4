"""Exact integer products. `terms * max|a| * max|b|` bounds every sum, and so picks the arithmetic."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

from numr.contract import DType, float64, int8, int16, int32, int64, integer_dtype, integer_range, uint32
from numr.core.launch import HostArray, Launch, Specs
from numr.cpu.gemm.general import features
from numr.cpu.gemm.general.plan import DEEPEST
from numr.cpu.gemm.general.recipes import Digits, Recipe, casting, on_first_need
from numr.cpu.gemm.general.surveys import greatest_magnitude, greatest_possible
from numr.scalar import Expression, record, wide
from numr.scalar.casts import clamp_to
from numr.scalar.contractions import LIMBS
from numr.scalar.language import Value, Values, convert
from numr.scalar.replay import replay

#: A float64 holds every integer up to this.
_EXACT = 1 << 53
#: The bits that two digits may have together, so that the deepest strip's sum of their products is exact.
_DIGIT_PAIR_BITS = (_EXACT // DEEPEST).bit_length() - 1


def exact_launch(
    epilogue: Expression | None, inputs: Specs, outputs: Specs, *, sparse: bool = False
) -> Launch:
    (a, b), terms, result = inputs[:2], inputs[1].shape[-2], outputs[0].dtype
    launch_for = on_first_need(inputs, outputs)
    is_never_negative = "i" not in (a.dtype.kind, b.dtype.kind)

    def choose(a_size: int, b_size: int) -> Recipe:
        bound, (least, greatest) = terms * a_size * b_size, integer_range(result)
        fits = bound <= greatest and (least < 0 or is_never_negative)
        ending = result, epilogue, fits and epilogue is None
        kind = _dots_for(max(a_size - (a.dtype is int8), b_size - (b.dtype is int8)))
        if kind and bound < 1 << 31 and not sparse:
            return _by_dots(kind, a.dtype, b.dtype, ending)
        digits = Digits() if bound <= _EXACT else _digits_for(a_size.bit_length(), b_size.bit_length())
        return _by_floats("sparse" if sparse else "plain", digits, a.dtype, b.dtype, ending)

    surely = choose(greatest_possible(a.dtype), greatest_possible(b.dtype))
    if surely.word is int32:
        return launch_for(surely)
    size_of_a, size_of_b = greatest_magnitude(a), greatest_magnitude(b)

    def launch(a_values: HostArray, b_values: HostArray, *rest: HostArray) -> int:
        return launch_for(choose(size_of_a(a_values), size_of_b(b_values)))(a_values, b_values, *rest)

    return launch


def _dots_for(size: int) -> str | None:
    return (size < 1 << 7 and features.byte_dots()) or ("pairs" if size < 1 << 15 else None)


@lru_cache(maxsize=256)
def _digits_for(a_bits: int, b_bits: int) -> Digits:
    """Return the cut that needs the fewest products. There are two or more, or no limbs would be kept."""
    cuts = []
    for a_digits in range(1, 5):
        a_width = -(-a_bits // a_digits)
        if a_width < _DIGIT_PAIR_BITS:
            b_digits = max(-(-b_bits // (_DIGIT_PAIR_BITS - a_width)), 3 - a_digits)
            cuts.append(Digits(a_digits, a_width, b_digits, -(-b_bits // b_digits)))
    return min(cuts, key=lambda cut: cut.a_digits * cut.b_digits)


@cache
def _by_dots(kind: str, a: DType, b: DType, ending: Any) -> Recipe:
    part = int16 if kind == "pairs" else int8

    def word_of(*terms: Value) -> Value:
        parts = [convert(convert(x, integer_dtype(part.bits, signed=False)), uint32) for x in terms]
        word = parts[0]
        for at, bits in enumerate(parts[1:], 1):
            word |= bits << (at * part.bits)
        return convert(word ^ 0x80808080 if kind == "offset_quads" else word, int32)

    lift_b = record(word_of, *[b] * (4 // part.itemsize))
    return Recipe(int32, ("dots", kind), casting(a, part), lift_b, _finish((int32,), *ending))


@cache
def _by_floats(strip: str, digits: Digits, a: DType, b: DType, ending: Any) -> Recipe:
    if digits == Digits():
        lifts = casting(a, float64), casting(b, float64)
        return Recipe(float64, (strip, float64), *lifts, _finish((float64,), *ending))

    def digit(x: Value, shift: Value, mask: Value) -> Value:
        long = integer_dtype(64, signed=x.dtype.kind == "i")
        return convert(convert(convert(x, long) >> convert(shift, long), int64) & mask, float64)

    def absorb(total: Value, shift: Value, *limbs: Value) -> Values:
        return wide.add(limbs, wide.shifted(convert(total, int64), shift))

    limbs = (integer_dtype(64, signed=False),) * LIMBS
    lifts = record(digit, a, int64, int64), record(digit, b, int64, int64)
    absorbing = record(absorb, float64, int64, *limbs)
    return Recipe(float64, (strip, float64), *lifts, _finish(limbs, *ending), absorbing, digits)


def _finish(sums: tuple[DType, ...], result: DType, epilogue: Expression | None, fits: bool) -> Expression:
    def finish(*given: Value) -> Any:
        limbs, extras = given[: len(sums)], given[len(sums) :]
        if len(sums) == 1:
            total = convert(given[0], int64) if sums[0] is float64 else given[0]
            if fits:
                return convert(total, result)
            if epilogue is None:
                return clamped(total, result)
            limbs = wide.extend(total, LIMBS)
        return replay(epilogue, *limbs, *extras) if epilogue else wide.clamp_limbs(limbs, result)

    return record(finish, *sums, *(epilogue.inputs[LIMBS:] if epilogue else ()))


def clamped(total: Value, result: DType) -> Values:
    """Return the nearest integer of the result's dtype, and whether it differs."""
    nearest = clamp_to(total, result)
    return convert(nearest, result), nearest != total
