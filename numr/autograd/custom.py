"""Changing how a function is differentiated: not at all, by recomputing it, or by the user's rule."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numr.autograd.saving import restored
from numr.autograd.tape import Tape, custom_calls
from numr.autograd.transforms import Pullback, like
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Derivative, Gradient, derivative, reads_nothing, reads_operands
from numr.core.op import Op
from numr.core.tracing import Traced, plain_spec, tracer_of
from numr.graph import interpreter
from numr.graph.calls import Inner, graph_call, recorded_inner
from numr.graph.signatures import as_input, device_of
from numr.graph.trees import Tree, flatten, map_leaves
from numr.ops.functional import STOP_GRADIENT
from numr.ops.gradients import zeros_beside


def _copied(x: Any) -> Any:
    return x.copy() if isinstance(x, np.ndarray) or (isinstance(x, Array) and x._is_mutable) else x


def stop_gradient(x: Any) -> Any:
    """Return a copy of the values, which every derivative takes as constants. `x` may be a nest of arrays.

    >>> import numr as nr
    >>> nr.grad(lambda x: x * stop_gradient(x))(3.0)
    Array(3.)
    """

    def stopped(leaf: Any) -> Any:
        if not isinstance(leaf, Traced):
            return _copied(leaf)  # as a traced one is, so that a later write does not reach it
        result = apply(STOP_GRADIENT, (leaf.dtype, False, None), leaf)
        return result._thawed() if leaf._is_mutable else result

    return map_leaves(stopped, x)


@derivative(reads_operands)
def _recomputing(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    places = [at for at, needed in enumerate(call.needs) if needed]

    def again(*chosen: Array) -> list[Array]:
        given = dict(zip(places, chosen, strict=True))
        return interpreter.run(call.options.graph, [given.get(at, x) for at, x in enumerate(call.operands)])

    back = Pullback("checkpoint", again, [call.operands[at] for at in places], False)
    found = dict(zip(places, back.pull(g, keeps=False), strict=True))
    return [found.get(at) for at in range(len(call.needs))]


CHECKPOINT = graph_call("checkpoint", _recomputing)


def checkpoint(fun: Callable[..., Any], *, static_argnums: int | Sequence[int] = ()) -> Callable[..., Any]:
    """Return `fun` in a form whose gradient keeps only its arguments, and runs it again.

    Under a derivative it is recorded, so it cannot branch on its arguments' values.

    >>> import numr as nr
    >>> nr.grad(checkpoint(lambda x: nr.sin(nr.sin(x))))(0.0)
    Array(1.)
    """
    static = {static_argnums} if isinstance(static_argnums, int) else set(static_argnums)

    @functools.wraps(fun, updated=())
    def recomputed(*arguments: Any, **keywords: Any) -> Any:
        if not tracer_of(tuple(flatten((arguments, keywords))[0])):
            return fun(*arguments, **keywords)
        graph, operands = recorded_inner("checkpoint", fun, arguments, keywords, static)
        return graph.returned(apply(CHECKPOINT, Inner(graph), *operands))

    return recomputed


@dataclasses.dataclass(frozen=True)
class _Named:
    name: str


class custom_vjp:
    """A function with a derivative of the user's, which `defvjp(fwd, bwd)` gives.

    `fwd(*arguments)` returns the result and any residuals. `bwd(residuals, g)` returns a tuple with each
    argument's gradient, or None for zero. The arguments at `nondiff_argnums` have none, and `bwd` takes
    them first.

    >>> import numr as nr
    >>> clipped = custom_vjp(lambda x: x)
    >>> clipped.defvjp(lambda x: (x, None), lambda _, g: (nr.clip(g, -1, 1),))
    >>> nr.grad(lambda x: 5 * clipped(x))(2.0)
    Array(1.)
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self._function, self._static = fun, sorted(nondiff_argnums)
        if any(at < 0 for at in self._static):
            raise ValueError(f"custom_vjp: nondiff_argnums count from the left, so cannot be {self._static}")
        self._name = f"custom_vjp({getattr(fun, '__name__', type(fun).__name__)})"
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """Give the two halves of the rule."""
        self._rules = fwd, bwd

    def _by_position(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> tuple[Any, ...]:
        bound = inspect.signature(self._function).bind(*arguments, **keywords)
        bound.apply_defaults()
        if named := [x for x in keywords if x in bound.kwargs]:
            raise TypeError(f"{self._name}: {named[0]} has no position, so the rule could not be given it")
        return bound.args

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords or getattr(self._function, "__defaults__", None):
            arguments = self._by_position(arguments, keywords)
        leaves, tree = flatten(tuple(x for at, x in enumerate(arguments) if at not in self._static))
        static = [arguments[at] for at in self._static]
        if tracer_of(tuple(flatten(static)[0])):
            raise TypeError(
                f"{self._name}: an argument at nondiff_argnums is traced; pass it as an ordinary one"
            )
        if (tracer := tracer_of(tuple(leaves))) is None:
            return self._function(*arguments)
        if self._rules is None:
            raise TypeError(f"{self._name}: it has no rule yet; call defvjp(fwd, bwd)")
        use = _Use(self, static, tree, leaves)
        custom_calls.count += 1
        if isinstance(tracer, Tape):
            return use.on_tape(tracer, leaves)
        graph, operands = recorded_inner(self._name, use.of_arrays, use.arrays_of(leaves), {})
        return graph.returned(apply(_CUSTOM, Inner(graph, use), *operands))


class _Use:
    """One call of a custom function, by the arrays among the leaves of its arguments."""

    def __init__(self, custom: custom_vjp, static: list[Any], tree: Tree, leaves: list[Any]) -> None:
        self._custom, self._static, self._tree, self.name = custom, static, tree, custom._name
        self._places = [at for at, x in enumerate(leaves) if isinstance(x, Array)]
        self._others = [None if isinstance(x, Array) else x for x in leaves]

    def arrays_of(self, leaves: Sequence[Any]) -> list[Array]:
        return [leaves[at] for at in self._places]

    def _arguments(self, arrays: Sequence[Array]) -> list[Any]:
        given = dict(zip(self._places, arrays, strict=False))
        arguments = list(self._tree.build(given.get(at, x) for at, x in enumerate(self._others)))
        for at, x in zip(self._custom._static, self._static, strict=True):
            arguments.insert(at, x)
        return arguments

    def of_arrays(self, *arrays: Array) -> Any:
        return self._custom._function(*self._arguments(arrays))

    def forward(self, arrays: Sequence[Array]) -> tuple[list[Array], Tree, Any]:
        assert self._custom._rules
        # The rules get copies and give them, since they may work in place or reuse a buffer.
        copies = list(map(_copied, arrays))
        pair = self._custom._rules[0](*self._arguments(copies))
        if any(x._is_mutable and x._owner and x._owner.writes for x in copies):
            raise ValueError(f"{self.name}: fwd cannot change its arguments; write to a copy()")
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"{self.name}: fwd must return a pair (result, residuals)")
        leaves, tree = flatten(pair[0])
        return [_copied(as_input(x, device_of(arrays))[0]) for x in leaves], tree, pair[1]

    def backward(self, g: Sequence[Array | None], call: Call, tree: Tree, residuals: Any) -> list[Gradient]:
        assert self._custom._rules
        if any(call.needs[len(self._places) :]):
            raise self._closing_over()
        specs = [x if not isinstance(x, Array) else plain_spec(x._spec) for x in call.result]
        seeds = [_copied(zeros_beside(spec) if x is None else x) for x, spec in zip(g, specs, strict=True)]
        tracers = {tracer_of((x,)) for x in seeds if x.dtype.kind in "fc"}
        cotangent = tree.build(seeds)
        found = self._custom._rules[1](*self._static, residuals, cotangent)
        if not isinstance(found, tuple | list) or len(found) != len(self._tree.children):
            raise TypeError(f"{self.name}: bwd must return a tuple of {len(self._tree.children)} gradients")
        leaves = [
            leaf
            for part, x in zip(self._tree.children, found, strict=True)
            for leaf in ([None] * part.size if x is None else part.leaves_of(self.name, x, "a gradient"))
        ]
        pairs = zip(self.arrays_of(leaves), call.inputs, strict=False)
        gradients = [_copied(like(self.name, "a gradient", *pair)) for pair in pairs]
        if len(tracers) == 1:  # otherwise bwd may rightly use only a seed that is constant
            self._check_transposable(tracers.pop(), gradients)
        return [*gradients, *[None] * (len(call.needs) - len(gradients))]

    def _check_transposable(self, tracer: Any, gradients: list[Array | None]) -> None:
        given = tuple(x for x in gradients if x is not None)
        if isinstance(tracer, Tape) and tracer.is_transposing and given and tracer_of(given) is not tracer:
            raise TypeError(
                f"{self.name}: forward mode needs a bwd that is linear in g, through numr's functions and "
                "not stop_gradient(). Return None for a zero, or use vjp()"
            )

    def on_tape(self, tape: Tape, leaves: list[Any]) -> Any:
        arrays = self.arrays_of(leaves)
        results, tree, residuals = self.forward(list(map(tape.primal_of, arrays)))
        kept, kept_tree = flatten(residuals)
        if (inner := tracer_of((*results, *kept))) and inner.level >= tape.level:
            raise self._closing_over()
        saved = [tape.saver.save(x) if isinstance(x, Array) else x for x in kept]

        def rule(g: Any, call: Call) -> list[Gradient]:
            return self.backward(g, call, tree, kept_tree.build(restored(saved, self.name)))

        values = list(map(tape.value_of, arrays))
        made = tape.note(_Named(self.name), Derivative(rule, reads_nothing), None, values, tuple(results))
        return tree.build(x if isinstance(x, Array) else tape.array(x) for x in made)

    def _closing_over(self) -> TypeError:
        return TypeError(
            f"{self.name}: it uses a traced array that is not among its arguments, so its rule could not "
            "give that gradient. Pass the array as an argument"
        )


@derivative(reads_operands)
def _by_custom_rule(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    """A graph keeps no residuals, so they are made again."""
    use = call.options.rule
    _, tree, residuals = use.forward(call.operands)
    return use.backward(g, call, tree, residuals)


_CUSTOM: Op = graph_call("custom_vjp", _by_custom_rule)
