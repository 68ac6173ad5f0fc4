"""Recording a function as a graph."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from numr.core.array import Array, Owner, wrap
from numr.core.op import Op, View
from numr.core.spec import Spec
from numr.core.tracing import Traced, TracedScalar, all_recordings, plain_spec, recordings
from numr.graph.graph import Graph, Node, Result
from numr.graph.guards import Attributes
from numr.graph.signatures import Signature, is_input
from numr.graph.state import Held, first_overlap, keepers
from numr.graph.trace import Trace, Value, Variable
from numr.graph.trees import flatten
from numr.ops.conversion import asarray


class _Numbered(Variable):
    __slots__ = ("maker", "number")

    def __init__(self, spec: Spec, number: int, maker: str) -> None:
        self._spec, self.number, self.maker = spec, number, maker


class Recorder(Trace):
    def __init__(self, name: str, borrows: bool) -> None:
        super().__init__(name)
        #: The constants that share memory which only numr can write, each with its owner and its writes.
        self.borrowed: list[tuple[Array, Owner, int]] | None = [] if borrows else None
        self.specs: list[Spec] = []
        self.nodes: list[Node] = []
        self.constants: dict[int, Array] = {}
        #: The arrays that have become constants, by id and count of writes.
        self._seen: dict[tuple[int, int], tuple[int, weakref.ref[Array]]] = {}
        self.attributes = Attributes(name)
        #: The memory of each constant.
        self._copied: set[Owner] = set()
        #: By id, each array of state, its first value, and what stands for it.
        self._state: dict[int, tuple[Array, _Numbered, Traced]] = {}

    def stand_in(self, array: Array) -> Array:
        if id(array) not in self._state:
            first = self.fresh(array._spec, "a module's array")
            self._state[id(array)] = array, first, (x := self.array(first, Traced))
            x._owner.refusal = None if array._is_writable() else "the target is read-only"
        return self._state[id(array)][2]

    def state(self) -> tuple[Held, ...]:
        """Return the arrays of state that the function has used, once it has returned."""
        found = [
            Held(array, first.number, None if (last := self.value_of(x)) is first else self.number_of(last))
            for array, first, x in self._state.values()
        ]
        if any(x.after is not None for x in found) and first_overlap([x.array for x in found]):
            raise ValueError(
                f"{self.name}: the function changes a module's arrays, two of which are views of one memory. "
                "Keep just one, and take the view where it is used"
            )
        if stale := [x.array for x in found if x.after is not None and x.array._owned() in self._copied]:
            raise ValueError(
                f"{self.name}: the function changes a module's {stale[0].dtype}{list(stale[0].shape)}, and "
                "also uses it through a variable from outside, which would keep the old values. "
                "Take it from the module inside the function"
            )
        return tuple(found)

    def fresh(self, spec: Spec, maker: str) -> _Numbered:
        self.specs.append(spec)
        return _Numbered(spec, len(self.specs) - 1, maker)

    def number_of(self, value: Value) -> int:
        if isinstance(value, _Numbered):
            return value.number
        assert isinstance(value, Array)
        owner = value._owned() if value._is_mutable else None
        key = id(value), owner.writes if owner else 0
        number, seen = self._seen.get(key, (0, None))
        is_known = seen is not None and seen() is value
        if not is_known or (
            owner and owner.is_exposed and self.constants[number].tobytes() != value.tobytes()
        ):
            number = self.fresh(plain_spec(value._spec), "").number
            self._copied.update([owner] if owner else ())
            self.constants[number], self._seen[key] = self._kept(value), (number, weakref.ref(value))
        return number

    def _kept(self, x: Array) -> Array:
        if isinstance(x, Traced):
            return x.tracer.alone(x, Traced if x._is_mutable else TracedScalar)
        if not x._is_mutable:
            return x
        if self.borrowed is not None and not (owner := x._owned()).is_exposed:
            self.borrowed.append((wrap(x._storage, x._spec), owner, owner.writes))
            return self.borrowed[-1][0]
        # What is broadcast stays so, and takes no room.
        distinct = x[(*(slice(None) if stride else slice(1) for stride in x.strides), ...)].copy()
        return wrap(x.device._backend.broadcast(distinct._storage, x.shape), x._spec)

    def compute(self, op: Op | View, options: Any, values: Sequence[Value], view: Spec | None = None) -> Any:
        inputs = tuple(map(self.number_of, values))
        options = plain_spec(options) if isinstance(options, Spec) else options
        ruled = view if isinstance(op, View) else op.rule(options, *[self.specs[x] for x in inputs])
        specs: Any = ruled if isinstance(ruled, tuple) else (ruled,)
        made = tuple(self.fresh(plain_spec(spec), f"the result of {op.name}") for spec in specs)
        self.nodes.append(Node(op, options, inputs, tuple(x.number for x in made)))
        return made if isinstance(ruled, tuple) else made[0]

    def result_of(self, leaf: Any) -> Result:
        if not isinstance(leaf, Array) and not (is_input(leaf) and hasattr(leaf, "dtype")):
            return Result("object", leaf)
        x = leaf if isinstance(leaf, Array) else asarray(leaf)
        return Result("array" if x._is_mutable else "scalar", self.number_of(self.value_of(x)))

    def explain_reading(self, value: Value, function: str) -> str:
        maker = value.maker if isinstance(value, _Numbered) else "a traced array"
        if function == "bool":
            return (
                f"{self.name}: Python cannot branch on {maker}, which has no value while it is recorded. "
                "Choose with numr.where(), or pass what decides as an int, a bool or a static argument"
            )
        return (
            f"{function}: this needs the values of {maker}, perhaps for a shape, and there are none under "
            f"{self.name}. Keep shapes fixed, as numr.where() does in place of a mask, and use numr's own "
            "functions; or do this step outside, and pass in its result"
        )


def record_call(
    name: str,
    function: Callable[..., Any],
    signature: Signature,
    borrows: bool = False,
    keeps_state: bool = False,
) -> Graph:
    """`name` is the public function that records. Outer traces' arrays may be among the constants.

    A graph that is run at once `borrows` its constants, unless the function turns out to change one.
    One that `keeps_state` takes modules' arrays as further inputs, unless an outer recording has done so.
    """
    recorder = Recorder(name, borrows)
    inputs = [recorder.fresh(x.spec, "an argument") for x in signature.inputs]
    arguments, keywords = signature.filled(
        [recorder.argument(value, x.kind) for value, x in zip(inputs, signature.inputs, strict=True)]
    )
    recordings.count += 1
    all_recordings.append(None)
    outer = keepers.outermost
    keepers.outermost = outer or (recorder if keeps_state else None)
    try:
        leaves, tree = flatten(function(*arguments, **keywords))
        results, state = tuple(map(recorder.result_of, leaves)), recorder.state()
        noted = recorder.attributes.finished()
        del leaves
    except BaseException:
        recorder.close(is_failing=True)
        raise
    finally:
        recordings.count -= 1
        all_recordings.pop()
        keepers.outermost = outer
    recorder.close()
    for constant, owner, writes in recorder.borrowed or ():
        if owner.writes != writes or owner.is_exposed:
            return _recorded_again(name, function, signature, [x[1] for x in recorder.borrowed or ()])
        constant._owner = owner
    label = getattr(function, "__name__", None) or getattr(function, "name", type(function).__name__)
    numbers = (*(x.number for x in inputs), *(x.before for x in state))
    body = tuple(recorder.specs), numbers, recorder.constants, tuple(recorder.nodes)
    return Graph(str(label), signature, *body, results, tree, state, *noted)


def _recorded_again(
    name: str, function: Callable[..., Any], signature: Signature, owners: list[Owner]
) -> Graph:
    """A second run is like the first only if the arrays that it changes are its own."""
    writes = [x.writes for x in owners]
    graph = record_call(name, function, signature)
    if writes != [x.writes for x in owners]:
        raise TypeError(
            f"{name}: the function uses an array that outlives it and then changes it, so it cannot be run "
            "again. Return the new values instead"
        )
    return graph


def record(function: Callable[..., Any], /, *examples: Any, **keywords: Any) -> Graph:
    """Return the `Graph` of what the function does with arguments like these. Nothing is computed from them.

    Arrays and floats, in any nest of tuples, lists and dicts, are the graph's inputs. Other arguments, and
    arrays that the function finds elsewhere, are fixed as they are now, but for those of a module.

    >>> import numr as nr
    >>> graph = record(lambda x, rate: x - rate * x, nr.zeros(2), 0.1)
    >>> graph(nr.asarray([2.0, 4.0]), 0.5)
    Array([1., 2.])
    """
    if not callable(function):
        raise TypeError(f"record: the first argument must be a function, not a {type(function).__name__}")
    return record_call("record", function, Signature.of("record", examples, keywords)[0], keeps_state=True)
