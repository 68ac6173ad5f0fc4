"""Order the steps of a transform over several axes, as the table that `steps.py` follows."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.core.primitives.fourier import Transform
from numr.core.shapes import Shape
from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.tuning import GOOD_SLAB_BYTES, MOST_SLAB_BYTES


class Step(NamedTuple):
    kind: int
    axis: int
    length: int
    #: The corners of the arrays that it reads and writes. Lines that hold only padding are left out.
    reads: Shape
    writes: Shape


def steps_of(kind: int, transform: Transform, source: Shape, target: Shape) -> list[Step]:
    """Inner axes go first, or last if the output is real, so that they are beside the real step."""
    lengths = dict(zip(transform.axes, transform.lengths, strict=True))
    order = sorted(lengths, reverse=kind != TO_REAL)
    last = transform.axes[-1]
    if kind == TO_REAL:
        order = [*(axis for axis in order if axis != last), last]
    elif target[last] < lengths[last]:
        order = [last, *(axis for axis in order if axis != last)]
    steps, shape = [], [min(length, lengths.get(axis, length)) for axis, length in enumerate(source)]
    if kind == TO_REAL:
        shape[last] = min(shape[last], lengths[last] // 2 + 1)
    for axis in order:
        own = kind if axis == order[-1 if kind == TO_REAL else 0] else COMPLEX
        reads, shape[axis] = tuple(shape), lengths[axis] // 2 + 1 if own == FROM_REAL else lengths[axis]
        steps.append(Step(own, axis, lengths[axis], reads, tuple(shape)))
    return steps


def table_of(steps: list[Step], plans: list[int], target: Shape, item_bytes: int, inverse: bool) -> list[int]:
    """Return the words of the table, given the address of each step's plan."""
    mirrored = steps[0].axis if steps[-1].writes != target else -1
    axes = {step.axis for step in steps}
    words = [len(steps), *_fusion(steps, target, item_bytes), mirrored, -1 if inverse else 1]
    words += [axis in axes for axis in range(len(target))]
    for step, plan in zip(steps, plans, strict=True):
        words += [plan, step.axis, *step.reads, *step.writes]
    return words


def _fusion(steps: list[Step], target: Shape, item_bytes: int) -> tuple[int, int, int, int, int]:
    """Return the most steps, at the end with the inner axes, whose slabs fit the cache; and those slabs."""
    for count in range(len(steps), 1, -1):
        first = len(steps) - count if steps[-1].kind == TO_REAL else 0
        outermost = min(step.axis for step in steps[first : first + count])
        slabs, size = math.prod(steps[first].writes[:outermost]), math.prod(target[outermost:]) * item_bytes
        if size <= MOST_SLAB_BYTES < slabs * size:
            return first, first + count, slabs, max(1, GOOD_SLAB_BYTES // size), size
    return -1, -1, 0, 0, 0
