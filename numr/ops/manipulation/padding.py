"""Padding.

Axes are padded in turn, each with the corners that the earlier ones have made. A mode fills the end of
a view's first axis; the beginning is the end of the reversed view.
"""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.contract import is_integer
from numr.core.apply import apply, apply_view
from numr.core.array import Array, ArrayLike
from numr.core.shapes import Shape, as_integer, normalize_axis
from numr.core.tracing import Traced
from numr.ops.casting import assign
from numr.ops.conversion import as_operand
from numr.ops.functional import WRITE, Place
from numr.ops.manipulation.axes import BACKWARD, moveaxis
from numr.ops.views import SLICE, WHOLE

#: Each mode's only keyword, and its default.
_KEYWORDS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "edge": {},
    "empty": {},
    "wrap": {},
    "linear_ramp": {"end_values": 0},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in ("maximum", "minimum", "mean", "median")},
}
_COPYING = ("edge", "wrap", "reflect", "symmetric")
_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
#: Up to this size, writing the middle twice takes less time than a call for each side does.
_MOST_PREFILLED = 1 << 14


def pad(array: ArrayLike, pad_width: Any, mode: str = "constant", **kwargs: Any) -> Array:
    """Return the array with `pad_width` more elements before and after each axis.

    Widths, and the values of keywords, are one for all, a (before, after) pair, or a pair for each axis.
    Widths may also be a dict by axis. Unlike NumPy's, a mode cannot be a function.

    | mode | keyword |
    |---|---|
    | "constant" | `constant_values=0` |
    | "linear_ramp" | `end_values=0` |
    | "reflect", "symmetric" | `reflect_type="even"` or "odd" |
    | "maximum", "minimum", "mean", "median" | `stat_length=None` |
    | "edge", "wrap", "empty" | |

    >>> pad([1, 2, 3], (2, 1), "reflect"), pad([1, 2], 1, constant_values=9)
    (Array([3, 2, 1, 2, 3, 2]), Array([9, 1, 2, 9]))
    """
    a = as_operand(array)
    widths, settings = _widths(pad_width, a.shape), _settings(mode, kwargs, a.ndim)
    if mode not in ("constant", "empty") and any(
        n == 0 and any(x) for n, x in zip(a.shape, widths, strict=True)
    ):
        raise ValueError(f"pad: mode {mode!r} cannot extend an empty axis of the shape {a.shape}")
    if isinstance(a, Traced) and mode in _COPYING and kwargs.get("reflect_type") != "odd":
        return _gathered(a, widths, mode)
    inner = [slice(before, before + n) for n, (before, _) in zip(a.shape, widths, strict=True)]
    shape = tuple([n + before + after for n, (before, after) in zip(a.shape, widths, strict=True)])
    constant = kwargs.get("constant_values", 0)
    is_uniform = mode == "constant" and type(constant) in (int, float)
    if is_uniform and isinstance(a, Traced) and shape:
        return _framed(a, shape, inner, constant)
    result = ops.empty(shape, a.dtype, device=a.device)
    is_prefilled = is_uniform and result.size <= _MOST_PREFILLED
    if is_prefilled:
        assign(result, constant)
    assign(apply_view(SLICE, (*inner, ...), result), a)
    if is_prefilled or mode == "empty" or result.size == 0:
        return result
    for axis, (before, after) in enumerate(widths):
        lines = moveaxis(apply_view(SLICE, (*(WHOLE,) * (axis + 1), *inner[axis + 1 :]), result), axis, 0)
        if before:
            _extend(lines[: inner[axis].stop][BACKWARD], a.shape[axis], mode, settings[axis][0])
        if after:
            _extend(lines[before:], a.shape[axis], mode, settings[axis][1])
    return result


def _framed(a: Array, shape: Shape, inner: list[slice], constant: float) -> Array:
    """It is one write, whose gradient is a view, and which plans recognise."""
    assign(filler := ops.empty((), a.dtype, device=a.device), constant)
    return apply(WRITE, Place(((SLICE, (*inner, ...)),)), ops.broadcast_to(filler, shape), a)


def _gathered(a: Array, widths: list[tuple[int, int]], mode: str) -> Array:
    """The gradient of a gather is one pass, where each copy from one part to another would take several."""
    padded = a
    for axis, width in enumerate(widths):
        if any(width):
            padded = ops.take(padded, pad(ops.arange(a.shape[axis], device=a.device), width, mode), axis)
    return a.copy() if padded is a else padded


