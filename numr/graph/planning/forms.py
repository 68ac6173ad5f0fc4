"""What an operation asks of its backend, which is found by preparing it on a backend that only listens."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeAlias

from numr.core.backend import Backend, Specs
from numr.core.op import Op, View
from numr.core.shapes import Shape
from numr.gpu.statuses import may_be_true
from numr.graph.calls import Inner
from numr.graph.graph import Graph, Node
from numr.ops.functional import TRANSFER, WRITE, Steps
from numr.scalar.contractions import Contraction
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid


@dataclass(frozen=True)
class Mapped:
    expression: Expression


@dataclass(frozen=True)
class Reduced:
    monoid: Monoid
    expression: Expression
    axes: tuple[int, ...]


@dataclass(frozen=True)
class Multiplied:
    contraction: Contraction


@dataclass(frozen=True)
class Launched:
    """Any other primitive."""

    #: The output may be the very storage of the first input.
    works_in_place: bool = False


@dataclass(frozen=True)
class Viewed:
    view: View
    options: Any


@dataclass(frozen=True)
class Written:
    """Its inputs are the base, and then the value or else the operands of an expression that gives it."""

    steps: Steps
    expression: Expression | None = None
    #: The expression first takes what was in the place.
    reads_place: bool = False


class Region(NamedTuple):
    """A map that fills the indices `box` of a result."""

    box: tuple[range, ...]
    expression: Expression
    #: For each operand: its place among the task's inputs, the index of its view if it needs one, its shape.
    operands: tuple[tuple[int, Any, Shape], ...]
    #: One more operand, a uint32, if the expression takes it.
    flags: int | None


@dataclass(frozen=True)
class Pieced:
    """Maps over disjoint regions, which together fill the result. None of them works in place."""

    regions: tuple[Region, ...]


@dataclass(frozen=True)
class Called:
    """A graph whose work is kept apart. Once it is compiled, it has a schedule."""

    graph: Graph
    schedule: Any = None


@dataclass(frozen=True)
class Composed:
    """An operation that may run others, and so takes arrays and allocates for itself."""


Form: TypeAlias = Mapped | Reduced | Multiplied | Launched | Viewed | Written | Pieced | Called | Composed
#: The forms that fill row-major memory which the plan gives them.
Filling: TypeAlias = Mapped | Reduced | Multiplied | Launched | Written | Pieced


class _OtherPrimitiveError(Exception):
    """Stops an operation that wants more of the listener than it has."""


@dataclass(frozen=True)
class _Request:
    form: Form
    inputs: Specs
    outputs: Specs

    def __call__(self, *_: Any) -> NoReturn:
        raise _OtherPrimitiveError


class _Listener:
    def __init__(self, backend: Backend) -> None:
        self._backend, self.dtypes, self.default_float = backend, backend.dtypes, backend.default_float

    def __getattr__(self, name: str) -> Any:
        getattr(self._backend, name)  # an override that the backend lacks must be missing here too
        if name in _HEARD:
            return partial(_request, _HEARD[name])
        raise _OtherPrimitiveError


def _request(form: Any, *arguments: Any) -> _Request:
    *options, inputs, outputs = arguments
    return _Request(form(*options), tuple(inputs), tuple(outputs))


#: Overrides that are planned as launches. To ask the backend itself would compile kernels that fusing drops.
_SELDOM_DECLINED = (
    *("convolve_images", "convolve_transposed", "convolve_for_weights", "pool"),
    *("normalize", "normalize_gradient", "softmax", "softmax_gradient"),
    *("batch_norm_training", "batch_norm_gradient", "frozen_norm_gradient"),
    *("cross_entropy", "cross_entropy_gradient"),
)
_HEARD = {
    "map": Mapped,
    "reduce": Reduced,
    "gemm": Multiplied,
    **dict.fromkeys(("scatter", "scatter_integers"), lambda *_: Launched(works_in_place=True)),
    **dict.fromkeys(_SELDOM_DECLINED, lambda *_: Launched()),
}


def form_of(node: Node, inputs: Specs, outputs: Specs) -> Form:
    if isinstance(node.op, View):
        return Viewed(node.op, node.options)
    if isinstance(node.options, Inner):
        return Called(node.options.graph)
    if node.op is WRITE:
        return Written(node.options.steps)
    return _heard(node.op, node.options, inputs, outputs) or (Composed() if node.op.composed else Launched())


def _heard(op: Op, options: Any, inputs: Specs, outputs: Specs) -> Form | None:
    """Return the primitive whose launch is the operation's, with nothing before or after it."""
    listener: Any = _Listener(outputs[0].device._unwrapped)
    try:
        launch: Any = op.prepare(listener, options, inputs, outputs)
    except _OtherPrimitiveError:
        return None
    is_direct = isinstance(launch, _Request) and (launch.inputs, launch.outputs) == (inputs, outputs)
    return launch.form if is_direct else None


def forms_of(graph: Graph) -> list[Form]:
    specs = graph.specs
    return [
        form_of(node, tuple(specs[x] for x in node.inputs), tuple(specs[x] for x in node.outputs))
        for node in graph.nodes
    ]


def may_report(op: Op | View | None, form: Form) -> bool:
    """Return whether it might raise or warn, in which case it must run even if its results are not used."""
    match form:
        case Reduced(monoid):
            return any(may_be_true(monoid.finish, -at) for at in range(1, len(monoid.finish.outputs)))
        case Multiplied(contraction):
            return contraction.dtype.kind in "iu"
        case Launched():
            return isinstance(op, Op) and op.on_status is not None
        case Called(graph):
            return any(map(may_report, (node.op for node in graph.nodes), forms_of(graph)))
        case Composed():
            return op is not TRANSFER
    return False
