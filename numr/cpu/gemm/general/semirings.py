"""Products over the semirings whose sum picks one of its terms."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from numr.contract import DType, bool_, float64, int16, int32, int64, integer_range, uint8
from numr.core.launch import HostArray, Launch, Specs
from numr.cpu.gemm.general.integers import clamped
from numr.cpu.gemm.general.recipes import Recipe, casting, launch_of, on_first_need
from numr.cpu.gemm.general.surveys import greatest_magnitude, holds_nan
from numr.scalar import Expression, record
from numr.scalar.casts import truth
from numr.scalar.contractions import SELECTIVE, Contraction, saturating_add
from numr.scalar.language import Value, convert

#: The words in which integers are added, quickest first, and the sums that each holds exactly.
_ROOM = {int16: (1 << 15) - 1, int32: (1 << 31) - 1, float64: 1 << 53}


def semiring_launch(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    (dtype, name, _), (a, b) = contraction, inputs
    dtypes, launch_for = (a.dtype, b.dtype, outputs[0].dtype), on_first_need(inputs, outputs)
    if dtype is bool_:
        return launch_of(_of_truths(name, a.dtype, b.dtype), inputs, outputs)
    if dtype.kind == "f":
        nan_in_a, nan_in_b = holds_nan(a), holds_nan(b)
        return lambda x, y, out: launch_for(_in_words(name, dtype, *dtypes, nan_in_a(x) or nan_in_b(y)))(
            x, y, out
        )
    if not SELECTIVE[name].adds:
        return launch_of(_in_words(name, dtype, *dtypes), inputs, outputs)
    size_of_a, size_of_b = greatest_magnitude(a), greatest_magnitude(b)

    def launch(x: HostArray, y: HostArray, out: HostArray) -> int:
        bound = size_of_a(x) + size_of_b(y)
        for word, room in _ROOM.items():
            if bound <= room:
                return launch_for(_in_words(name, word, *dtypes))(x, y, out)
        if bound <= integer_range(dtype)[1]:
            return launch_for(_in_words(name, dtype, *dtypes))(x, y, out)
        status = launch_for(_halved(name, *dtypes))(x, y, out)
        launch_for(_saturating(name, *dtypes))(x, y, out)
        return status

    return launch


def _recipe(
    name: str, word: DType, a: DType, b: DType, step: Callable[..., Value], finish: Expression
) -> Recipe:
    identity = SELECTIVE[name].identity(word)
    strip = (
        "of_expression",
        record(step, word, word, word),
        str(identity) if math.isinf(identity) else identity,
    )
    return Recipe(word, strip, casting(a, word), casting(b, word), finish)


@cache
def _in_words(name: str, word: DType, a: DType, b: DType, result: DType, has_nan: bool = False) -> Recipe:
    semiring, finish = SELECTIVE[name], casting(word, result)
    if result.kind != "f" and word is not result:
        finish = record(lambda x: clamped(convert(x, int64) if word is float64 else x, result), word)
    return _recipe(name, word, a, b, semiring.step_with_nan if has_nan else semiring.step, finish)


@cache
def _saturating(name: str, a: DType, b: DType, result: DType) -> Recipe:
    def step(x: Value, y: Value, total: Value) -> Value:
        return SELECTIVE[name].pick(saturating_add(x, y), total)

    return _recipe(name, result, a, b, step, casting(result, result))


@cache
def _halved(name: str, a: DType, b: DType, result: DType) -> Recipe:
    """Half of each sum fits 64 bits, and tells whether the whole does. This product is only for its flags."""
    least, greatest = integer_range(result)

    def step(x: Value, y: Value, total: Value) -> Value:
        return SELECTIVE[name].pick((x & y) + ((x ^ y) >> 1), total)

    def finish(half: Value) -> Any:
        return half, (half < least >> 1) | (half > greatest >> 1)

    return _recipe(name, result, a, b, step, record(finish, result))


@cache
def _of_truths(name: str, a: DType, b: DType) -> Recipe:
    """On truth values "max_min" is "or_and", and "min_max" is its dual."""
    if name == "min_max":
        strip = "of_expression", record(lambda x, y, total: total & (x | y), uint8, uint8, uint8), 1
    else:
        strip = "of_expression", record(lambda x, y, total: total | (x & y), uint8, uint8, uint8), 0
    lift_a, lift_b = (record(lambda x: convert(truth(x), uint8), dtype) for dtype in (a, b))
    return Recipe(uint8, strip, lift_a, lift_b, casting(uint8, bool_))
