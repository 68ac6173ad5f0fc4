"""A recorded function's arguments: arrays and floats are its inputs, and all else is part of the program."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np

from numr.contract import complex_dtype
from numr.core.array import Array, Scalar
from numr.core.device import Device
from numr.core.spec import Spec, spec_of
from numr.core.tracing import Traced, TracedNumber, TracedScalar, plain_spec
from numr.graph.state import Stateful
from numr.graph.trees import Tree, flatten
from numr.ops.conversion import CPU, asarray
from numr.ops.operands import from_number

#: A Python number stands for an input only if none of it is cut off.
_KINDS_THAT_HOLD: dict[type, str] = {int: "iufc", float: "fc", complex: "c"}


@dataclass(frozen=True)
class Input:
    """As an example, it stands for an array of which only this is known."""

    spec: Spec
    kind: type[Traced]


class Static(NamedTuple):
    """The kind tells apart values that are equal."""

    kind: Hashable
    value: Hashable


class _Identical(Static):
    """A module is only itself, even if it is a dataclass that compares its fields."""

    def __hash__(self) -> int:
        return id(self.value)


def _kind_of(value: Any) -> Hashable:
    """Return what `==` overlooks, at any depth: 1 is not True or 1.0, and 0.0 is not -0.0."""
    kind: type = type(value)
    if isinstance(value, float | complex | np.inexact):
        return kind, math.copysign(1, value.real), math.copysign(1, value.imag)
    if isinstance(value, Stateful):
        return kind, id(value)
    if isinstance(value, tuple):
        return kind, *map(_kind_of, value)
    if isinstance(value, frozenset):
        return kind, frozenset((x, _kind_of(x)) for x in value)
    if is_dataclass(kind) and kind.__eq__ is not object.__eq__:
        return kind, *(_kind_of(getattr(value, x.name)) for x in fields(kind) if x.compare)
    return kind


def device_of(leaves: Sequence[Any]) -> Device:
    """Return where the host's values among these go."""
    specs = (x._spec if isinstance(x, Array) else x.spec for x in leaves if isinstance(x, Array | Input))
    return next((x.device for x in specs if x.device is not CPU), CPU)


def is_input(leaf: Any) -> bool:
    if isinstance(leaf, type | str):  # `np.float32` and NumPy's strings have `__array__` too
        return False
    return isinstance(leaf, Array | float | complex | np.ndarray | np.generic) or hasattr(leaf, "__array__")


def as_input(leaf: Any, device: Device) -> tuple[Array, type[Traced]]:
    """Return an argument as an array, and the kind of traced array that stands for it."""
    if isinstance(leaf, Array):
        return leaf, TracedNumber if type(
            leaf
        ) is TracedNumber else Traced if leaf._is_mutable else TracedScalar
    if type(leaf) in (float, complex):
        real = device._backend.default_float
        spec = spec_of((), complex_dtype(real) if type(leaf) is complex else real, device)
        return from_number(leaf, spec, Scalar), TracedNumber
    x = asarray(leaf, device=device)
    return (x[()], TracedScalar) if isinstance(leaf, np.generic) else (x, Traced)


class Signature(NamedTuple):
    """All that a recording depends on, so it keys a cache of them."""

    #: Of `(arguments, keywords)`.
    tree: Tree
    leaves: tuple[Input | Static, ...]
    static_places: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls,
        name: str,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        static: Collection[int] = (),
        whole: Callable[[Any], bool] | None = None,
    ) -> tuple[Signature, list[Array]]:
        """Return it, and the inputs. What is at the `static` places, or is `whole`, is taken by value."""
        given = [_Whole(x) if at in static else x for at, x in enumerate(arguments)]
        leaves, tree = flatten((tuple(given), dict(keywords)), whole)
        device, described, arrays = device_of(leaves), list[Input | Static](), []
        for leaf in leaves:
            if isinstance(leaf, Input):
                described.append(leaf)
            elif is_input(leaf):
                x, kind = as_input(leaf, device)
                described.append(Input(plain_spec(x._spec), kind))
                arrays.append(x)
            else:
                described.append(_static(name, leaf.value if isinstance(leaf, _Whole) else leaf))
        return cls(tree, tuple(described), frozenset(static)), arrays

    @property
    def inputs(self) -> list[Input]:
        return [x for x in self.leaves if isinstance(x, Input)]

    def filled(self, inputs: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the arguments and the keywords, with these for the inputs."""
        given = iter(inputs)
        return self.tree.build(next(given) if isinstance(x, Input) else x.value for x in self.leaves)

    def arrays(self, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> list[Array]:
        """Return the inputs of a call, which must be like the recorded one."""
        leaves, arrays = self.tree.leaves_of(name, (tuple(arguments), dict(keywords)), "the arguments"), []
        for at, (leaf, wanted) in enumerate(zip(leaves, self.leaves, strict=True)):
            if isinstance(wanted, Static):
                if _kind_of(leaf) != wanted.kind or leaf != wanted.value:
                    raise ValueError(
                        f"{name}: it was recorded for {wanted.value!r}, not {leaf!r}; record it again"
                    )
                continue
            spec = wanted.spec
            is_number = spec.dtype.kind in _KINDS_THAT_HOLD.get(type(leaf), "")
            x = from_number(leaf, spec.replace(()), Scalar) if is_number else as_input(leaf, spec.device)[0]
            if (x.shape, x.dtype, x.device) != (spec.shape, spec.dtype, spec.device):
                raise ValueError(
                    f"{name}: input {at} was recorded as {spec.dtype}{list(spec.shape)} on {spec.device}, "
                    f"but is {x.dtype}{list(x.shape)} on {x.device}; record it again, or use numr.compile"
                )
            arrays.append(x)
        return arrays


class _Whole:
    def __init__(self, value: Any) -> None:
        self.value = value


def _static(name: str, value: Any) -> Static:
    if isinstance(value, Stateful):
        return _Identical(_kind_of(value), value)
    try:
        hash(value)
    except TypeError:
        raise TypeError(
            f"{name}: an argument that is no array or float is part of the program, so it must be hashable, "
            f"and a {type(value).__name__} is not"
        ) from None
    return Static(_kind_of(value), value)
