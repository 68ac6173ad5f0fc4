"""Covariance and correlation."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, DTypeLike, as_dtype, compute_dtype, is_inexact, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative
from numr.core.op import Op
from numr.core.tracing import Traced
from numr.ops.casting import warn_if_imaginary_is_lost
from numr.ops.conversion import as_operand
from numr.ops.gradients import conjugated, slopes
from numr.ops.mapping import elementwise
from numr.ops.mixing import common_dtype, kept_number
from numr.ops.reductions.arguments import casts, surely, surely_not
from numr.ops.reductions.reducing import warning
from numr.ops.signatures import inexact
from numr.ops.statistics.centring import as_divisor, as_shifted_floats, centred, origin_of, over_where_defined
from numr.scalar.elements import Element, Number, from_parts, parts_of
from numr.scalar.floats import at_least, at_most
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, convert
from numr.scalar.monoids import define, unclamped

#: So few variables would leave a product's tile nearly empty, and are reduced where they lie.
_FEW_VARIABLES = 5
_NO_FREEDOM = warning("Degrees of freedom <= 0 for slice", "no more observations than ddof")


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return the covariances of the rows of `m` and `y`, or of their columns unless `rowvar`.

    `fweights` count the repeats of each observation, and `aweights` weigh it. As in NumPy, the result is
    in the default float unless `dtype` says otherwise. A large mean costs no digits.

    >>> cov([[0, 1, 2], [2, 1, 0]]), cov([1e16, 1e16 + 2], bias=True)
    (Array([[ 1., -1.],
           [-1.,  1.]]), Array(1.))
    """
    if ddof is not None and (isinstance(ddof, str) or not float(ddof).is_integer()):
        raise ValueError(f"cov: ddof must be an integer, not {ddof!r}")
    lowered = int(not bias) if ddof is None else int(ddof)
    parts, result = _variables("cov", m, y, rowvar, dtype)
    work, count = compute_dtype(result), parts[0].shape[1]
    shares: Array | None = None
    freedom: Array | float = float(count - lowered)
    if fweights is not None or aweights is not None:
        shares, freedom = _shares(fweights, aweights, parts[0], real_dtype(work), lowered)
    if surely_not(freedom > 0):
        _NO_FREEDOM("cov")
    sums = _sums_of_products(parts, work, shares)
    if isinstance(freedom, Array):
        return _squeezed(sums / ops.maximum(freedom, 0), result)
    ops.multiply(sums, kept_number(1 / freedom if freedom > 0 else math.inf, sums.real._spec), out=sums)
    return _squeezed(sums, result)


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Return Pearson's correlations of the rows of `x` and `y`, or of their columns unless `rowvar`.

    They lie from -1 to 1. Those of a constant variable are NaN.

    >>> corrcoef([1, 2, 3, 4], [1, 3, 2, 4]).round(3)
    Array([[1. , 0.8],
           [0.8, 1. ]])
    """
    parts, result = _variables("corrcoef", x, y, rowvar, dtype)
    if parts[0].shape[1] < 2:
        _NO_FREEDOM("corrcoef")
    sums = _sums_of_products(parts, compute_dtype(result), None)
    lengths = ops.sqrt(ops.diagonal(sums).real)
    return _squeezed(apply(_CORRELATION, None, sums, lengths[:, None], lengths), result)


def _correlation(product: Number, first: Number, second: Number) -> Element:
    lengths = as_divisor(parts_of(first)[0]) * as_divisor(parts_of(second)[0])
    return from_parts(product.dtype, [at_least(at_most(x / lengths, 1.0), -1.0) for x in parts_of(product)])


_CORRELATION = elementwise(
    _correlation,
    inexact,
    "corrcoef",
    derivative=slopes(
        lambda g, b, c, y: over_where_defined(g, b * c, y),
        lambda g, b, y: -over_where_defined(g, b, y, by_quotient=True),
        lambda g, c, y: -over_where_defined(g, c, y, by_quotient=True),
    ),
)


def _variables(name: str, m: Any, y: Any, rowvar: bool, dtype: DTypeLike | None) -> tuple[list[Array], DType]:
    """Return the operands with a variable in each row, and the result's dtype."""
    first = as_operand(m, y)
    parts, default = [first] if y is None else [first, as_operand(y, first)], first._spec.default_float
    for at, x in enumerate(parts):
        if x.ndim > 2:
            raise ValueError(f"{name}: an operand has more than 2 dimensions; its shape is {x.shape}")
        if x.ndim < 2:
            parts[at] = x[None] if x.ndim else x[None, None]
        elif not rowvar and not (at and len(x) == 1):  # as in NumPy, a `y` of one row is one variable
            parts[at] = x.T
    if parts[0].shape[1] != parts[-1].shape[1]:
        counts = f"{parts[0].shape[1]} and {parts[1].shape[1]}"
        raise ValueError(f"{name}: the operands must have the same number of observations, not {counts}")
    common = common_dtype(first._spec, default, parts[-1].dtype)
    if dtype is None:
        return parts, common
    if not is_inexact(wanted := as_dtype(dtype, default)):
        raise TypeError(f"{name}: dtype= must be a float or a complex, not {wanted}")
    warn_if_imaginary_is_lost(name, common, wanted)
    return [x if wanted.kind == "c" else x.real for x in parts], wanted


