"""Running a long formula without the steps that only mend NaNs, and again with them if it met any.

Each product of the chain rule has such a step, which costs several times what the product does.
"""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Sequence
from functools import lru_cache, partial, reduce

from numr.graph.planning.forms import Mapped, Pieced, Reduced, Region
from numr.graph.planning.program import Program, bytes_of
from numr.scalar.elements import Element, from_parts, parts_of, record
from numr.scalar.expression import Block, Expression, Step, machine_parts
from numr.scalar.floats import is_nan
from numr.scalar.language import Values, branch
from numr.scalar.replay import replay

#: The kernel is twice as long to compile, which a pass over less would not repay.
LEAST_BYTES = 64 << 10
_LEAST_MENDS = 2
#: The operations whose result is NaN if any operand is.
_SPREADING = frozenset({"add", "subtract", "multiply", "divide", "negate", "absolute", "fma", "sqrt"})


def speculate(program: Program) -> None:
    """A GPU waits for memory and not for arithmetic, so only the CPU's kernels are changed."""
    for at, task in enumerate(program.tasks):
        specs, form = program.specs_of(task.inputs + task.outputs), task.form
        if specs[-1].device != "cpu" or max(map(bytes_of, specs)) < LEAST_BYTES:
            continue
        if isinstance(form, Mapped | Reduced):
            form = dataclasses.replace(form, expression=hopeful(form.expression))
        elif isinstance(form, Pieced):
            form = Pieced(tuple(_of_region(x, specs[-1].dtype.itemsize) for x in form.regions))
        program.tasks[at] = task._replace(form=form)


def _of_region(region: Region, itemsize: int) -> Region:
    is_large = region.flags is None and math.prod(map(len, region.box)) * itemsize >= LEAST_BYTES // 2
    return region._replace(expression=hopeful(region.expression)) if is_large else region


@lru_cache(maxsize=1024)
def unmended(expression: Expression) -> tuple[Expression, int]:
    """Return the expression without its mends, and how many there were.

    It has more outputs, of which one is NaN if any mend would have done anything.
    """
    body = expression.body
    makers = {x: step for step in body.steps for x in step.results}
    mends = {step for step in body.steps if _only_mends(step, makers)}
    # The last value that a NaN in each is sure to reach.
    reached: dict[int, int] = {}
    for step in reversed(body.steps):
        for x in step.operands[-1:] if step in mends else step.operands * (step.operation in _SPREADING):
            reached.setdefault(x, reached.get(step.results[0], step.results[0]))
    watched = sorted({reached[step.operands[-1]] for step in mends})
    steps = tuple(_passing_on(step) if step in mends else step for step in body.steps)
    outputs = (*expression.outputs, *(makers[x].dtypes[0] for x in watched))
    quick = Expression(expression.inputs, outputs, Block(body.parameters, steps, (*body.results, *watched)))
    return record(partial(replay, quick), *quick.inputs), len(mends)


@lru_cache(maxsize=256)
def hopeful(expression: Expression) -> Expression:
    """Return an expression that gives the same bits, and sooner unless it meets a NaN."""
    (quick, mends), count = unmended(expression), len(expression.outputs)
    if mends < _LEAST_MENDS:
        return expression

    def function(*elements: Element) -> tuple[Element, ...]:
        found = replay(quick, *elements)
        has_nan = reduce(operator.or_, map(is_nan, found[count:]))
        parts = iter(branch(has_nan, lambda: _parts(replay(expression, *elements)), _parts(found[:count])))
        return tuple(from_parts(x, [next(parts) for _ in machine_parts(x)]) for x in expression.outputs)

    return record(function, *expression.inputs)


def _parts(elements: Sequence[Element]) -> Values:
    return tuple(part for x in elements for part in parts_of(x))


def _passing_on(mend: Step) -> Step:
    """A cast of the bits to their own type stands in for a plain copy."""
    return mend._replace(operation="bitcast", operands=mend.operands[-1:])


def _only_mends(step: Step, makers: dict[int, Step]) -> bool:
    """Return whether it is `select(something & (x != x), other, x)`."""

    def operands(value: int, operation: str) -> tuple[int, ...]:
        return makers[value].operands if value in makers and makers[value].operation == operation else ()

    if step.operation != "select" or step.dtypes[0].kind != "f" or step.operands[2] not in makers:
        return False
    condition, _, x = step.operands
    denied = (y for test in operands(condition, "bit_and") for y in operands(test, "bit_not"))
    return any(operands(test, "equal") == (x, x) for test in denied)
