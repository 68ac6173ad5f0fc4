"""Moving values across the lanes of vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.jit import staged
from numr.cpu.jit.emitter import builder, pick
from numr.cpu.jit.types import VectorType, byte_size, is_complex
from numr.cpu.jit.values import Value, select
from numr.cpu.simd.memory import Vector

#: x86 shuffles are cheap within 16 bytes, and dearer across them.
_BLOCK_BYTES = 16


def shuffle(a: Vector, b: Vector, lanes: Sequence[int]) -> Any:
    """Return the chosen lanes of two vectors laid end to end. For staged code."""
    parts = 2 if is_complex(a.type) else 1
    positions = [parts * lane + part for lane in lanes for part in range(parts)]
    return Value(VectorType(a.type.element, len(lanes)), pick(a.ir, b.ir, positions))


def fold_lanes(vector: Vector, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the lower half of the lanes with the upper, until one is left. For staged code."""
    while (half := vector.type.lanes // 2) > 0:
        vector = combine(*(shuffle(vector, vector, range(start, start + half)) for start in (0, half)))
    return vector[0]


@staged
def sum_lanes(vector: Vector) -> Any:
    return fold_lanes(vector, lambda a, b: a + b)


@staged
def max_lanes(vector: Vector) -> Any:
    """Return the greatest lane of a vector that holds no NaN."""
    return fold_lanes(vector, lambda a, b: select(a > b, a, b))


@staged
def any_lane(mask: Vector) -> Any:
    bits = builder().bitcast(mask.ir, ir.IntType(mask.type.lanes))
    return Value(types.boolean, builder().icmp_unsigned("!=", bits, bits.type(0)))


@staged
def transpose(rows: Any) -> Any:
    """Return the columns of a square of vectors, by exchanging ever larger blocks."""
    rows, count = list(rows), len(rows)
    within = min(count, max(1, _BLOCK_BYTES // byte_size(rows[0].type.element)))
    # Interleaving k times transposes the squares of 2^k lanes that lie within each 16 bytes.
    for _ in range(within.bit_length() - 1):
        rows = [
            _interleave(rows[base + at // 2], rows[base + (at + within) // 2], within, at % 2)
            for base in range(0, count, within)
            for at in range(within)
        ]
    width = within
    while width < count:
        rows = [_exchange(rows[at & ~width], rows[at | width], width, at & width) for at in range(count)]
        width *= 2
    return tuple(rows)


def _interleave(a: Vector, b: Vector, within: int, half: int) -> Any:
    count = a.type.lanes
    sources = (lane - lane % within + (half * within + lane % within) // 2 for lane in range(count))
    return shuffle(a, b, [source + count * (lane % 2) for lane, source in enumerate(sources)])


def _exchange(a: Vector, b: Vector, width: int, offset: int) -> Any:
    count = a.type.lanes
    return shuffle(a, b, [(lane & ~width) + offset + (count if lane & width else 0) for lane in range(count)])
