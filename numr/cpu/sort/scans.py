"""Passes that only read keys."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import types

from numr.cpu.jit import Const, Pointer, Variable, loop, staged
from numr.cpu.jit.emitter import builder
from numr.cpu.simd import any_lane, cast, fold_lanes, lanes_of, load, select, splat


def lesser(a: Any, b: Any) -> Any:
    return select(a < b, a, b)


def greater(a: Any, b: Any) -> Any:
    return select(a > b, a, b)


def repeat_while(condition: Callable[[], Any], body: Callable[[], None]) -> None:
    """Stage a `while` loop. For staged code."""
    head, inside, after = (builder().append_basic_block() for _ in range(3))
    builder().branch(head)
    builder().position_at_end(head)
    builder().cbranch(condition().ir, inside, after)
    builder().position_at_end(inside)
    body()
    builder().branch(head)
    builder().position_at_end(after)


@staged
def survey(keys: Pointer, count: int, reference: int) -> Any:
    """Return the least key, the greatest, and the bits in which any differs from `reference`.

    There must be a vector of keys at least.
    """
    lanes = lanes_of(keys)
    last = load(keys + count - lanes)
    fixed = splat(reference, keys)
    low, high, varying = Variable(last), Variable(last), Variable(last ^ fixed)
    with loop(0, count - lanes, lanes) as at:
        vector = load(keys + at)
        low.value, high.value = lesser(low.value, vector), greater(high.value, vector)
        varying.value |= vector ^ fixed
    folds = (low, lesser), (high, greater), (varying, lambda a, b: a | b)
    return tuple(cast(fold_lanes(lanes.value, combine), types.int64) for lanes, combine in folds)


@staged
def find_pair(keys: Pointer, start: int, stop: int, relation: Const, shift: int = 0) -> int:
    """Return the first place whose key stands in a relation to the next, or else `stop - 1`.

    The relation is "falls", or "ties" or "differs" in the bits from `shift` up of keys that are not negative.
    """
    at, lanes = Variable(start), lanes_of(keys)

    def holds(count: int) -> Any:
        a, b = load(keys + at.value, count), load(keys + at.value + 1, count)
        if relation == "falls":
            return any_lane(a > b)
        return any_lane((a ^ b) >> shift == 0 if relation == "ties" else (a ^ b) >> shift != 0)

    def advance(count: int) -> None:
        # Once there are too few keys for a step, the test must not read them.
        def may_pass() -> Any:
            passes = Variable(at.value + count < stop)
            with builder().if_then(passes.value.ir):
                passes.value = ~holds(count)
            return passes.value

        repeat_while(may_pass, lambda: setattr(at, "value", at.value + count))

    advance(lanes)
    advance(1)
    return at.value
