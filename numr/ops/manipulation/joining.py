"""Joining arrays, along an axis that they have or along a new one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, SupportsIndex

from numr.contract import DType, DTypeLike, as_dtype, can_cast, promote
from numr.core.apply import apply, check_writable
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative, reads_nothing
from numr.core.op import Op
from numr.core.shapes import as_integer, as_shape, normalize_axis
from numr.core.spec import Spec
from numr.core.tracing import tracer_of
from numr.ops.casting import assign, warn_if_imaginary_is_lost
from numr.ops.manipulation.axes import with_depth, with_leading_axes
from numr.ops.manipulation.operands import as_operands, as_pieces, copier, promote_numbers
from numr.ops.mapping import Out, as_target, written
from numr.ops.views import WHOLE, along, remembered, reshape
from numr.scalar import Expression, record
from numr.scalar.casts import cast

#: What is prepared for a join is as long as its list of arrays, so few long ones are kept.
_MANY_PIECES, _MOST_KEPT_LONG_JOINS = 64, 4
#: Each count of woven pieces is a kernel of its own, which pays only where the result outgrows the cache.
_MOST_WOVEN, _LEAST_WOVEN_BYTES, _LONGEST_WOVEN_RUN = 8, 1 << 20, 32


class Join(NamedTuple):
    name: str
    axis: int
    is_new_axis: bool
    dtype: DType | None
    casting: str


_joining = remembered(Join)


def _join_rule(join: Join, *pieces: Spec) -> Spec:
    first, kinds = pieces[0], dict.fromkeys(pieces)
    if not first.shape and not join.is_new_axis:
        raise ValueError(f"{join.name}: a 0-d array has no axis to join along; use stack()")
    axis = normalize_axis(join.name, join.axis, first.shape, join.is_new_axis)
    after = axis if join.is_new_axis else axis + 1
    head, tail = first.shape[:axis], first.shape[after:]
    for piece in kinds:
        if (piece.ndim, piece.shape[:axis], piece.shape[after:]) != (first.ndim, head, tail):
            raise ValueError(
                f"{join.name}: array {pieces.index(piece)} has shape {piece.shape} and array 0 has "
                f"{first.shape}; they must be equal" + ("" if join.is_new_axis else f" but for axis {axis}")
            )
    dtypes = dict.fromkeys(piece.dtype for piece in kinds)
    result = join.dtype or promote(*dtypes, default_float=first.default_float)
    for dtype in dtypes:
        if not can_cast(dtype, result, join.casting):
            raise TypeError(f"{join.name}: casting={join.casting!r} does not allow {dtype} to be {result}")
    length = len(pieces) if join.is_new_axis else sum([piece.shape[axis] for piece in pieces])
    return first.replace(as_shape(join.name, (*head, length, *tail)), result)


def _prepare_join(backend: Backend, join: Join, inputs: Specs, outputs: Specs) -> Launch:
    (result,) = outputs
    axis = join.axis % result.ndim
    leading = (WHOLE,) * axis
    places: Sequence[Any] = range(len(inputs))
    if not join.is_new_axis:
        end = 0
        places = [slice(end, end := end + x.shape[axis]) for x in inputs]
    if leading or not inputs[0].shape:
        places = [(*leading, place, ...) for place in places]
    if _is_finely_woven(inputs, result, axis):
        pieces = (inputs[0].replace(dtype=result.dtype),) * len(inputs)
        weave = backend.map(_weaving(inputs[0].dtype, result.dtype, len(inputs)), inputs, pieces)
        return lambda *storage: weave(*storage[:-1], *[storage[-1][place] for place in places])
    by_kind = {x: copier(x, x.replace(dtype=result.dtype)) for x in dict.fromkeys(inputs)}
    copies = [by_kind[x] for x in inputs]

    def launch(*storage: Any) -> int:
        joined = storage[-1]
        for copy, piece, place in zip(copies, storage, places):  # noqa: B905  (`storage` is one longer)
            copy(piece, joined[place])
        return 0

    return launch


def _is_finely_woven(pieces: Specs, result: Spec, axis: int) -> bool:
    """Such pieces share every cache line of a large result, so one map should write them together."""
    itemsize = result.dtype.itemsize
    if not 1 < len(pieces) <= _MOST_WOVEN or result.size * itemsize < _LEAST_WOVEN_BYTES:
        return False
    run = math.prod(result.shape[axis:]) // len(pieces) * itemsize
    return run <= _LONGEST_WOVEN_RUN and len(set(pieces)) == 1


@cache
def _weaving(source: DType, target: DType, count: int) -> Expression:
    return record(lambda *elements: tuple(cast(x, target) for x in elements), *(source,) * count)


@derivative(reads_nothing)
def _join_derivative(g: Array, call: Call) -> list[Gradient]:
    axis, end, parts = call.options.axis % g.ndim, 0, list[Gradient]()
    for at, (piece, needed) in enumerate(zip(call.inputs, call.needs, strict=True)):
        place = at if call.options.is_new_axis else slice(end, end := end + piece.shape[axis])
        parts.append(along(g, axis, place) if needed else None)
    return parts


JOIN = Op("concatenate", _join_rule, _prepare_join, derivative=_join_derivative)
_JOIN_MANY = Op("concatenate", _join_rule, _prepare_join, derivative=_join_derivative)


def join(
    name: str,
    pieces: Sequence[Array],
    axis: SupportsIndex,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
    out: Out = None,
    is_new_axis: bool = False,
) -> Array:
    """Join one or more arrays on behalf of the function `name`."""
    if type(axis) is not int:
        axis = as_integer(name, "the axis", axis)
    if out is not None:
        if dtype is not None:
            raise TypeError(f"{name}: give either out or dtype, not both")
        target = as_target(name, out)
        _join_into(target, Join(name, axis, is_new_axis, target.dtype, casting), pieces)
        return written(out, target)
    if dtype is not None:
        dtype = as_dtype(dtype, pieces[0]._spec.default_float)
        if casting == "unsafe":
            for source in {x.dtype for x in pieces}:
                warn_if_imaginary_is_lost(name, source, dtype)
    options = _joining(name, axis, is_new_axis, dtype, casting)
    if len(pieces) < _MANY_PIECES:
        return apply(JOIN, options, *pieces)
    if len(_JOIN_MANY.ready) >= _MOST_KEPT_LONG_JOINS:
        _JOIN_MANY.ready.clear()
        _JOIN_MANY.direct.clear()
    return apply(_JOIN_MANY, options, *pieces)


def _join_into(out: Array, options: Join, pieces: Sequence[Array]) -> None:
    check_writable(options.name, out)
    shape = _join_rule(options, *(x._spec for x in pieces)).shape
    if out.shape != shape:
        raise ValueError(f"{options.name}: out has shape {out.shape}, but the result has {shape}")
    if not all(_lies_apart(x, out) for x in pieces):
        return assign(
            out, join(options.name, pieces, options.axis, out.dtype, "unsafe", None, options.is_new_axis)
        )
    axis, end = options.axis % out.ndim, 0
    for at, x in enumerate(pieces):
        assign(along(out, axis, at if options.is_new_axis else slice(end, end := end + x.shape[axis])), x)
    return None


def _lies_apart(piece: Array, out: Array) -> bool:
    if tracer_of((piece, out)) or piece.device is not out.device:
        return False
    return out.device._backend.overlap(piece._storage, out._storage) == "none"


def _pieces(name: str, arrays: Any, target: object = None) -> Sequence[Array]:
    if type(arrays) is not list and type(arrays) is not tuple:
        if not hasattr(arrays, "__getitem__") or not hasattr(arrays, "__len__") or isinstance(arrays, dict):
            raise TypeError(f"{name}: the arrays must be in a list or a tuple, not a {type(arrays).__name__}")
        arrays = list(arrays)
    if not arrays:
        raise ValueError(f"{name}: needs at least one array")
    # Each piece is cast straight to a dtype or an output that is given.
    return as_pieces(arrays) if target is None else as_operands(arrays)


def concatenate(
    arrays: ArrayLike,
    /,
    axis: SupportsIndex | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Return the arrays end to end along `axis`; or, if that is None, their elements in one line.

    >>> concatenate([[1, 2], [0.5]])
    Array([1. , 2. , 0.5])
    """
    pieces = _pieces("concatenate", arrays, out if dtype is None else dtype)
    if axis is None:
        if dtype is None and out is None and isinstance(arrays, list | tuple):
            pieces = promote_numbers(arrays, pieces[0].device)
        pieces, axis = [reshape(x, -1) for x in pieces], 0
    return join("concatenate", pieces, axis, dtype, casting, out)


