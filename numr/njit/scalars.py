"""An element-wise function of numbers alone needs no recipe: its site runs the expression in one lane."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer
from numr.cpu.map.loops import load_element, on_vectors, store_element
from numr.cpu.simd import address_of
from numr.njit.layout import DONE
from numr.njit.runners import Runner
from numr.scalar.expression import Expression, machine_parts


def evaluator(expression: Expression) -> Runner:
    """Such a frame has one word of key, the operands' addresses, and two words for each result."""

    def run(site: Pointer, frame: Pointer) -> Any:
        inputs = enumerate(expression.inputs, 1)
        parts = [part for at, dtype in inputs for part in load_element(frame[at], dtype, 1)]
        results, first = iter(on_vectors(expression, 1)(*parts)), 1 + len(expression.inputs)
        for at, dtype in enumerate(expression.outputs):
            store_element(
                address_of(frame + (first + 2 * at)), dtype, [next(results) for _ in machine_parts(dtype)]
            )
        return DONE

    return Runner(run)
