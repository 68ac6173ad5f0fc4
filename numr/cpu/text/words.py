"""Arithmetic on 64-bit words, which hold eight characters, first in the lowest byte, or half a product."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types

from numr.contract import int64, uint64
from numr.cpu.jit import Const, Pointer, staged
from numr.cpu.jit.emitter import I64, builder, call_intrinsic
from numr.cpu.jit.types import ADDRESS, PointerType
from numr.cpu.jit.values import Value
from numr.cpu.simd import as_pointer, cast, from_lanes, load, select, store
from numr.cpu.text.powers import LARGEST_POWER, leading_bits

EACH_BYTE = 0x0101010101010101
ZEROS = ord("0") * EACH_BYTE
FRACTION_BITS = 52
INFINITY = 0x7FF << FRACTION_BITS
SIGN = -(1 << 63)

_DOUBLE_WORD = ir.IntType(128)


@staged
def spelled(text: Const) -> int:
    """Return the word that holds these characters."""
    return int.from_bytes(text.encode(), "little")


@staged
def load_word(text: Pointer) -> Any:
    return load(as_pointer(text, int64), 1)[0]


@staged
def store_word(text: Pointer, word: int) -> None:
    store(as_pointer(text, int64), from_lanes([cast(word, int64)]))


@staged
def leading_zeros(word: Any) -> Any:
    return Value(word.type, call_intrinsic("ctlz", word.ir, ir.IntType(1)(0)))


@staged
def trailing_zeros(word: Any) -> Any:
    return Value(word.type, call_intrinsic("cttz", word.ir, ir.IntType(1)(0)))


@staged
def count_ones(word: Any) -> Any:
    return Value(word.type, call_intrinsic("ctpop", word.ir))


def bits_of(mask: Any) -> Any:
    """Return the word with a bit for each lane. For staged code."""
    return Value(types.int64, builder().zext(builder().bitcast(mask.ir, ir.IntType(mask.type.lanes)), I64))


@staged
def is_below(a: Any, b: Any) -> Any:
    """Compare two words as unsigned numbers."""
    return cast(a, uint64) < cast(b, uint64)


@staged
def negated_if(condition: Any, word: Any) -> Any:
    return select(condition, -word, word)


def wide_product(a: Any, b: Any) -> tuple[Any, Any]:
    """Return the high and low words of an unsigned product. For staged code."""
    product = builder().mul(*(builder().zext(x.ir, _DOUBLE_WORD) for x in (a, b)))
    high = builder().lshr(product, _DOUBLE_WORD(64))
    return Value(types.uint64, builder().trunc(high, I64)), Value(types.uint64, builder().trunc(product, I64))


@staged
def ten_to(power: int) -> Any:
    """Return the word `10**power`, for a power from 0 to 19."""
    return cast(_table("whole_powers", [10**power for power in range(20)])[power], int64)


def leading_words(power: Any) -> tuple[Any, Any]:
    """Return the high and low words of `leading_bits(power)`. For staged code."""
    powers = range(-LARGEST_POWER, LARGEST_POWER + 1)
    table = _table("leading_bits", [word for x in powers for word in divmod(leading_bits(x), 1 << 64)])
    pair = table + 2 * (power + LARGEST_POWER)
    return pair[0], pair[1]


def _table(name: str, words: Sequence[int]) -> Any:
    module = builder().module
    if name not in module.globals:
        table = ir.GlobalVariable(module, ir.ArrayType(I64, len(words)), name)
        table.initializer = ir.Constant(table.value_type, list(words))
        table.linkage, table.global_constant, table.unnamed_addr = "internal", True, True
    return Value(PointerType(types.uint64), builder().bitcast(module.globals[name], ADDRESS))
