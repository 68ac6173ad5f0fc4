"""Calls of element-wise operations, and their keywords `out`, `where`, `dtype` and `casting`."""

from __future__ import annotations

from typing import Any, TypeAlias, TypedDict

import numpy as np

from numr import ops
from numr.contract import DTypeLike, as_dtype, bool_
from numr.core.apply import apply, apply_into, check_writable
from numr.core.array import Array, ArrayLike, wrap
from numr.core.backend import HostArray
from numr.core.shapes import broadcast_together
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.gradients import slopes
from numr.ops.mapped import Elementwise as Elementwise
from numr.ops.mapped import Keywords, check_fits, warn_of_lost_parts
from numr.ops.mapped import elementwise as elementwise
from numr.ops.operands import PYTHON_SCALARS as PYTHON_SCALARS
from numr.ops.operands import first_array, operands_of, weak_places
from numr.ops.operands import from_number as from_number
from numr.ops.signatures import promoted

#: What `out=` takes. A NumPy array is written through shared memory, and is what the call returns.
Out: TypeAlias = Array | HostArray | tuple[Array | HostArray | None, ...] | None

_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
_KEYWORDS = frozenset({"where", "dtype", "casting"})
_new = object.__new__

COPY = elementwise(
    lambda x: x, promoted(), "copy", keeps_narrow=True, derivative=slopes(lambda g: g, holomorphic=False)
)


class Options(TypedDict, total=False):
    """The keywords that every element-wise function takes."""

    #: Where this is false, `out` keeps its values; a fresh result is zero there.
    where: ArrayLike
    dtype: DTypeLike | None
    casting: str


def unary(op: Elementwise, x: ArrayLike, out: Out = None, options: Options | None = None) -> Array:
    if out is None and not options and isinstance(x, Array):
        return apply(op, None, x)
    return variadic(op, (x,), out, options)


def binary(op: Elementwise, x1: Any, x2: Any, out: Out = None, options: Options | None = None) -> Array:
    """This is the library's commonest call, so what `operands_of` and `apply` do on a hit is written out."""
    if options or (out is not None and not isinstance(out, Array)):
        return variadic(op, (x1, x2), out, options)
    if type(x1) is np.ndarray and isinstance(x2, Array):
        x1 = as_operand(x1, x2)
    elif not isinstance(x1, Array):
        x1, x2 = operands_of(op, None, (x1, x2), out)
    elif not isinstance(x2, Array):
        if places := weak_places.get((op, None, x1._spec, type(x2))):
            number, array = places[0].last
            x2 = array if number is x2 else places[0].convert(x2)
        elif type(x2) is np.ndarray:
            x2 = as_operand(x2, x1)
        else:
            x1, x2 = operands_of(op, None, (x1, x2))
    if out is not None:
        apply_into(op, out._spec, out, x1, x2)
        return out
    direct = op.direct.get((None, x1._spec, x2._spec))
    if direct is None:
        return apply(op, None, x1, x2)
    launch, allocate, spec, kind = direct
    result = _new(kind)
    result._storage = data = allocate()
    result._spec = spec
    result._owner = None
    launch(x1._storage, x2._storage, data)
    return result


def ternary(op: Elementwise, x1: ArrayLike, x2: ArrayLike, x3: ArrayLike) -> Array:
    """As `variadic` with no keywords, but quicker."""
    a, b, c = operands_of(op, None, (x1, x2, x3))
    direct = op.direct.get((None, a._spec, b._spec, c._spec))
    if direct is None:
        return apply(op, None, a, b, c)
    launch, allocate, spec, kind = direct
    data = allocate()
    launch(a._storage, b._storage, c._storage, data)
    return wrap(data, spec, kind)


def variadic(
    op: Elementwise, values: tuple[ArrayLike, ...], out: Out = None, options: Options | None = None
) -> Array:
    """Apply `op` to operands of any kind. Host values go to the device of the arrays among them."""
    if not options:
        if out is None:
            return apply(op, None, *operands_of(op, None, values))
        if isinstance(out, Array):
            apply_into(op, out._spec, out, *operands_of(op, None, values, out))
            return out
    (given,) = _outputs(op, out)
    target = None if given is None else as_target(op.name, given)
    keywords, operands = _read_call(op, values, (target,), options or {})
    if target is not None:
        keywords = Keywords(target._spec, *keywords[1:])
        operands += [target] if keywords.masked else []
    if keywords.casting == "unsafe":
        warn_of_lost_parts(op, keywords, tuple(x._spec for x in operands))
    if target is None:
        return apply(op, keywords, *operands)
    apply_into(op, keywords, target, *operands)
    return written(given, target)


