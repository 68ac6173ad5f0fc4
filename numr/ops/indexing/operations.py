"""The operations under all indexing: gather, scatter, and the map of a ready expression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

from numr.contract import DType, bool_, uint64
from numr.core.apply import apply, apply_into
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import NO_FLOAT_RESULTS, Derivative
from numr.core.errors import OperandError
from numr.core.late import ops
from numr.core.launch import Late
from numr.core.op import Op
from numr.core.primitives.indexing import BAD_INDEX, FLAGGED, MOST_INDEX_ARRAYS, Mode, Selection
from numr.core.shapes import MOST_DIMENSIONS, Shape, broadcast_together, broadcasts_to, unravel
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.casting import CAST
from numr.ops.conversion import CPU
from numr.ops.mapped import Elementwise
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.scalar.language import constant

#: Up to this many values are cast beforehand, by a kernel that other operations share.
_FEW_VALUES = 1 << 14

#: What an update does to integers, where any order gives one result. A sum raises its flag if it overflows.
Commuting: TypeAlias = Literal["sum", "count", "max", "min"]
_ScatterOptions: TypeAlias = tuple[Selection, Expression | None, Commuting | None]


@dataclass(frozen=True, eq=False, repr=False)
class Joining(Expression):
    """An update of floats, which says what it does for the sake of its derivative."""

    #: That of the element-wise function, or "assignment".
    name: str
    op: Elementwise | None = None
    is_unary: bool = False


class Picked(NamedTuple):
    """The elements of `x` that index arrays select. `name` and `axes` are as the caller knows them."""

    name: str
    x: Array
    selection: Selection
    indices: Sequence[Array]
    axes: Sequence[int]

    @property
    def shape(self) -> Shape:
        return _selected_shape(self.selection, self.x._spec, [index._spec for index in self.indices])

    def of(self, x: Array) -> Picked:
        """Return the same selection from another array."""
        return Picked(self.name, x, *self[2:])


class SelectionError(OperandError, IndexError):
    """A kernel's status. A caller words it in its own terms; from a graph, it is the error itself."""

    def __init__(self, name: str, status: int, selection: Selection, shape: Shape) -> None:
        self.name, self.status, self.selection = name, status, selection
        super().__init__(f"{name}: an index is out of bounds for an array of shape {shape}")

    def describe(self, operands: Sequence[Array]) -> None:
        if self.status != FLAGGED:
            axes = self.selection.indexed
            picked = Picked(self.name, operands[0], self.selection, operands[-len(axes) :], axes)
            self.args = out_of_range(picked, self).args

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexError, self.args


class _MisfitError(Exception):
    """Carries the shapes of a value and of a selection that it does not broadcast to."""


@cache
def selection_of(
    ndim: int, indexed: tuple[int, ...], index_ndim: int, place: int, mode: Mode = "raise"
) -> Selection:
    """Return the selection in which the index arrays' axes come after `place` of the kept ones."""
    kept = [axis for axis in range(ndim) if axis not in indexed]
    if len(indexed) > MOST_INDEX_ARRAYS:
        raise IndexError(f"at most {MOST_INDEX_ARRAYS} axes can be indexed by arrays, not {len(indexed)}")
    if len(kept) + index_ndim > MOST_DIMENSIONS:
        raise IndexError(f"the result of this index would have over {MOST_DIMENSIONS} dimensions")
    pairs = tuple((axis, at if at < place else at + index_ndim) for at, axis in enumerate(kept))
    return Selection(indexed, pairs, len(kept) + index_ndim, len(kept) - place, mode)


@cache
def selection_along(ndim: int, axis: int) -> Selection:
    """Return the selection by one index array that runs beside `x` on every other axis."""
    return Selection((axis,), tuple((at, at) for at in range(ndim) if at != axis), ndim, 0)


def _selected_shape(selection: Selection, x: Spec, indices: Sequence[Spec]) -> Shape:
    if len(indices) == 1 and not selection.kept and len(indices[0].shape) == selection.ndim:
        return indices[0].shape
    kept = [1] * selection.ndim
    for axis, place in selection.kept:
        kept[place] = x.shape[axis]
    shapes = [index.shape + (1,) * selection.trailing for index in indices]
    try:
        return broadcast_together("index", [tuple(kept), *shapes])
    except ValueError:
        listed = " and ".join(str(index.shape) for index in indices)
        partner = "together" if len(indices) > 1 else f"against an array of shape {x.shape}"
        raise IndexError(f"indices of shape {listed} do not broadcast {partner}") from None


def _scatter_rule(options: _ScatterOptions, x: Spec, values: Spec, *indices: Spec) -> Spec:
    shape = _selected_shape(options[0], x, indices)
    if values.shape and not broadcasts_to(values.shape, shape):
        raise _MisfitError(values.shape, shape)
    return x.replace(x.shape)


def _map_rule(expression: Expression, *inputs: Spec) -> Spec | Specs:
    shape = broadcast_together("index", [x.shape for x in inputs])
    outputs = tuple(inputs[0].replace(shape, dtype) for dtype in expression.outputs)
    return outputs if len(outputs) > 1 else outputs[0]