def _pairs(what: str, value: Any, ndim: int) -> list[tuple[Any, Any]]:
    """Return `value`, broadcast to a (before, after) pair for each axis."""

    def listed(x: Any) -> Any:
        return x if not getattr(x, "ndim", 0) else list(x) if isinstance(x, Traced) else x.tolist()

    def broadcast(x: Any, count: int) -> list[Any]:
        items = list(x) if isinstance(x, list | tuple) else [x]
        if len(items) not in (1, count):
            raise ValueError(f"pad: {what} must be one value, a pair, or {ndim} pairs, not {value!r}")
        return items * count if len(items) == 1 else items

    rows = listed(value)
    if not isinstance(rows, list | tuple):
        return [(rows, rows)] * ndim
    rows = list(map(listed, rows))
    is_nested = not rows or any(isinstance(x, list | tuple) for x in rows)
    return [tuple(broadcast(row, 2)) for row in broadcast(rows if is_nested else [rows], ndim)]


def _widths(pad_width: Any, shape: Shape) -> list[tuple[int, int]]:
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis("pad", axis, shape): x for axis, x in pad_width.items()}
        pairs = [_pairs("a width", by_axis.get(axis, 0), 1)[0] for axis in range(len(shape))]
    else:
        pairs = _pairs("pad_width", pad_width, len(shape))
    widths = [(as_integer("pad", "a width", x), as_integer("pad", "a width", y)) for x, y in pairs]
    if any(before < 0 or after < 0 for before, after in widths):
        raise ValueError(f"pad: the widths {widths} must not be negative")
    return widths


def _settings(mode: str, given: dict[str, Any], ndim: int) -> list[tuple[Any, Any]]:
    """Return the value of the mode's keyword for each end of each axis."""
    if not isinstance(mode, str) or mode not in _KEYWORDS:
        raise ValueError(f"pad: the mode must be one of {', '.join(_KEYWORDS)}, not {mode!r}")
    if unknown := given.keys() - _KEYWORDS[mode].keys():
        raise ValueError(f"pad: mode {mode!r} does not take {', '.join(sorted(unknown))}")
    if given.get("reflect_type", "even") not in ("even", "odd"):
        raise ValueError(f"pad: reflect_type must be 'even' or 'odd', not {given['reflect_type']!r}")
    keyword, value = next(iter((given or _KEYWORDS[mode]).items()), ("", None))
    return _pairs(keyword, value, ndim)


def _extend(lines: Array, length: int, mode: str, setting: Any) -> None:
    """Fill all but the first `length` along the first axis."""
    if mode == "constant":
        assign(lines[length:], setting)
    elif mode == "edge" or (length == 1 and mode in ("reflect", "symmetric", "wrap")):
        assign(lines[length:], lines[length - 1 : length])
    elif mode == "linear_ramp":
        edge, count = lines[length - 1, ...], len(lines) - length
        assign(lines[length:][BACKWARD], ops.linspace(setting, edge, count, False, dtype=lines.dtype))
    elif mode in _STATISTICS:
        assign(lines[length:], _statistic(lines[:length], mode, setting))
    else:
        _continue_pattern(lines, length, mode, setting == "odd")


def _statistic(lines: Array, mode: str, count: Any) -> Array:
    if count is not None:
        if as_integer("pad", "stat_length", count) <= 0:
            raise ValueError(f"pad: stat_length must be positive, not {count}")
        lines = lines[-count:]
    value = getattr(ops, _STATISTICS[mode])(lines, axis=0)
    return ops.rint(value) if is_integer(lines.dtype) and not is_integer(value.dtype) else value


def _continue_pattern(lines: Array, filled: int, mode: str, is_odd: bool) -> None:
    """Repeat or mirror all that is filled so far, so that even the widest pad takes few copies."""
    skipped = int(mode == "reflect")
    while (count := min(filled - skipped, len(lines) - filled)) > 0:
        source = lines[:count] if mode == "wrap" else lines[: filled - skipped][: -count - 1 : -1]
        assign(lines[filled : filled + count], 2 * lines[filled - 1 : filled] - source if is_odd else source)
        filled += count
