"""2:4 structured sparsity: matrices that keep two of every four consecutive elements of each row."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, bool_, matmul_output_dtype, uint8
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, Call, Derivative, Gradient, derivative, reads_result
from numr.core.device import Device, DeviceLike
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.gradients import zeros_beside
from numr.ops.outputs import warn_of_clamping
from numr.ops.products import contraction_of, product_shape
from numr.scalar import Expression, functions, integers, record
from numr.scalar.casts import cast, computable
from numr.scalar.contractions import kept_term
from numr.scalar.elements import Element, where
from numr.scalar.language import Value, constant, convert, select

PICKLE_VERSION = 1


class Pruned24:
    """What `prune_2_4` returns: a matrix in a little over half the memory. It cannot be changed.

    `self @ b` reads the compressed form. `a @ self` expands it first, as its sums run across the groups.
    """

    __slots__ = ("_positions", "_values")
    #: NumPy and numr then leave `array @ self` to `__rmatmul__`.
    __array_ufunc__ = None
    ndim = 2

    #: A row has the first value of each of its groups, and then the second of each.
    _values: Array
    #: A byte for each group: the first value's place in the lowest two bits, and the second's above.
    _positions: Array

    def __init__(self) -> None:
        raise TypeError("a Pruned24 is made by prune_2_4")

    @property
    def shape(self) -> tuple[int, int]:
        return self._values.shape[0], 2 * self._values.shape[1]

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def device(self) -> Device:
        return self._values.device

    @property
    def nbytes(self) -> int:
        return self._values.nbytes + self._positions.nbytes

    def to_device(self, device: DeviceLike, /) -> Pruned24:
        """Return the matrix on that device."""
        return _pruned(self._values.to_device(device), self._positions.to_device(device))

    def toarray(self) -> Array:
        """Return the dense matrix, with zeros for what was pruned."""
        return _expanded(self._values, self._positions)

    def __matmul__(self, other: ArrayLike) -> Array:
        b = other.toarray() if isinstance(other, Pruned24) else as_operand(other, self._values)
        return apply(PRUNED_MATMUL, None, self._values, b, self._positions)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return ops.matmul(other, self.toarray())

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a Pruned24 is compressed; call toarray() for its dense matrix")

    def __repr__(self) -> str:
        return f"Pruned24(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (PICKLE_VERSION, self._values, self._positions)


def _pruned(values: Array, positions: Array) -> Pruned24:
    made = object.__new__(Pruned24)
    made._values, made._positions = values, positions
    return made


def restore(version: int, *fields: Any) -> Pruned24:
    """Rebuild a pickled matrix. Pickles name this function, so it can never move."""
    if version != PICKLE_VERSION:
        raise ValueError(f"this matrix was pickled in format {version}, by a later numr; upgrade to read it")
    values, positions = fields
    if (
        positions.ndim != 2
        or positions.dtype != uint8
        or values.shape != (len(positions), 2 * positions.shape[1])
    ):
        raise ValueError("this pickled Pruned24 is damaged: its values and positions do not match")
    return _pruned(values, positions)


def prune_2_4(a: ArrayLike) -> Pruned24:
    """Keep the two greatest in magnitude of every four consecutive elements in each row of a matrix.

    Of equal ones the first is kept. NaN counts as greatest, so that it is not lost.

    >>> pruned = prune_2_4([[1.0, -4.0, 2.0, 3.0]])
    >>> pruned.toarray(), pruned @ [1.0, 1.0, 1.0, 10.0]
    (Array([[ 0., -4.,  0.,  3.]]), Array([26.]))
    """
    a = as_operand(a)
    if a.ndim != 2 or a.shape[1] % 4:
        raise ValueError(
            f"prune_2_4: needs a matrix whose columns are a multiple of 4, but the shape is {a.shape}; "
            "pad it with zeros"
        )
    if a.dtype is bool_:
        raise TypeError("prune_2_4: bool has no magnitudes; convert to an integer or a float")
    first, second, positions = apply(_CHOOSE, _choosing(a.dtype), *(a[:, place::4] for place in range(4)))
    return _pruned(ops.concatenate([first, second], axis=1), positions)


def _mapping(derivative: Derivative) -> Op:
    return Op(
        "prune_2_4",
        lambda expression, x, *_: tuple(x.replace(dtype=dtype) for dtype in expression.outputs),
        lambda backend, expression, inputs, outputs: backend.map(expression, inputs, outputs),
        derivative=derivative,
    )


@derivative(reads_result)
def _spread_back(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    kept = (zeros_beside(call.inputs[0]) if x is None else x for x in g[:2])
    return list(apply(_SPREAD, _spreading(call.inputs[0].dtype), *kept, call.result[2]))


@derivative(lambda *_: (2,))
def _chosen_back(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    def at(places: Array) -> Array:
        found = zeros_beside(call.inputs[0])
        for place, x in enumerate(g):
            found = found if x is None else ops.where(places == place, x, found)
        return found

    positions = call.operands[2]
    return [at(positions & 3), at(positions >> 2), None]


_CHOOSE, _SPREAD = _mapping(_spread_back), _mapping(_chosen_back)


@cache
def _choosing(dtype: DType) -> Expression:
    def choose(*four: Any) -> tuple[Element, ...]:
        size_of = integers.magnitude if dtype.kind in "iu" else lambda x: functions.absolute(computable(x))
        sizes, ranks = [size_of(x) for x in four], [constant(uint8, 0)] * 4
        for later in range(4):
            for earlier in range(later):
                loses = ~(sizes[later] <= sizes[earlier]) & (sizes[earlier] == sizes[earlier])
                ranks[earlier] += convert(loses, uint8)
                ranks[later] += convert(~loses, uint8)
        is_kept = [rank < 2 for rank in ranks]
        first = select(is_kept[0], 0, select(is_kept[1], 1, constant(uint8, 2)))
        second = select(is_kept[3], 3, select(is_kept[2], 2, constant(uint8, 1)))
        return kept_term(first, four), kept_term(second, four), first | (second << 2)

    return record(choose, *(dtype,) * 4)


@cache
def _spreading(dtype: DType) -> Expression:
    def spread(first: Element, second: Element, positions: Value) -> tuple[Element, ...]:
        zero = cast(constant(uint8, 0), dtype)
        return tuple(
            where(positions & 3 == place, first, where(positions >> 2 == place, second, zero))
            for place in range(4)
        )

    return record(spread, dtype, dtype, uint8)


def _expanded(values: Array, positions: Array) -> Array:
    rows, groups = positions.shape
    places = apply(_SPREAD, _spreading(values.dtype), values[:, :groups], values[:, groups:], positions)
    return ops.stack(places, axis=-1).reshape(rows, 4 * groups)


def _rule(_: None, values: Spec, b: Spec, positions: Spec) -> Spec:
    shape = product_shape("matmul", (values.shape[0], 4 * positions.shape[1]), b.shape)
    return values.replace(shape, matmul_output_dtype(values.dtype, b.dtype, b.default_float))


def _prepare(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch | None:
    override = getattr(backend, "gemm_2_4", None)
    if override is None or any(x.size == 0 for x in inputs):
        return None
    return override(contraction_of(None, outputs[0].dtype), inputs, outputs)


PRUNED_MATMUL = Op(
    "matmul",
    _rule,
    _prepare,
    on_status=lambda _, options, inputs: warn_of_clamping(
        "matmul", _rule(options, *inputs).dtype, takes_dtype=False
    ),
    composed=lambda _, values, b, positions: ops.matmul(_expanded(values, positions), b),
    derivative=COMPOSED,
)
