"""The derivatives of choices by size. The chosen operand takes the gradient, and a tie halves it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from numr.core.array import Array
from numr.core.derivative import FLAT, Derivative
from numr.ops.chain import chain_multiply, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, elementwise, ternary
from numr.ops.signatures import inexact
from numr.scalar.elements import Number
from numr.scalar.functions import equal_or_nan, maximum, minimum, real
from numr.scalar.language import Value, constant, select


def _share(choose: Callable[..., Any], own: Number, other: Number) -> Value:
    if_chosen = select(equal_or_nan(own, other), 0.5, constant(real(own).dtype, 1.0))
    return select(equal_or_nan(own, choose(own, other)), if_chosen, 0.0)


def shared(choose: Callable[..., Any]) -> Derivative:
    """Return the derivative of a scalar function that returns one of its two operands."""
    share: Elementwise = elementwise(
        lambda g, own, other: chain_multiply(g, _share(choose, own, other)),
        inexact,
        f"{choose.__name__}_share",
        derivative=slopes(lambda g, b, c: ternary(share, g, b, c), None, None, holomorphic=False),
    )
    return slopes(
        lambda g, a, b: ternary(share, g, a, b), lambda g, a, b: ternary(share, g, b, a), holomorphic=False
    )


def _clip_share(is_upper: bool, own: Number, other: Number, upper: Number) -> Value:
    """Return the share of `own`, which is the value or the lower limit; or else that of the upper limit."""
    raised: Any = maximum(own, other)
    if is_upper:
        return _share(minimum, upper, raised)
    return _share(maximum, own, other) * _share(minimum, raised, upper)


def _through_clip(g: Array, *operands: Array, is_upper: bool = False) -> Array:
    return times(g, ternary(_CLIP_SHARES[is_upper], *operands))


_CLIP_SHARES = tuple(
    elementwise(partial(_clip_share, is_upper), inexact, "clip_share", derivative=FLAT)
    for is_upper in (False, True)
)
CLIPPED = slopes(
    lambda g, a, b, c: _through_clip(g, a, b, c),
    lambda g, a, b, c: _through_clip(g, b, a, c),
    lambda g, a, b, c: _through_clip(g, a, b, c, is_upper=True),
    holomorphic=False,
)
