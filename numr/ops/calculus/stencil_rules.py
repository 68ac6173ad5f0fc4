"""The derivatives of `gradient`'s stencils, by their samples and by their spacing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.contract import compute_dtype
from numr.core.array import Array
from numr.core.derivative import RESULT, Call, Derivative, Gradient
from numr.ops.chain import over, times
from numr.ops.gradients import conjugated, slopes


def evenly_spaced(*weights: int) -> Derivative:
    """Return the derivative of a weighted sum of samples over a step, which is the last operand."""

    def reads(_options: Any, needs: Sequence[bool]) -> Sequence[int]:
        return (len(weights), RESULT) if needs[-1] else (len(weights),)

    def rule(g: Array, call: Call) -> list[Gradient]:
        per_step = over(_widened(g), _read(call, len(weights)))
        by_step = -times(per_step, conjugated(call.result)) if call.needs[-1] else None
        return [
            *(per_step * w if needed else None for w, needed in zip(weights, call.needs, strict=False)),
            by_step,
        ]

    return Derivative(rule, reads)


CHORD = slopes(
    lambda g, c, d: over(g, c - d),
    lambda g, c, d: over(g, d - c),
    lambda g, c, d, y: over(times(g, y), d - c),
    lambda g, c, d, y: over(times(g, y), c - d),
)


def parabola(centre: int) -> Derivative:
    """Return the derivative of the slope, at the point `centre`, of the parabola through three.

    Moving a point sideways is like lowering it by the slope there. Moving the centre also moves the place
    where the slope is taken.
    """

    def reads(_options: Any, needs: Sequence[bool]) -> Sequence[int]:
        return range(0 if any(needs[3:]) else 3, 6)

    def rule(g: Array, call: Call) -> list[Gradient]:
        g, x = _widened(g), [_read(call, at) for at in range(3, 6)]
        by_samples = [times(g, _lagrange_slope(x, at, centre)) for at in range(3)]
        by_places: list[Gradient] = [None] * (len(call.needs) - 3)
        if any(call.needs[3:]):
            f = [_read(call, at) for at in range(3)]
            chord = (f[1] - f[0]) / (x[1] - x[0])
            bend = ((f[2] - f[1]) / (x[2] - x[1]) - chord) / (x[2] - x[0])
            for at in range(3):
                lowered = -times(by_samples[at], chord + bend * ((x[at] - x[0]) + (x[at] - x[1])))
                by_places[at] = lowered + times(g, 2 * bend) if at == centre else lowered
        return [*by_samples, *by_places]

    return Derivative(rule, reads)


def _lagrange_slope(x: Sequence[Array], own: int, centre: int) -> Array:
    """Return the slope at `centre` of the parabola that is 1 at `own`, and 0 at the other two."""
    a, b = (x[at] for at in range(3) if at != own)
    return ((x[centre] - a) + (x[centre] - b)) / (x[own] - a) / (x[own] - b)


def _read(call: Call, at: int) -> Array:
    dtype = call.op.signature(call.options, call.inputs).operands[at]
    return conjugated(call.operands[at].astype(dtype, copy=False))


def _widened(g: Array) -> Array:
    return g.astype(compute_dtype(g.dtype), copy=False)
