"""Call a recorded expression while another is being recorded, so that expressions compose."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr.scalar.elements import Element, from_parts, parts_of
from numr.scalar.expression import Block, Expression, machine_parts
from numr.scalar.language import Value, Values, _recorder


def replay(expression: Expression, *elements: Element) -> tuple[Any, ...]:
    """Return the expression's outputs for these symbolic elements."""
    if tuple(x.dtype for x in elements) != expression.inputs:
        raise TypeError(f"an expression of {expression.inputs} cannot take {[x.dtype for x in elements]}")
    results = iter(_replay(expression.body, {}, *(part for x in elements for part in parts_of(x))))
    return tuple(from_parts(x, [next(results) for _ in machine_parts(x)]) for x in expression.outputs)


def _replay(block: Block, outer: dict[int, Value], *parameters: Value) -> Values:
    recorder, known = _recorder.get(), outer | dict(zip(block.parameters, parameters, strict=True))
    for step in block.steps:
        operands, body = tuple(known[number] for number in step.operands), None
        if step.body:
            takes = {"branch": (), "loop": step.dtypes, "named": (operands[0].dtype,)}[step.operation]
            body = recorder.block(takes, partial(_replay, step.body, known))
        results = recorder.append(step.operation, operands, step.dtypes, step.literal, body)
        known.update(zip(step.results, results, strict=True))
    return tuple(known[number] for number in block.results)