def _shares(fweights: Any, aweights: Any, data: Array, real: DType, ddof: int) -> tuple[Array, Any]:
    """Return each observation's share of the weight, and the share that is left after `ddof`."""
    repeats, trust = (
        None if x is None else _as_weights(what, x, data, real)
        for what, x in (("fweights", fweights), ("aweights", aweights))
    )
    if repeats is not None and surely(ops.any(repeats != ops.rint(repeats))):
        raise TypeError("cov: fweights must be whole numbers; pass other weights as aweights")
    weights: Any = trust if repeats is None else repeats if trust is None else repeats * trust
    number: Any = ops.asarray if isinstance(weights, Traced) else float
    total = number(ops.sum(weights))
    if surely(total == 0):
        raise ZeroDivisionError("cov: the weights sum to zero, so there is no mean")
    shares = weights / total
    if trust is None:
        return shares, (total - ddof) / total
    return shares, (total - ddof * number(ops.vecdot(shares, trust))) / total


def _as_weights(what: str, given: Any, data: Array, real: DType) -> Array:
    weights = as_operand(given, data)
    if weights.dtype.kind == "c":
        raise TypeError(f"cov: {what} must be real, not {weights.dtype}")
    if weights.shape != data.shape[1:]:
        raise ValueError(
            f"cov: {what} must be a vector of the {data.shape[1]} observations, not of shape {weights.shape}"
        )
    if weights.size and surely(ops.min(weights) < 0):
        raise ValueError(f"cov: {what} must not be negative, but one is {ops.min(weights)}")
    return weights.astype(real, copy=False)


def _sums_of_products(parts: list[Array], dtype: DType, shares: Array | None) -> Array:
    """Both factors are one array, so that only a triangle is computed, and the result is symmetric."""
    rows = [as_shifted_floats(x, 1, dtype) for x in parts]
    x = rows[0] if len(rows) == 1 else ops.concatenate(rows)
    is_by_columns = len(x) > 1 and abs(x.strides[0]) < abs(x.strides[1])
    if len(x) <= _FEW_VARIABLES and dtype.kind == "f" and shares is None and not is_by_columns:
        origin = origin_of(x, 1)
        return apply(_PRODUCTS, None, x[:, None], x, origin[:, None], origin)
    data = centred(x.T, 0, shares).T if is_by_columns else centred(x, 1, shares)
    if isinstance(shares, Traced):  # the root of a zero share has no slope
        sums = (data * shares) @ conjugated(data).T
        return (sums + conjugated(sums.T)) * 0.5
    if shares is not None:
        data *= ops.sqrt(shares)
    if dtype.kind != "c":
        return data @ data.T
    sums = data @ ops.conj(data).T
    return (sums + ops.conj(sums.T)) * 0.5


@cache
def _products(real: DType) -> Monoid:
    """Add up the products of two variables' distances from their origins, and move to their means."""

    def lift(x: Value, y: Value, x_origin: Value, y_origin: Value, _: Value) -> Values:
        return x - x_origin, y - y_origin, (x - x_origin) * (y - y_origin)

    return define(
        (real,) * 4,
        lambda: (constant(real, 0.0),) * 3,
        lift,
        lambda *both: tuple(a + b for a, b in zip(both[:3], both[3:], strict=True)),
        lambda x, y, products, count: unclamped(products - x * y / convert(count, real)),
    )


def _prepare_products(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch:
    monoid = _products(inputs[0].dtype)
    return backend.reduce(monoid, casts(monoid.elements, monoid.elements), (2,), inputs, outputs)


@derivative(lambda *_: [1])
def _products_derivative(g: Array, call: Call) -> list[Gradient]:
    return [None, (g + g.T) @ centred(call.operands[1], 1), None, None]


#: `x[:, None], x` and their origins, which do not change the result. The second takes all the gradient.
_PRODUCTS = Op(
    "cov", lambda _, x, *__: x.replace(x.shape[:1] * 2), _prepare_products, derivative=_products_derivative
)


def _squeezed(matrix: Array, dtype: DType) -> Array:
    matrix = matrix.astype(dtype, copy=False)
    return matrix[0, 0] if len(matrix) == 1 else matrix
