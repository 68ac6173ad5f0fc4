"""Gradients, and products with a Jacobian. Forward mode is the transpose of reverse mode."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numr import ops
from numr.autograd.tape import Tape, Tracked, custom_calls
from numr.contract import is_inexact
from numr.core.array import Array
from numr.core.spec import Spec
from numr.core.tracing import Traced, plain_spec, tapes
from numr.graph.graph import Graph
from numr.graph.recording import record_call
from numr.graph.signatures import as_input, device_of, is_input
from numr.graph.trace import Trace
from numr.graph.trees import flatten, map_leaves
from numr.ops.gradients import zeros_beside

Places: TypeAlias = int | Sequence[int]


class Pullback:
    """A function that has run on a tape, and can give the gradients of its arguments from its results'."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        primals: Sequence[Any],
        has_aux: bool,
        is_transposing: bool = False,
    ) -> None:
        leaves, self.input_tree = flatten(tuple(primals))
        self.name, self._tape, device = name, Tape(name, is_transposing), device_of(leaves)
        tape, given = self._tape, [_differentiable(name, leaf, device) for leaf in leaves]
        self._inputs = [tape.track(x) for x, _ in given]
        self.input_specs = [x._spec for x in self._inputs]
        tapes.count += 1
        calls = custom_calls.count
        try:
            traced = (tape.argument(x, kind) for x, (_, kind) in zip(self._inputs, given, strict=True))
            self._take_apart(function(*self.input_tree.build(traced)), has_aux, device)
        except BaseException:
            tape.close(is_failing=True)
            raise
        finally:
            tapes.count -= 1
        tape.close()
        self.has_custom_rules = custom_calls.count > calls

    def _take_apart(self, returned: Any, has_aux: bool, device: Any) -> None:
        tape, self.aux = self._tape, None
        if has_aux:
            if not isinstance(returned, tuple | list) or len(returned) != 2:
                raise TypeError(
                    f"{self.name}: with has_aux=True, the function must return a pair (value, aux)"
                )
            returned, self.aux = returned[0], map_leaves(tape.primal_of, returned[1])
        leaves, self.output_tree = flatten(returned)
        arrays = [_as_array(self.name, x, device) for x in leaves]
        self.outputs = list(map(tape.primal_of, arrays))
        self.output_specs = [plain_spec(x._spec) for x in self.outputs]
        self._outputs = list(map(tape.value_of, arrays))

    @property
    def value(self) -> Any:
        return self.output_tree.build(self.outputs)

    def pull(self, cotangents: Sequence[Array | None], keeps: bool = True) -> list[Array]:
        pairs = zip(self._outputs, cotangents, strict=True)
        seeds = [(x, g) for x, g in pairs if isinstance(x, Tracked) and g is not None]
        return self._tape.pull_back(seeds, self._inputs, keeps)

    def transposed(self) -> Callable[[Sequence[Array | None]], list[Array]]:
        """Return the function from the arguments' tangents to the results'. An integer's is zero."""
        places = [at for at, spec in enumerate(self.output_specs) if is_inexact(spec.dtype)]

        def pull(*cotangents: Array) -> list[Array]:
            given = dict(zip(places, cotangents, strict=True))
            return self.pull([given.get(at) for at in range(len(self.outputs))])

        # The pullback is linear, so any point serves.
        origin = [zeros_beside(self.output_specs[at]) for at in places]
        back = Pullback(self.name, pull, origin, False, is_transposing=True)

        def push(tangents: Sequence[Array | None]) -> list[Array]:
            found = dict(zip(places, back.pull(tangents), strict=True))
            return [found[at] if at in found else ops.zeros_like(x) for at, x in enumerate(self.outputs)]

        return push

    def __call__(self, cotangent: Any) -> tuple[Any, ...]:
        leaves = self.output_tree.leaves_of(self.name, cotangent, "the cotangent")
        pairs = zip(leaves, self.output_specs, strict=True)
        return self.input_tree.build(self.pull([like(self.name, "a cotangent", *pair) for pair in pairs]))


def _as_array(name: str, leaf: Any, device: Any) -> Array:
    if not is_input(leaf) and not isinstance(leaf, int):
        raise TypeError(f"{name}: the function must return arrays, not a {type(leaf).__name__}; see has_aux")
    if isinstance(leaf, Traced) and isinstance(leaf.tracer, Trace):
        leaf.tracer.check_open()
    return ops.asarray(leaf, device=device)[()] if isinstance(leaf, int) else as_input(leaf, device)[0]


def _differentiable(name: str, leaf: Any, device: Any) -> tuple[Array, type[Traced]]:
    x, kind = as_input(leaf, device) if is_input(leaf) else (None, Traced)
    if x is None or not is_inexact(x.dtype):
        what = f"a Python {type(leaf).__name__}" if x is None else f"an array of {x.dtype}"
        raise TypeError(
            f"{name}: only floats and complex numbers have derivatives, not {what}. "
            "Convert it to a float, or leave it out of the arguments that are differentiated"
        )
    return x, kind


def like(name: str, what: str, value: Any, spec: Spec) -> Array | None:
    """Return a tangent or a cotangent for such an array. None is zero."""
    if value is None or not is_inexact(spec.dtype):
        return None
    x = value if isinstance(value, Array) else ops.asarray(value, device=spec.device)
    if x.shape != spec.shape or x.device is not spec.device:
        raise ValueError(
            f"{name}: {what} of shape {x.shape} on {x.device} belongs to an array of shape {spec.shape} "
            f"on {spec.device}; they must be alike"
        )
    if x.dtype.kind == "c" and spec.dtype.kind != "c":
        raise TypeError(f"{name}: {what} is complex, but belongs to an array of {spec.dtype}")
    return x.astype(spec.dtype, copy=False)


