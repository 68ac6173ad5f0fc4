"""Which element of a source each element is, after any chain of reshapes, transposes, slices and windows.

An index along an axis is a number of several digits, each of which steps along one axis of the source. So
it does not matter how a user has spelt the chain, or where it had to copy.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from numr.core.array import Array
from numr.core.shapes import Shape
from numr.graph.planning.forms import Viewed
from numr.graph.planning.program import Program, Task
from numr.graph.planning.simplifying import is_copy
from numr.ops.manipulation.windows import WINDOWS
from numr.ops.views import RESHAPE, SLICE, TRANSPOSE


class Digit(NamedTuple):
    #: At least 2, but for what `run_of` makes of no digits.
    length: int
    axis: int
    step: int


#: From the slowest to the fastest.
Digits: TypeAlias = tuple[Digit, ...]


def length_of(digits: Iterable[Digit]) -> int:
    return math.prod(x.length for x in digits)


def _merged(digits: Iterable[Digit]) -> list[Digit]:
    merged: list[Digit] = []
    for x in digits:
        if merged and (merged[-1].axis, merged[-1].step) == (x.axis, x.step * x.length):
            x = x._replace(length=merged.pop().length * x.length)
        merged.append(x)
    return merged


def in_order(digits: Sequence[Digit], chosen: Iterable[int]) -> list[int]:
    """Sort the places of some digits as they lie in the source."""
    return sorted(chosen, key=lambda at: (digits[at].axis, -digits[at].step))


def run_of(digits: Iterable[Digit], axis: int) -> Digit | None:
    """Return the one digit that visits just what those along this axis do, if they make even steps."""
    merged = _merged(sorted((x for x in digits if x.axis == axis), key=lambda x: -x.step))
    return None if merged[1:] else merged[0] if merged else Digit(1, axis, 1)


def reach(*runs: Digit) -> int:
    """Return the length from the first element that they visit together to the last."""
    return 1 + sum((x.length - 1) * x.step for x in runs)


class Selection(NamedTuple):
    #: The index in the source of the first element.
    starts: Shape
    axes: tuple[Digits, ...]

    @staticmethod
    def whole(shape: Shape) -> Selection:
        axes = tuple((Digit(length, axis, 1),) * (length > 1) for axis, length in enumerate(shape))
        return Selection((0,) * len(shape), axes)

    @property
    def digits(self) -> list[Digit]:
        return [x for axis in self.axes for x in axis]

    def is_in_order(self) -> bool:
        digits = self.digits
        return in_order(digits, range(len(digits))) == list(range(len(digits)))

    def after(self, task: Task) -> Selection | None:
        """Return what a task that `rearranges` makes of it, if digits can say so."""
        if not isinstance(task.form, Viewed):
            return self
        view, options = task.form.view, task.form.options
        if view is TRANSPOSE:
            return self._replace(axes=tuple(self.axes[at] for at in options))
        if view is WINDOWS:
            return self._windows(*options)
        return self._reshaped(options) if view is RESHAPE else self.sliced(options)

    def _reshaped(self, shape: Shape) -> Selection | None:
        pending, axes = _merged(self.digits), []
        for wanted in reversed(shape):
            own: list[Digit] = []
            while wanted > 1:
                length, axis, step = pending.pop()
                if (taken := math.gcd(length, wanted)) != min(length, wanted):
                    return None
                own.insert(0, Digit(taken, axis, step))
                pending += [Digit(length // taken, axis, step * taken)] * (length > taken)
                wanted //= taken
            axes.append(tuple(own))
        return self._replace(axes=tuple(axes[::-1]))

    def _windows(self, shape: Shape, along: tuple[int, ...]) -> Selection | None:
        if any(len(self.axes[at]) > 1 for at in along):
            return None
        axes = list(self.axes) + [self.axes[at] for at in along]
        for at in (*along, *range(len(self.axes), len(axes))):
            axes[at] = tuple(x._replace(length=shape[at]) for x in axes[at] if shape[at] > 1)
        return self._replace(axes=tuple(axes))

    def sliced(self, index: Sequence[Any]) -> Selection | None:
        items: list[Any] = list(index) if any(x is ... for x in index) else [*index, ...]
        at = next(at for at, x in enumerate(items) if x is ...)
        items[at : at + 1] = [slice(None)] * (len(self.axes) + 1 - sum(x is not None for x in items))
        starts, axes, pending = list(self.starts), list[Digits](), iter(self.axes)
        for item in items:
            digits = () if item is None else next(pending)
            every = range(length_of(digits))
            kept = every if item is None else every[item] if type(item) is slice else every[item:][:1]
            if kept != every:
                if len(digits) != 1 or not kept or kept.step < 0:
                    return None
                _, axis, step = digits[0]
                starts[axis] += kept.start * step
                digits = (Digit(len(kept), axis, step * kept.step),) * (len(kept) > 1)
            axes += [digits] * (item is None or type(item) is slice)
        return Selection(tuple(starts), tuple(axes))


def rearranges(program: Program, task: Task) -> bool:
    is_view = isinstance(task.form, Viewed) and task.form.view in (RESHAPE, TRANSPOSE, SLICE, WINDOWS)
    return (is_view or is_copy(program, task)) and program.specs[task.outputs[0]].size > 0


def regrouped(
    x: Array, own: Sequence[Hashable], groups: Sequence[Sequence[Hashable]], lengths: Mapping[Any, int]
) -> Array:
    """Split `x` into the axes that are named `own`, and return it with one axis for each group of them."""
    order = [own.index(name) for group in groups for name in group]
    if order != sorted(order):
        x = reshaped(x, tuple(lengths[name] for name in own)).transpose(order)
    return reshaped(x, tuple(math.prod(lengths[name] for name in group) for group in groups))


def reshaped(x: Array, shape: Shape) -> Array:
    return x if x.shape == shape else x.reshape(shape)


def cut(x: Array, part: Sequence[slice]) -> Array:
    is_whole = all(range(length)[own] == range(length) for length, own in zip(x.shape, part, strict=True))
    return x if is_whole else x[tuple(part)]


def selected(x: Array, digits: Sequence[Digit]) -> Array:
    """Return `x` with an axis for each of these digits, which visit each of its elements once."""
    own = in_order(digits, range(len(digits)))
    return regrouped(x, own, [[at] for at in range(len(digits))], dict(enumerate(x.length for x in digits)))
