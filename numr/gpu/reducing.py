"""The launches of a reduction. Its order follows from shapes and strides alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numr.core.backend import Launch, Specs
from numr.core.shapes import Shape, broadcast_together
from numr.gpu.base import GpuBase, nothing
from numr.gpu.runtime import Kernel
from numr.gpu.statuses import may_be_true
from numr.gpu.views import View, row_major_strides
from numr.gpu.words import Axes, blocks_for, divisor_words, power_of_two_from
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid

THREADS, WARP = 256, 32
#: A thread loads a run at once, and takes at most so many, which keeps the error of a sum logarithmic.
RUN, MOST_RUNS = 16, 16
#: Below this a launch takes longer than any kernel, so one general kernel serves.
MANY_ELEMENTS = 1 << 16
_GENERAL_AXES = 3
#: So many blocks for each processor leave little idle at the end.
_WAVES = 16
_MOST_UNROLLED_STEPS = 60


class _Pass(NamedTuple):
    """One launch, which leaves `parts` states for each result, or with one part the results."""

    kernel: Kernel
    blocks: int
    parts: int
    words: tuple[int, ...]


class Reducing(GpuBase):
    def reduce(
        self, monoid: Monoid, expression: Expression, axes: tuple[int, ...], inputs: Specs, outputs: Specs
    ) -> Launch:
        if not outputs[0].size:
            return nothing
        count = len(expression.inputs)
        shape = broadcast_together("reduce", [x.shape for x in inputs[:count]])
        flags = len(monoid.finish.outputs) - 1
        reports = any(may_be_true(monoid.finish, -1 - at) for at in range(flags))
        plans: dict[object, list[_Pass]] = {}

        def launch(*views: View) -> int:
            key = tuple([x.strides for x in views[:count]])
            if (passes := plans.get(key)) is None:
                passes = plans[key] = self._passes(monoid, expression, shape, axes, views[:count], reports)
            if not reports:
                return self._fold(monoid, passes, views[:count], views[count:])
            with self.status() as status:
                self._fold(monoid, passes, views[:count], (*views[count:], status.slot))
            return status

        return launch

    def _fold(
        self, monoid: Monoid, passes: list[_Pass], sources: Sequence[View], last: Sequence[View]
    ) -> int:
        for kernel, blocks, parts, words in passes:
            targets = [self.empty((parts * words[0],), x) for x in monoid.state] if parts > 1 else last
            kernel(blocks, *sources, *targets, *words)
            sources = targets
        return 0

    def _passes(
        self,
        monoid: Monoid,
        expression: Expression,
        shape: Shape,
        axes: tuple[int, ...],
        views: Sequence[View],
        reports: bool,
    ) -> list[_Pass]:
        whole = Axes.of(shape, views)
        largest = max(range(len(views)), key=lambda at: views[at].size)
        kept = whole.taken([axis for axis in range(len(shape)) if axis not in axes])
        reduced = whole.taken(sorted(axes))
        # The last operand of the kept axes is the result's position.
        kept = (
            Axes(kept.shape, (*kept.strides, row_major_strides(kept.shape, 1)))
            .in_memory_order(largest)
            .merged()
        )
        reduced = (reduced if monoid.uses_position else reduced.in_memory_order(largest)).merged()
        results, count = kept.size, reduced.size
        is_along = results == 1 or 0 < abs(reduced.strides[largest][-1]) <= abs(kept.strides[largest][-1])
        passes = [self._pass(monoid, expression, kept, reduced, is_along, count, reports)]
        while (parts := passes[-1].parts) > 1:
            sizes = [x.itemsize for x in monoid.state]
            kept = Axes((results,), (*((size,) for size in sizes), (1,)))
            reduced = Axes((parts,), tuple((size * results,) for size in sizes))
            passes.append(self._pass(monoid, None, kept, reduced, results == 1, count, reports))
        return passes

    def _pass(
        self,
        monoid: Monoid,
        expression: Expression | None,
        kept: Axes,
        reduced: Axes,
        is_along: bool,
        count: int,
        reports: bool,
    ) -> _Pass:
        """A team of threads shares each result. Neighbours are in one team only if `is_along`."""
        results, length = kept.size, reduced.size
        is_general = results * length < MANY_ELEMENTS
        team = min(THREADS, 1 << max(length // (1 if is_general else RUN), 1).bit_length() - 1)
        if is_along:
            team = max(team, min(power_of_two_from(length // 4), WARP // 4))
        else:
            team = min(team, THREADS // min(power_of_two_from(results), WARP))
        groups = blocks_for(results, THREADS // team)
        wanted = 1 if is_general else blocks_for(_WAVES * self.runtime.processors, groups)
        runs = min(max(blocks_for(length, wanted * team * RUN), 1 if expression else MOST_RUNS), MOST_RUNS)
        span = team * RUN * runs
        parts = max(blocks_for(length, span), 1)
        if is_general and expression:
            kept, reduced = kept.padded(_GENERAL_AXES), reduced.padded(_GENERAL_AXES)
        is_light = expression is None or len(expression.body.all_steps()) <= _MOST_UNROLLED_STEPS
        run = RUN if is_light and (expression is None or not is_general) else 1
        kernel = self.kernel(
            "reduce", "fold", THREADS, monoid, expression, kept.ndim, reduced.ndim, run, parts == 1, reports
        )
        shifts = (0, int(math.log2(team))) if is_along else (int(math.log2(THREADS // team)), 0)
        words = (
            results,
            length,
            count,
            span,
            team,
            *shifts,
            *divisor_words(groups),
            *kept.words(),
            *reduced.words(),
        )
        return _Pass(kernel, groups * parts, parts, words)