def _prepare_scatter(backend: Backend, options: _ScatterOptions, inputs: Specs, outputs: Specs) -> Launch:
    selection, update, commuting = options
    override = getattr(backend, "scatter_integers", None) if commuting else None
    launch = override and override(selection, commuting, inputs, outputs)
    return launch or backend.scatter(selection, update, inputs, outputs)


def _raise_status(name: str, status: int, selection: Selection, x: Spec, indices: Specs) -> NoReturn:
    """A GPU reports a bad index when the caller is gone, so the error is worded from the specs alone."""
    if not isinstance(status, Late) or status == FLAGGED:
        raise SelectionError(name, status, selection, x.shape)
    which = status - BAD_INDEX
    found = status.detail % 2**64 if indices[which].dtype is uint64 else status.detail
    size = x.shape[selection.indexed[which]]
    raise IndexError(f"{name}: index {found} is out of bounds for an axis with size {size}")


GATHER = Op(
    "gather",
    lambda selection, x, *indices: x.replace(_selected_shape(selection, x, indices)),
    lambda backend, selection, inputs, outputs: backend.gather(selection, inputs, outputs),
    lambda status, selection, inputs: _raise_status("index", status, selection, inputs[0], inputs[1:]),
    derivative=Derivative(
        lambda g, call: ops.indexing.derivatives.of_gather(g, call), lambda _, needs: range(1, len(needs))
    ),
)
SCATTER = Op(
    "assignment",
    _scatter_rule,
    _prepare_scatter,
    lambda status, options, inputs: _raise_status("assignment", status, options[0], inputs[0], inputs[2:]),
    derivative=Derivative(
        lambda g, call: ops.indexing.derivatives.of_scatter(g, call),
        lambda options, needs: ops.indexing.derivatives.read_by_scatter(options, needs),
    ),
)
#: Its options are the expression. It has no rule, so it is not for floats that depend on other floats.
MAP = Op(
    "assignment",
    _map_rule,
    lambda backend, expression, inputs, outputs: backend.map(expression, inputs, outputs),
    derivative=NO_FLOAT_RESULTS,
)


def gather(picked: Picked) -> Array:
    """Return a copy of the picked elements."""
    try:
        return apply(GATHER, picked.selection, picked.x, *picked.indices)
    except SelectionError as status:
        raise out_of_range(picked, status) from None


def scatter(
    picked: Picked, values: Array, update: Expression | None = None, commuting: Commuting | None = None
) -> bool:
    """Write the values, or join them by `update`, in place and in order. Return the update's flag."""
    name, x, selection, indices, _ = picked
    spec, given = x._spec, values._spec
    extra = len(given.shape) - selection.ndim
    if extra > 0 and given.shape[:extra] == (1,) * extra:
        values = values.reshape(given.shape[extra:])
    if update is None and given.dtype is not spec.dtype:
        # A GPU sorts the indices for an update, but not for a plain assignment.
        if given.size <= _FEW_VALUES or spec.device is not CPU:
            values = apply(CAST, (spec.dtype, False, None), values)
        else:
            update = _overwriting(spec.dtype, given.dtype)
    # `apply_into` copies what overlaps the target, unless it is the very same view.
    operands = [
        apart_from(x, each) if each._spec.shape == spec.shape else each for each in (values, *indices)
    ]
    try:
        apply_into(SCATTER, (selection, update, commuting), x, x, *operands)
    except _MisfitError as error:
        message = "{}: a value of shape {} does not fit the selection's shape {}"
        raise ValueError(message.format(name, *error.args)) from None
    except SelectionError as status:
        if status.status != FLAGGED:
            raise out_of_range(picked, status) from None
        return True
    return False


def apart_from(target: Array, operand: Array) -> Array:
    """Return the operand, or a copy if writing the target might change it."""
    device = target._spec.device
    if isinstance(target, Traced) or isinstance(operand, Traced) or operand._spec.device is not device:
        return operand
    return operand if device._backend.overlap(operand._storage, target._storage) == "none" else operand.copy()


def out_of_range(picked: Picked, status: SelectionError) -> IndexError:
    element, which = divmod(status.status - BAD_INDEX, MOST_INDEX_ARRAYS)
    index, size = picked.indices[which], picked.x.shape[picked.selection.indexed[which]]
    found = index[unravel(element, index.shape)].item()
    where = f"axis {picked.axes[which]} with size {size}"
    return IndexError(f"{picked.name}: index {found} is out of bounds for {where}")


def unflagged(element: Any) -> tuple[Any, Any]:
    """Return the results of an update that never raises its flag."""
    return element, constant(bool_, False)


def joining(function: Callable[[Any, Any], Any], target: DType, source: DType, *what: Any) -> Joining:
    """Return the update that casts a function of an element and a value. `what` is as in `Joining`."""
    found = record(lambda element, value: unflagged(cast(function(element, value), target)), target, source)
    return Joining(found.inputs, found.outputs, found.body, *what)


@cache
def _overwriting(target: DType, source: DType) -> Expression:
    return joining(lambda _, value: value, target, source, "assignment")