def pullback_at(
    name: str,
    function: Callable[..., Any],
    argnums: Places,
    has_aux: bool,
    arguments: Sequence[Any],
    keywords: Any,
) -> Pullback:
    """Run the function with the arguments at those places traced."""
    given = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(arguments) <= at < len(arguments) for at in given):
        raise TypeError(f"{name}: argnums={argnums}, but the call has {len(arguments)} positional arguments")
    places = [at % len(arguments) for at in given]
    if len(set(places)) < len(places):
        raise ValueError(f"{name}: argnums={argnums} names an argument twice")

    def of_chosen(*chosen: Any) -> Any:
        replaced = dict(zip(places, chosen, strict=True))
        return function(*(replaced.get(at, x) for at, x in enumerate(arguments)), **keywords)

    return Pullback(name, of_chosen, [arguments[at] for at in places], has_aux)


def transformed(name: str, function: Callable[..., Any], argnums: Places, result: Callable[..., Any]) -> Any:
    """Return the derived function under the other's name. That of a graph is a graph."""
    if not callable(function):
        raise TypeError(f"{name}: the first argument must be a function, not a {type(function).__name__}")
    places = argnums if isinstance(argnums, Sequence) else [argnums]
    if not all(type(at) is int for at in places):
        raise TypeError(f"{name}: argnums is an int or a sequence of them, not {argnums!r}")
    if isinstance(function, Graph):
        result.__name__ = f"{name}({function.name})"
        return record_call(name, result, function.signature, keeps_state=True)
    return functools.wraps(function, updated=())(result)


def _value_and_grad(
    name: str, fun: Callable[..., Any], argnums: Places, has_aux: bool, holomorphic: bool
) -> Any:
    def both(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        back = pullback_at(name, fun, argnums, has_aux, arguments, keywords)
        _check_scalar(name, back, holomorphic)
        (spec,) = back.output_specs
        found = back.pull([ops.ones((), spec.dtype, device=spec.device)[()]], keeps=False)
        gradients = back.input_tree.build(map(ops.conj, found) if holomorphic else found)
        value = (back.value, back.aux) if has_aux else back.value
        return value, gradients[0] if isinstance(argnums, int) else gradients

    return both


def _check_scalar(name: str, back: Pullback, holomorphic: bool) -> None:
    if back.output_tree.kind is not None:
        raise TypeError(f"{name}: the function must return one number, not {back.output_tree}; see has_aux")
    (spec,) = back.output_specs
    if spec.shape:
        raise TypeError(
            f"{name}: the function must return a scalar, not an array of shape {spec.shape}; "
            "take its sum(), or use jacobian() or vjp()"
        )
    if not is_inexact(spec.dtype):
        raise TypeError(f"{name}: the function returns {spec.dtype}, which has no derivative")
    if holomorphic and any(x.dtype.kind != "c" for x in (spec, *back.input_specs)):
        raise TypeError(f"{name}: holomorphic=True needs complex arguments and a complex result")
    if spec.dtype.kind == "c" and not holomorphic:
        raise TypeError(
            f"{name}: the function returns {spec.dtype}; return a real number, or pass holomorphic=True"
        )


def value_and_grad(
    fun: Callable[..., Any], argnums: Places = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """As `grad`, but the function returns `(value, gradient)`, or `((value, aux), gradient)`.

    >>> value_and_grad(lambda x: x * x)(3.0)
    (Array(9.), Array(6.))
    """
    name = "value_and_grad"
    return transformed(name, fun, argnums, _value_and_grad(name, fun, argnums, has_aux, holomorphic))


def grad(
    fun: Callable[..., Any], argnums: Places = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """Return the function that gives the gradient of a scalar function, for the arguments at `argnums`.

    Each may be an array, a float, or a nest of them. With `has_aux`, `fun` returns `(value, aux)` and the
    result is `(gradient, aux)`. A complex gradient points uphill: it is the conjugate of JAX's. With
    `holomorphic`, it is the complex derivative.

    >>> import numr as nr
    >>> grad(lambda x: (x * x).sum())(nr.asarray([1.0, 2.0]))
    Array([2., 4.])
    """
    both = _value_and_grad("grad", fun, argnums, has_aux, holomorphic)

    def gradient(*arguments: Any, **keywords: Any) -> Any:
        value, found = both(*arguments, **keywords)
        return (found, value[1]) if has_aux else found

    return transformed("grad", fun, argnums, gradient)


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `fun(*primals)`, and the function from a cotangent `w` to `Jᴴw` for each argument; then any aux.

    >>> value, pull = vjp(lambda x, y: x * y, 2.0, 3.0)
    >>> value, pull(1.0)
    (Array(6.), (Array(3.), Array(2.)))
    """
    back = Pullback("vjp", fun, primals, has_aux)
    return (back.value, back, back.aux) if has_aux else (back.value, back)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `fun(*primals)`, and its derivative along the tangents; then any aux.

    >>> jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 0.0))
    (Array(6.), Array(3.))
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("jvp: the primals and the tangents must each be in a tuple, one for each argument")
    back = Pullback("jvp", fun, primals, has_aux)
    pairs = zip(back.input_tree.leaves_of("jvp", tangents, "the tangents"), back.input_specs, strict=True)
    directions = [like("jvp", "a tangent", *pair) for pair in pairs]
    found = back.output_tree.build(back.transposed()(directions))
    return (back.value, found, back.aux) if has_aux else (back.value, found)
