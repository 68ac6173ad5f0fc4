"""Print an expression as Python: straight-line calls into a vocabulary that a backend supplies.

The text has no operators, statements or Python numbers to compute with. What a value is (a SIMD
vector, one GPU thread's scalar) is therefore up to the vocabulary alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from numr.contract import ALL_DTYPES
from numr.scalar.expression import Block, Expression, Step

#: Each takes values and returns one, as `numr.scalar.language` describes. The exceptions:
#:   constant(dtype, bits), convert(dtype, x), bitcast(dtype, x), lookup(dtype, table_of_bits, index);
#:   branch(condition, otherwise, body, captured) is `body(*captured)` where `condition` holds;
#:   loop(limit, active, state, body, captured) repeats `active, *state = body(*state, *captured)`
#:   where `active` holds, and returns the state;
#:   named(name, x, body, captured) is `body(x, *captured)`, or an instruction that does the same.
VOCABULARY = (
    *("add", "subtract", "multiply", "divide", "quotient", "negate", "absolute"),
    *("fma", "sqrt", "floor", "rint"),
    *("bit_and", "bit_or", "bit_xor", "bit_not", "shift_left", "shift_right"),
    *("less", "less_equal", "equal", "select"),
    *("constant", "convert", "bitcast", "lookup", "branch", "loop", "named"),
)
_TAKE_A_DTYPE = ("constant", "convert", "bitcast", "lookup")


def python_source(expression: Expression) -> str:
    """Return a module whose function `element` maps the inputs' machine parts to the outputs'.

    >>> from numr.contract import int8
    >>> from numr.scalar import record
    >>> print(python_source(record(lambda x: x * x - 1, int8)))
    def element(v0):
        v1 = multiply(v0, v0)
        v2 = constant(int8, 0x1)
        v3 = subtract(v1, v2)
        return (v3,)
    """
    inner = [_function(_body_name(step), step.body) for step in expression.body.all_steps() if step.body]
    return "\n\n".join([*inner, _function("element", expression.body)])


def python_function(expression: Expression, vocabulary: object) -> Callable[..., tuple[Any, ...]]:
    """Return the printed function, with its words bound to the attributes of `vocabulary`."""
    names: dict[str, Any] = {dtype.name: dtype for dtype in ALL_DTYPES}
    names.update((word, getattr(vocabulary, word)) for word in VOCABULARY)
    exec(python_source(expression), names)
    return names["element"]


def _function(name: str, block: Block) -> str:
    header = f"def {name}({', '.join(_names((*block.parameters, *block.captured())))}):"
    return "\n    ".join([header, *map(_statement, block.steps), f"return {_tuple(_names(block.results))}"])


def _statement(step: Step) -> str:
    arguments = _names(step.operands)
    target = f"v{step.results[0]}"
    if step.body:
        first, *state = arguments
        arguments = [first] if step.operation == "named" else [first, _tuple(state)]
        arguments += [_body_name(step), _tuple(_names(step.body.captured()))]
        target = _tuple(_names(step.results))
    if isinstance(step.literal, tuple):
        arguments.insert(0, _tuple(map(hex, step.literal)))
    elif step.literal is not None:
        arguments.insert(0, repr(step.literal) if isinstance(step.literal, str) else hex(step.literal))
    if step.operation in _TAKE_A_DTYPE:
        arguments.insert(0, step.dtypes[0].name)
    return f"{target} = {step.operation}({', '.join(arguments)})"


def _body_name(step: Step) -> str:
    return f"{step.operation}_{step.results[0]}"


def _names(numbers: Iterable[int]) -> list[str]:
    return [f"v{number}" for number in numbers]


def _tuple(items: Iterable[str]) -> str:
    return f"({' '.join(f'{item},' for item in items)})"