def several(
    op: Elementwise, values: tuple[ArrayLike, ...], places: tuple[Out, ...], out: Out, options: Options
) -> tuple[Array, ...]:
    """Apply an `op` of several results. Their outputs are given by position, as `places`, or as `out`."""
    if any(place is not None for place in places):
        if out is not None:
            raise TypeError(f"{op.name}: give the outputs by position or as out=, not both")
        out = places  # type: ignore[assignment]
    elif out is None and not options:
        return apply(op, None, *operands_of(op, None, values))
    given = _outputs(op, out)
    targets = tuple(None if x is None else as_target(op.name, x) for x in given)
    keywords, operands = _read_call(op, values, targets, options)
    # An output may be an operand, so nothing is written until every result is known, and known to fit.
    results = list(apply(op, keywords, *operands))
    for result, target in zip(results, targets, strict=True):
        if target is not None:
            check_fits(op.name, result._spec, target._spec, keywords.casting)
            check_writable(op.name, target)
    storing: Options = {"casting": "unsafe", "where": operands[-1].copy() if keywords.masked else True}
    shape = broadcast_together(op.name, [x.shape for x in (results[0], *targets) if x is not None])
    for at, target in enumerate(targets):
        if target is not None:
            results[at] = written(given[at], variadic(COPY, (results[at],), target, storing))
        elif results[at].shape != shape:
            results[at] = ops.broadcast_to(results[at], shape).copy()
    return tuple(results)


def _read_call(
    op: Elementwise, values: tuple[ArrayLike, ...], targets: tuple[Array | None, ...], options: Options
) -> tuple[Keywords, list[Array]]:
    """Return the keywords but for `out`, and the operands followed by the mask, if there is one."""
    if not options.keys() <= _KEYWORDS:
        unknown = ", ".join(sorted(options.keys() - _KEYWORDS))
        raise TypeError(f"{op.name}: unsupported keyword {unknown}; it takes out, where, dtype and casting")
    mask, dtype, casting = (
        options.get("where", True),
        options.get("dtype"),
        options.get("casting", "same_kind"),
    )
    if casting not in _CASTINGS:
        raise ValueError(f"{op.name}: casting must be one of {', '.join(_CASTINGS)}, not {casting!r}")
    beside = first_array((*values, *targets, mask))
    device = CPU if beside is None else beside.device
    wanted = None if dtype is None else as_dtype(dtype, device._backend.default_float)
    keywords = Keywords(None, wanted, casting, mask is not True)
    operands = operands_of(op, keywords, values, beside)
    if keywords.masked:
        mask = (
            as_operand(mask, beside)
            if isinstance(mask, Array | np.ndarray)
            else asarray(mask, bool_, device=device)
        )
        if mask.dtype is not bool_:
            raise TypeError(
                f"{op.name}: where must be an array of bool, not of {mask.dtype}; compare it with 0"
            )
        operands.append(mask)
    return keywords, operands


def _outputs(op: Elementwise, out: Out) -> tuple[Any, ...]:
    if out is None:
        return (None,) * op.results
    outputs = out if isinstance(out, tuple) else (out,)
    if len(outputs) != op.results:
        error = ValueError if outputs is out else TypeError
        raise error(f"{op.name}: out must be a tuple of {op.results}, one entry for each result")
    return outputs


def as_target(name: str, out: object) -> Array:
    if isinstance(out, Array):
        return out
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{name}: out must be an Array or a NumPy array, not a {type(out).__name__}")
    if not out.flags.writeable:
        raise ValueError(f"{name}: the target of shape {out.shape} is read-only; write to a copy()")
    return asarray(out)


def written(given: Any, target: Array) -> Array:
    """Return the output as it was given. Memory that could not be shared gets its values back."""
    if given is not target and not np.may_share_memory(given, values := np.asarray(target)):
        given[...] = values
    return given
