"""The CPU's primitives that reduce and scan. Nothing that this module imports may import Numba."""

from __future__ import annotations

from functools import partial

from numr.core.launch import Launch, Specs
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid, Scan
from numr.store.loader import load_entry


class Reducing:
    """See `ReducingPrimitives`."""

    def reduce(
        self, monoid: Monoid, expression: Expression, axes: tuple[int, ...], inputs: Specs, outputs: Specs
    ) -> Launch:
        last = max(x.ndim for x in inputs) - 1
        # Bit k stands for the axis k places before the last, and bit 63 is an int64's sign.
        mask = sum(-(1 << 63) if last - axis == 63 else 1 << (last - axis) for axis in axes)
        return partial(load_entry("numr.cpu.reduce.kernel", "reduce_entry", monoid, expression), mask)

    def scan(self, scan: Scan, expression: Expression, axis: int, inputs: Specs, outputs: Specs) -> Launch:
        entry = load_entry("numr.cpu.scan.kernel", "scan_entry", scan, expression)
        return partial(entry, outputs[0].ndim - 1 - axis)

    def segment_reduce(
        self, scan: Scan, expression: Expression, axis: int, inputs: Specs, outputs: Specs
    ) -> Launch:
        entry = load_entry("numr.cpu.scan.kernel", "segments_entry", scan, expression)
        return partial(entry, outputs[0].ndim - 1 - axis)
