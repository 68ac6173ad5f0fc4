"""A recipe names the stages of a product; here it becomes a plan and a launch. Nothing here imports Numba."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from numr.contract import DType
from numr.core.launch import HostArray, Launch, Specs
from numr.cpu.gemm.general import plan
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.store.loader import load_entry


class Digits(NamedTuple):
    """How the integers of each operand are cut up."""

    a_digits: int = 1
    a_bits: int = 0
    b_digits: int = 1
    b_bits: int = 0


class Recipe(NamedTuple):
    word: DType
    #: A factory of `strips.py`, and its parameters.
    strip: tuple[object, ...]
    #: An element of A -> its part of a word.
    lift_a: Expression
    #: The elements of B that share a word -> that word.
    lift_b: Expression
    #: `(sum, *extras) -> result`, and perhaps whether that was clamped.
    finish: Expression
    #: With digits, `(sum, shift, *limbs) -> limbs`; each lift also takes a shift and a mask.
    absorb: Expression | None = None
    digits: Digits = Digits()


@cache
def casting(source: DType, dtype: DType) -> Expression:
    return record(lambda x: cast(x, dtype), source)


@cache
def of_floats(dtype: DType, a: DType, b: DType, finish: Expression, strip: str = "plain") -> Recipe:
    return Recipe(dtype, (strip, dtype), casting(a, dtype), casting(b, dtype), finish)


def launch_of(recipe: Recipe, inputs: Specs, outputs: Specs) -> Launch:
    entry = load_entry(f"{__package__}.driver", "general_entry", *(x.dtype for x in (*inputs, *outputs)))
    # Views such as `z.real.T` and `z` begin at one address and have mirrored strides, but other values.
    may_mirror = len(inputs) == 2 and inputs[0].dtype is inputs[1].dtype
    return with_scratch(entry, TUNING, _plan_of(recipe, may_mirror))


def on_first_need(inputs: Specs, outputs: Specs) -> Callable[[Recipe], Launch]:
    """Return `launch_of` for a product whose recipe depends on its values, so that none compiles unused."""
    return cache(lambda recipe: launch_of(recipe, inputs, outputs))


@cache
def _plan_of(recipe: Recipe, may_mirror: bool) -> HostArray:
    words = np.zeros(plan.PLAN_WORDS, np.int64)
    word, finish, kind = recipe.word, recipe.finish, recipe.strip[0]
    stages = {plan.LIFT_A: recipe.lift_a, plan.LIFT_B: recipe.lift_b, plan.ABSORB: recipe.absorb}
    for place, expression in (stages | {plan.FINISH: finish}).items():
        if expression is not None:
            load_entry("numr.cpu.map.kernel", "loop_entry", expression)(words[place:])
    load_entry(f"{__package__}.strips", *recipe.strip)(words[plan.STRIP :])
    words[plan.WORD_BYTES] = word.itemsize
    words[plan.GROUP] = word.itemsize // recipe.lift_a.outputs[0].itemsize
    words[plan.A_IS_WORDS] = recipe.lift_a == casting(word, word) and kind != "sparse"
    words[plan.SUMS_IN_RESULT] = kind == "plain" and finish.outputs == (word,)
    words[plan.ONLY_SUMS] = finish == casting(word, word)
    words[plan.REPORTS] = len(finish.outputs) == 2
    words[plan.IS_SPARSE] = kind == "sparse"
    words[plan.MAY_MIRROR] = may_mirror
    words[plan.A_DIGITS : plan.A_DIGITS + len(recipe.digits)] = recipe.digits
    return words
