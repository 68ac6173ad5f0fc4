"""The arithmetic of each kind of product: what its operands become, and how its sums are kept."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from numr.contract import (
    DType,
    bfloat16,
    bool_,
    complex128,
    float16,
    float32,
    float64,
    int32,
    int64,
    integer_dtype,
    integer_range,
    uint64,
)
from numr.gpu.gemm.forms import Arithmetic, Ending, Fold
from numr.scalar import Expression, functions, monoids, record, wide
from numr.scalar.casts import cast, truth
from numr.scalar.contractions import LIMBS, SELECTIVE, Contraction
from numr.scalar.floats import is_nan
from numr.scalar.language import Value, Values, constant, convert, select
from numr.scalar.replay import replay

#: The most terms that one block sums. An int32 holds so many products of bytes, and floats err little.
DEEPEST = 1 << 15

Pair = tuple[DType, DType]


class Shortcut(NamedTuple):
    """A quick way with integers that are small: as these words, so many terms at a time."""

    word: DType
    terms: int
    #: It is exact up to this.
    greatest_sum: int
    #: So many hold the sum of any depth.
    limbs: int = LIMBS
    #: The words hold every size below this.
    greatest_element: float = math.inf

    def always_serves(self, a: DType, b: DType, depth: int) -> bool:
        x, y = greatest_size(a), greatest_size(b)
        return x * y * min(depth, self.terms) <= self.greatest_sum and max(x, y) < self.greatest_element

    def term_limit(self, depth: int) -> int:
        """Return a power of two below which terms are summed exactly."""
        return self.greatest_sum >> (min(depth, self.terms) - 1).bit_length()


IN_FLOAT64 = Shortcut(float64, DEEPEST, 1 << 53)


@dataclass(frozen=True, eq=False)
class Recipe:
    """Compared by identity, so whatever makes one must keep it."""

    #: For operands as they are.
    direct: Arithmetic
    direct_ending: Ending
    #: For operands that are first converted to its words.
    tiled: Arithmetic
    tiled_ending: Ending
    #: Sums what blocks left for the parts of the depth.
    join: Fold
    join_ending: Ending


def greatest_size(dtype: DType) -> int:
    return 1 if dtype is bool_ else max(map(abs, integer_range(dtype)))


def recipes_for(
    contraction: Contraction,
    a: DType,
    b: DType,
    result: DType,
    depth: int,
    shortcuts: Sequence[Shortcut],
    *,
    tf32: bool,
    may_survey: bool,
) -> list[Recipe]:
    """Return one recipe, or gated ones: for some shortcuts, and last one that always serves."""
    dtype, semiring, epilogue = contraction
    if semiring == "or_and":
        return [of_truths(a, b)]
    if semiring != "plus_times":
        return [selective(semiring, dtype, a, b, result)]
    if dtype.kind in "fc":
        return [of_floats(dtype, (a, b), epilogue or casting(dtype, result), tf32=tf32 and dtype is float32)]
    term, (least, greatest) = greatest_size(a) * greatest_size(b), integer_range(result)
    fits = not epilogue and depth * term <= greatest and (least < 0 or "i" not in (a.kind, b.kind))
    limbs = 1 if depth * term < 1 << 63 else 2 if depth * term < 1 << 127 else LIMBS
    if max(a.itemsize, b.itemsize) == 1:
        return [exact((a, b), (a, b), limbs, result, epilogue, fits)]
    choices = [*(((x.word, x.word), min(x.limbs, limbs)) for x in shortcuts), ((_word(a), _word(b)), limbs)]
    last = next((at for at, x in enumerate(shortcuts) if x.always_serves(a, b, depth)), len(shortcuts))
    choices = choices[0 if may_survey else last : last + 1]
    return [exact((a, b), *choice, result, epilogue, fits, len(choices) > 1) for choice in choices]


def _word(dtype: DType) -> DType:
    """Copies to shared memory take four bytes at least."""
    return dtype if dtype.itemsize >= 4 else float32 if dtype.kind == "f" else int32


@cache
def casting(dtype: DType, result: DType) -> Expression | None:
    return None if result is dtype else record(lambda x: cast(x, result), dtype)


def _fold(
    start: Callable[[], Any], lift: Callable[..., Any], combine: Callable[..., Any], *elements: DType
) -> Fold:
    """`lift` makes a state of the elements, and `combine` takes two states."""
    state = (first := record(start)).outputs
    count = len(state)
    return Fold(
        first,
        record(lambda *given: combine(given[:count], lift(*given[count:])), *state, *elements),
        record(lambda *given: combine(given[:count], given[count:]), *state, *state),
    )


@cache
def of_floats(
    dtype: DType,
    operands: Pair,
    finish: Expression | None = None,
    conjugates: tuple[bool, bool] = (False, False),
    tf32: bool = False,
) -> Recipe:
    word = dtype
    for narrow in (bfloat16, float16) if dtype is float32 else ():
        if all(x is narrow or x.itemsize == 1 for x in operands):  # either holds any byte's value exactly
            word = narrow
    uses_tensor_cores = tf32 or word in (float16, bfloat16, float64, complex128)
    tiled = Arithmetic((word, word), (dtype,), None, uses_tensor_cores, conjugates)
    join = _fold(lambda: monoids.filled(dtype, 0), lambda x: (x,), lambda a, b: functions.add(*a, *b), dtype)
    ending = Ending((dtype,), finish)
    return Recipe(Arithmetic(operands, (dtype,), conjugates=conjugates), ending, tiled, ending, join, ending)


@cache
def of_truths(a: DType, b: DType) -> Recipe:
    """Tensor cores count the terms that are true."""

    def any_of(lift: Callable[..., Value], *elements: DType) -> Fold:
        return _fold(
            lambda: constant(int32, 0),
            lambda *x: (convert(lift(*x), int32),),
            lambda x, y: x[0] | y[0],
            *elements,
        )

    ending = Ending((int32,), record(truth, int32))
    direct = Arithmetic((a, b), (int32,), any_of(lambda x, y: truth(x) & truth(y), a, b))
    tiled = Arithmetic((bool_, bool_), (int32,), uses_tensor_cores=True)
    return Recipe(direct, ending, tiled, ending, any_of(truth, int32), ending)


@cache
def exact(
    operands: Pair,
    words: Pair,
    limbs: int,
    result: DType,
    epilogue: Expression | None,
    fits: bool,
    is_gated: bool = False,
) -> Recipe:
    """So many limbs hold any sum. If it `fits`, it is never clamped."""

    def limbs_of(*sums: Value) -> Values:
        if sums[0].dtype is not uint64:
            return wide.extend(convert(sums[0], int64), limbs)
        return sums

    def in_limbs(lift: Callable[..., Values], *elements: DType) -> Fold:
        return _fold(lambda: wide.extend(constant(int64, 0), limbs), lift, wide.add, *elements)

    def product(x: Value, y: Value) -> Values:
        if max(x.dtype.bits, y.dtype.bits) == 64:
            return wide.full_product(x, y)[:limbs]
        room = integer_dtype(64, signed="i" in (x.dtype.kind, y.dtype.kind))
        return wide.extend(convert(x, room) * convert(y, room), limbs)

    def ending(sums: tuple[DType, ...]) -> Ending:
        def finish(*given: Value) -> Any:
            total = limbs_of(*given[: len(sums)])
            if epilogue:
                signs = wide.extend(convert(total[-1], int64), LIMBS)[1 : 1 + LIMBS - limbs]
                return replay(epilogue, *total, *signs, *given[len(sums) :])
            return convert(total[0], result) if fits else wide.clamp_limbs(total, result)

        extras = epilogue.inputs[LIMBS:] if epilogue else ()
        return Ending(sums, record(finish, *sums, *extras), not fits, is_gated)

    state = (uint64,) * limbs
    if words[0].kind == "f" or words[0].itemsize == 1:
        tiled = Arithmetic(words, (float64 if words[0] is float64 else int32,), uses_tensor_cores=True)
    else:
        tiled = Arithmetic(words, state, in_limbs(product, *words))
    direct, join = Arithmetic(operands, state, in_limbs(product, *operands)), in_limbs(limbs_of, *tiled.sums)
    return Recipe(direct, ending(state), tiled, ending(tiled.sums), join, ending(state))


@cache
def selective(name: str, dtype: DType, a: DType, b: DType, result: DType) -> Recipe:
    rules = _picking_floats if dtype.kind == "f" else _picking_integers
    start, term, pick, finish = rules(name, dtype, result)

    def arithmetic(words: Pair) -> Arithmetic:
        fold = _fold(start, term, pick, *words)
        return Arithmetic(words, fold.start.outputs, fold, picking=name if dtype.kind == "f" else "")

    direct, tiled = arithmetic((a, b)), arithmetic((_word(dtype), _word(dtype)))
    finishing = record(finish, *direct.sums)
    ending = Ending(direct.sums, finishing, reports=len(finishing.outputs) > 1)
    return Recipe(direct, ending, tiled, ending, _fold(start, lambda *x: x, pick, *direct.sums), ending)


def _picking_floats(name: str, dtype: DType, result: DType) -> Sequence[Callable[..., Any]]:
    semiring = SELECTIVE[name]

    def start() -> Value:
        return constant(dtype, semiring.identity(dtype))

    def term(*pair: Any) -> Values:
        lifted: list[Any] = [cast(z, dtype) for z in pair]
        x, y = lifted
        return semiring.term(x, y), is_nan(x) | is_nan(y)

    def pick(kept: Values, new: Values) -> Value:
        has_nan = new[1] if len(new) > 1 else is_nan(new[0])
        return select(has_nan, float("nan"), semiring.pick(new[0], kept[0]))

    return start, term, pick, lambda total: cast(total, result)


def _picking_integers(name: str, dtype: DType, result: DType) -> Sequence[Callable[..., Any]]:
    """A sum of two elements is kept exactly: in a wider integer, or else in two limbs."""
    semiring = SELECTIVE[name]
    if not semiring.adds or dtype.bits < 64:
        room = _word(dtype) if not semiring.adds or dtype.bits < 32 else int64

        def finish(total: Value) -> Any:
            return (
                wide.clamp_limbs(wide.extend(total, 1), result) if semiring.adds else convert(total, result)
            )

        return (
            lambda: constant(room, semiring.identity(room)),
            lambda x, y: (semiring.term(convert(x, room), convert(y, room)),),
            lambda kept, new: semiring.pick(new[0], kept[0]),
            finish,
        )

    def pick(kept: Values, new: Values) -> Values:
        low, high = (new, kept) if semiring.picks_least else (kept, new)
        wins = select(low[1] == high[1], low[0] < high[0], convert(low[1], int64) < convert(high[1], int64))
        return tuple(select(wins, x, y) for x, y in zip(new, kept, strict=True))

    return (
        lambda: (constant(uint64, 0), convert(constant(int64, semiring.identity(int64)), uint64)),
        lambda x, y: wide.add(wide.extend(x, 2), wide.extend(y, 2)),
        pick,
        lambda *limbs: wide.clamp_limbs(limbs, result),
    )
