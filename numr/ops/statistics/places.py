"""Where a quantile lies among sorted values, by each of NumPy's methods.

Like the `kth` of a partition, places are planned on the host, where a float64 can count any line.
The first nine methods are those that Hyndman and Fan compare.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from numr import ops
from numr.contract import DType, float64, int64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative
from numr.core.device import Device
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.conversion import asarray
from numr.ops.sorting.arranging import Ranks
from numr.scalar import Expression, record
from numr.scalar.floats import at_least, at_most
from numr.scalar.language import Value, Values, convert, floor, rint, select

#: Shorter lines are sorted whole, and so are those of which many ranks are wanted.
_SHORTEST_SELECTED, _MOST_SELECTED = 129, 64

#: `(q, n)`: the place, from 0, among `n` values. A fraction interpolates.
_Place = Callable[[Value, Value], Value]


def _ceil(x: Value) -> Value:
    return -floor(-x)


def _plotting_position(alpha: float, beta: float) -> _Place:
    """The k-th least value is the quantile `(k - alpha) / (n + 1 - alpha - beta)`."""
    return lambda q, n: n * q + (alpha + q * (1 - alpha - beta)) - 1.0


def _averaged_inverted_cdf(q: Value, n: Value) -> Value:
    place = n * q - 1.0
    return select(place == floor(place), place + 0.5, _ceil(place))


def _linear(q: Value, n: Value) -> Value:
    return (n - 1.0) * q


#: These choose one of the values, and so keep their dtype.
CHOOSING: dict[str, _Place] = {
    "inverted_cdf": lambda q, n: _ceil(n * q - 1.0),
    "closest_observation": lambda q, n: rint(n * q) - 1.0,
    "lower": lambda q, n: floor(_linear(q, n)),
    "higher": lambda q, n: _ceil(_linear(q, n)),
    "nearest": lambda q, n: rint(_linear(q, n)),
}
#: These move steadily with `q`, and the others in jumps.
_STEADY: dict[str, _Place] = {
    "interpolated_inverted_cdf": _plotting_position(0.0, 1.0),
    "hazen": _plotting_position(0.5, 0.5),
    "weibull": _plotting_position(0.0, 0.0),
    "linear": _linear,
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}
METHODS: dict[str, _Place] = {
    **CHOOSING,
    "averaged_inverted_cdf": _averaged_inverted_cdf,
    **_STEADY,
    "midpoint": lambda q, n: (floor(_linear(q, n)) + _ceil(_linear(q, n))) * 0.5,
}


class Places(NamedTuple):
    """A quantile lies this `fraction` of the way from the value at `lower` to that at `upper`."""

    lower: Array
    upper: Array
    fraction: Array
    #: What must be in place, or None to sort.
    ranks: Ranks | None


@cache
def _expression(method: str, fraction: DType, spans: bool) -> Expression:
    def locate(q: Value, count: Value) -> Values:
        n = convert(count, float64)
        place = at_least(at_most(METHODS[method](q, n), n - 1.0), 0.0)
        lower = at_least(at_most(floor(place), n - 2.0), 0.0) if spans else floor(place)
        upper = at_least(at_most(lower + 1.0, n - 1.0), 0.0) if spans else _ceil(place)
        return convert(lower, int64), convert(upper, int64), convert(place - lower, fraction)

    return record(locate, float64, int64)


def _rule(options: tuple[str, DType, bool], q: Spec, counts: Spec) -> tuple[Spec, ...]:
    shape = ops.broadcast_shapes(q.shape, counts.shape)
    return tuple(q.replace(shape, dtype) for dtype in (int64, int64, options[1]))


@derivative(lambda *_: [0, 1])
def _locate_derivative(g: tuple[Any, ...], call: Call) -> list[Gradient]:
    """A steady method's formula is linear in `q`, and serves for arrays too."""
    if (place_of := _STEADY.get(call.options[0])) is None:
        return [None, None]
    q, n = call.operands[0], call.operands[1].astype(float64)
    place, slope = place_of(q, n), place_of(ops.ones_like(n), n) - place_of(ops.zeros_like(n), n)  # type: ignore[arg-type]
    return [ops.where((place >= 0) & (place <= n - 1), g[2] * slope, 0), None]


#: `q, counts`. The options: the method, the fraction's dtype, and whether a quantile that lands on a value
#: still spans two, as its slope in `q` needs.
_LOCATE = Op(
    "quantile",
    _rule,
    lambda backend, options, inputs, outputs: backend.map(_expression(*options), inputs, outputs),
    derivative=_locate_derivative,
)


def find_places(method: str, q: Array, counts: Array, length: int, fraction: DType, device: Device) -> Places:
    """Return the places in lines of this length, whose least `counts` values count.

    The first axis of `q` is its only long one, and the counts broadcast along the others.
    """
    found = apply(_LOCATE, (method, fraction, isinstance(q, Traced) and method in _STEADY), q, counts)
    ranks = None
    if length >= _SHORTEST_SELECTED and 0 < len(q) <= _MOST_SELECTED and not isinstance(found[0], Traced):
        ends = found[0].reshape(len(q), -1), found[1].reshape(len(q), -1)
        spans = list(zip(ops.min(ends[0], 1).tolist(), ops.max(ends[1], 1).tolist(), strict=True))
        # A NaN, if there is one, comes last.
        ranks = _joined([*spans, (length - 1, length - 1)])
    lower, upper, fractions = (x.to_device(device) for x in found)
    return Places(lower, upper, fractions, ranks)


@lru_cache(maxsize=256)
def places_in_equal_lines(
    method: str, q: tuple[float, ...], count: int, length: int, ndim: int, fraction: DType, device: str
) -> Places:
    """As `find_places`, for a few quantiles of the lines of an array with `ndim` axes, and one count."""
    column = asarray(q, float64).reshape(len(q), *[1] * (ndim - 1))
    return find_places(method, column, asarray(count), length, fraction, Device(device))


def _joined(spans: list[tuple[int, int]]) -> Ranks:
    """Return spans, which include both their ends, as ascending ranges that do not touch."""
    ranges: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        start, stop = ranges.pop() if ranges and ranges[-1][1] >= first else (first, 0)
        ranges.append((start, max(stop, last + 1)))
    return tuple(ranges)