def concat(
    arrays: ArrayLike,
    /,
    axis: SupportsIndex | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """The array API's name for `concatenate`.

    >>> concat([[[1]], [[2]]], axis=1)
    Array([[1, 2]])
    """
    return concatenate(arrays, axis, out, dtype=dtype, casting=casting)


def stack(
    arrays: ArrayLike,
    axis: SupportsIndex = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Return arrays of one shape side by side along a new axis.

    >>> stack([[1, 2], [3, 4]], axis=-1)
    Array([[1, 3],
           [2, 4]])
    """
    return join(
        "stack", _pieces("stack", arrays, out if dtype is None else dtype), axis, dtype, casting, out, True
    )


def vstack(tup: ArrayLike, *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> Array:
    """Return the arrays one below another. A vector is a row.

    >>> vstack([[1, 2], [3, 4]])
    Array([[1, 2],
           [3, 4]])
    """
    pieces = _pieces("vstack", tup, dtype)
    if _are_equal_vectors(pieces):
        return join("vstack", pieces, 0, dtype, casting, is_new_axis=True)
    return join("vstack", [with_leading_axes(x, 2) for x in pieces], 0, dtype, casting)


def hstack(tup: ArrayLike, *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> Array:
    """Return the arrays joined along their second axis; or, for vectors and numbers, end to end.

    >>> hstack([[1, 2], 3])
    Array([1, 2, 3])
    """
    pieces = [with_leading_axes(x, 1) for x in _pieces("hstack", tup, dtype)]
    return join("hstack", pieces, min(pieces[0].ndim - 1, 1), dtype, casting)


def dstack(tup: ArrayLike) -> Array:
    """Return the arrays joined along their third axis, which `atleast_3d` gives them.

    >>> dstack([[1, 2], [3, 4]])
    Array([[[1, 3],
            [2, 4]]])
    """
    return join("dstack", [with_depth(x) for x in _pieces("dstack", tup)], 2)


def column_stack(tup: ArrayLike) -> Array:
    """Return the arrays side by side. A vector is a column.

    >>> column_stack([[1, 2], [3, 4]])
    Array([[1, 3],
           [2, 4]])
    """
    pieces = _pieces("column_stack", tup)
    if _are_equal_vectors(pieces):
        return join("column_stack", pieces, 1, is_new_axis=True)
    return join("column_stack", [x if x.ndim > 1 else reshape(x, (x.size, 1)) for x in pieces], 1)


def _are_equal_vectors(pieces: Sequence[Array]) -> bool:
    """These can be stacked as they are, without a view of each."""
    return len(pieces[0]._spec.shape) == 1 and len({x._spec.shape for x in pieces}) == 1
