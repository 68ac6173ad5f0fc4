"""Looking up labels and tokens. Unlike an index, a negative one is out of range."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from numr import ops
from numr.contract import int64, uint64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import NO_FLOAT_RESULTS, Call, Gradient, derivative
from numr.core.errors import OperandError
from numr.core.launch import Late
from numr.core.op import Op
from numr.core.primitives.indexing import BAD_INDEX, MOST_INDEX_ARRAYS, Selection
from numr.core.shapes import unravel
from numr.ops.indexing.operations import GATHER
from numr.ops.mapping import binary, elementwise
from numr.ops.signatures import Signature
from numr.scalar.language import convert, select


class Labelling(NamedTuple):
    """How an error is worded: the function, what one of its integers is, and what they choose among."""

    name: str
    one: str
    among: str
    ignore_index: int | None = None

    def problem(self, label: int, count: int) -> str:
        signed = (label + 2**63) % 2**64 - 2**63
        excuse = "" if self.ignore_index is None else f", and is not ignore_index ({self.ignore_index})"
        return f"{self.name}: the {self.one} {signed} is out of range for {count} {self.among}{excuse}"


class LabelError(OperandError, IndexError):
    """Users know it only as an IndexError. The labels are the second operand."""

    def __init__(self, labelling: Labelling, element: int, count: int) -> None:
        super().__init__(f"{labelling.name}: a {labelling.one} is out of range for {count} {labelling.among}")
        self._labelling, self._element, self._count = labelling, element, count

    def describe(self, operands: Sequence[Array]) -> None:
        label = operands[1][unravel(self._element, operands[1].shape)].item()
        self.args = (self._labelling.problem(label, self._count),)

    def __reduce__(self) -> tuple[object, ...]:
        return IndexError, self.args


def refuse_label(labelling: Labelling, status: int, count: int) -> NoReturn:
    """Raise for the status of a gather."""
    if isinstance(status, Late):
        raise IndexError(labelling.problem(status.detail, count))
    raise LabelError(labelling, (status - BAD_INDEX) // MOST_INDEX_ARRAYS, count)


_UNLESS_IGNORED = elementwise(
    lambda label, ignored: convert(select(label == ignored, 0, label), uint64),
    lambda *_: Signature((int64, int64), uint64),
    "positions",
    derivative=NO_FLOAT_RESULTS,
)


def as_positions(labels: Array, ignore_index: int = 0) -> Array:
    """Return unsigned labels, in which a negative one is too large for any axis, and an ignored one is 0."""
    return binary(_UNLESS_IGNORED, labels, ignore_index)


@derivative(lambda *_: (1,))
def _of_look_up(g: Array, call: Call) -> Sequence[Gradient]:
    _, selection, frozen = call.options
    if frozen is not None:
        g = ops.where((call.operands[1] == frozen)[..., None], 0, g)
    return ops.indexing.derivatives.of_gather(g, call._replace(options=selection))


#: `x, positions`. The options are a `Labelling`, a `Selection`, and a row that takes no gradient, or None.
LOOK_UP = Op(
    "look_up",
    lambda options, *inputs: GATHER.rule(options[1], *inputs),
    lambda backend, options, inputs, outputs: backend.gather(options[1], inputs, outputs),
    lambda status, options, inputs: refuse_label(options[0], status, inputs[0].shape[options[1].indexed[0]]),
    derivative=_of_look_up,
)


def look_up(
    labelling: Labelling, selection: Selection, x: Array, positions: Array, frozen: int | None = None
) -> Array:
    """Return the elements of `x` that `positions`, from `as_positions`, select."""
    return apply(LOOK_UP, (labelling, selection, frozen), x, positions)
