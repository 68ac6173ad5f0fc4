"""Cosine and correlation distances: half the squared distance between unit vectors."""

from __future__ import annotations

import math
from functools import partial

from numr import linalg, ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative, reads_all
from numr.core.op import Op
from numr.core.tracing import tracer_of
from numr.ops.statistics.centring import centred
from numr.spatial.pairs import Pairs

#: Between so few points and so many numbers, a distance above the last comes from products.
_FEW_POINTS, _MANY_ELEMENTS, _TRUSTED = 3, 1 << 13, 2.0**-7


def cosine(pairs: Pairs, w: Array | None = None) -> Array:
    if w is not None:
        pairs = pairs.map(partial(ops.multiply, ops.sqrt(w)))
    name, a, b, _ = pairs
    (rows, depth), columns = a._spec.shape, b._spec.shape[0]
    if not depth:
        return ops.full(pairs.shape, math.nan, a.dtype, device=a.device)
    if tracer_of((a, b)):
        return pairs.map(_directions).fold("cosine")
    if rows <= _FEW_POINTS < columns and columns * depth >= _MANY_ELEMENTS:
        return _of_few(name, a, b)
    if columns <= _FEW_POINTS < rows and rows * depth >= _MANY_ELEMENTS:
        return ops.ascontiguousarray(_of_few(name, b, a).T)
    return pairs.map(_directions).fold("cosine")


def correlation(pairs: Pairs, w: Array | None = None) -> Array:
    shares = None if w is None else w / ops.sum(w)
    return cosine(pairs.map(lambda x: centred(x, 1, shares)), w)


def _of_few(name: str, few: Array, many: Array) -> Array:
    """Scaling the many would be most of the work, so products serve wherever they do not cancel."""
    few = _directions(few)
    found = Pairs(name, few, many, False).fold("rough cosine")
    doubted = ops.flatnonzero(ops.any(found < _TRUSTED, 0))
    if doubted.size:
        found[:, doubted] = Pairs(name, few, _directions(many[doubted]), False).fold("cosine")
    return found


def _prepare(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch | None:
    override = getattr(backend, "directions", None)
    return override(inputs, outputs) if override else None


def _composed(_: None, x: Array) -> Array:
    """The rows are scaled first, as even a norm can overflow, or be too small to have all its digits."""
    x = ops.ldexp(x, -ops.frexp(ops.max(abs(x), 1, keepdims=True))[1])
    return x / linalg.vector_norm(x, axis=1, keepdims=True)


@derivative(reads_all)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    (x,), unit = call.operands, call.result
    return [(g - unit * ops.vecdot(unit, g, keepdims=True)) / ops.vecdot(unit, x, keepdims=True)]


_DIRECTIONS = Op("cdist", lambda _, x: x.replace(), _prepare, composed=_composed, derivative=_derivative)
#: Return the rows of a float matrix, each divided by its length.
_directions = partial(apply, _DIRECTIONS, None)
