"""The base of every layer and model."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np

from numr import ops
from numr.contract import DTypeLike, as_dtype
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.device import Device, DeviceLike
from numr.core.tracing import Traced, TracedScalar, tapes, tracer_of
from numr.graph.guards import opened
from numr.graph.state import Stateful, cannot_rebind, current, keepers
from numr.nn.pickling import Pickled
from numr.nn.structure import Member, Members, Skeleton, check_entries


class Versioned(Pickled, Stateful):
    """A pickle of one says which release's attributes it has."""

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        if keepers.outermost:
            raise TypeError(
                f"{keepers.outermost.name}: a copy of a {type(self).__name__} would keep its present values. "
                "Copy it outside the function, or use stop_gradient(model)"
            )
        return super().__getstate__()


class Module(Versioned):
    """A function with named parameters. Subclass it, assign its parts, and define `forward`.

    Each attribute that is an array of floats is a parameter, also within tuples, lists, dicts and other
    modules. `register_buffer` adds an array that is saved but not trained, as one of integers always is. An
    array whose name starts with an underscore is neither. The gradient for a module is a copy of it, with
    gradients for parameters.

    >>> import numr as nr
    >>> class Scale(Module):
    ...     def __init__(self):
    ...         self.factor = nr.asarray(2.0)
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> model = Scale()
    >>> model(5.0), nr.grad(lambda model: model(5.0))(model).factor
    (Array(10.), Array(5.))
    """

    #: Dropout and batch norm act on it. Set it with `train` and `eval`.
    training = True
    #: The buffers that a load can do without.
    _optional: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if any(vars(x).get("__slots__") for x in cls.__mro__):
            raise TypeError(
                f"{cls.__name__}: a Module finds its parameters in __dict__, so it cannot have slots"
            )

    def forward(self, *arguments: Any, **keywords: Any) -> Any:
        """Compute the result. Calling the module calls this."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.forward(*arguments, **keywords)

    def __setattr__(self, name: str, value: Any) -> None:
        if type(value) is Scalar or isinstance(value, np.ndarray):
            value = ops.array(value)  # so that it can be trained, and loaded
        if tapes.count and self._original is not None:
            self._pass_on(name, value)
        super().__setattr__(name, value)

    def _pass_on(self, name: str, value: Any) -> None:
        """A derivative works on a copy, whose changes would otherwise be lost."""
        old = vars(self).get(name)
        if isinstance(old, Traced) or value is current(old):
            return
        if not tracer_of(tuple(opened(value)[0])):
            setattr(self._original, name, value)
        elif isinstance(old, Array):
            raise cannot_rebind("grad", self, name)

    def register_buffer(self, name: str, value: ArrayLike | None) -> None:
        """Set an attribute to an array that checkpoints hold, but that has no gradient."""
        setattr(self, name, value if isinstance(value, Array | None) else ops.array(value))
        if name not in (known := vars(self).get("_buffers", ())):
            self._buffers = (*known, name)

    def named_parameters(self) -> Iterator[tuple[str, Array]]:
        """Give each parameter once, with a name such as "blocks.0.weight"."""
        return _named(Members(self).parameters)

    def parameters(self) -> Iterator[Array]:
        """Give each parameter once."""
        return (x for _, x in self.named_parameters())

    def named_buffers(self) -> Iterator[tuple[str, Array]]:
        """Give each buffer once, with its name."""
        return _named(Members(self).buffers)

    def buffers(self) -> Iterator[Array]:
        """Give each buffer once."""
        return (x for _, x in self.named_buffers())

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        """Give this module, under the name "", and each within it."""
        return _named(Members(self).modules)

    def modules(self) -> Iterator[Module]:
        """Give this module, and each within it."""
        return (x for _, x in self.named_modules())

    def apply(self, function: Callable[[Module], object]) -> Self:
        """Call the function on each module, inner ones first, to initialise them for example."""
        for module in _inner_first(Members(self).modules):
            function(module)
        return self

    def train(self, mode: bool = True) -> Self:
        """Set `training`, here and in every module within. Any that overrides this method has it called."""
        if type(mode) is not bool:
            raise TypeError(f"train: the mode is True or False, not a {type(mode).__name__}")
        done = set[int]()
        for module in self.modules():
            if id(module) in done:
                continue
            if module is self or type(module).train is Module.train:
                module.training = mode
            else:
                module.train(mode)
                done.update(map(id, module.modules()))
        return self

    def eval(self) -> Self:
        """The same as `train(False)`."""
        return self.train(False)

    def state_dict(self) -> dict[str, Array]:
        """Return the parameters and buffers by name. They are not copies."""
        members = Members(self)
        return dict(_named([*members.parameters, *members.buffers]))

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        """Copy values into all the parameters and buffers. If any does not fit, none is changed."""
        name, own, members, given = "load_state_dict", self.state_dict(), Members(self), dict[str, Array]()
        for key, value in state.items():
            x, first = ops.asarray(value), members.first_name(str(key))
            if (other := given.setdefault(first, x)) is not x and not ops.array_equal(other, x):
                raise ValueError(f"{name}: {first} is tied to another entry, but their values differ")
        for key in members.spared(given):
            own.pop(key, None)
        check_entries(name, own, {key: x.shape for key, x in given.items()})
        owners = {x._owned() for x in own.values()}
        for key, target in own.items():
            x = given[key]
            if not ops.can_cast(x.dtype, target.dtype, "same_kind"):
                raise TypeError(f"{name}: {key} is {x.dtype}, which its {target.dtype} array cannot hold")
            if not target._is_writable():
                raise ValueError(f"{name}: the module's {key} is read-only")
            is_shared = x is not target and x._owner in owners
            given[key] = x.astype(target.dtype, copy=is_shared).to_device(target.device)
        for key, target in own.items():
            target[...] = given[key]

    def to(self, device: DeviceLike | DTypeLike | None = None, dtype: DTypeLike | None = None) -> Self:
        """Move all the arrays, and convert the real floats. Make the optimiser afterwards.

        A buffer, such as a running variance, is made no narrower than float32.
        """
        if dtype is None and _is_dtype(device):
            device, dtype = None, device
        members, place = Members(self), None if device is None else Device(cast("DeviceLike", device))
        kind = None if dtype is None else as_dtype(dtype)
        if kind is not None and kind.kind != "f":
            raise TypeError(f"to: the dtype must be a real float, not {kind}")
        wide = kind and ops.promote_types(kind, "float32")

        def moved(x: Array, dtype: Any) -> Array:
            dtype = dtype if dtype is not None and x.dtype.kind == "f" else x.dtype
            if place is not None and dtype not in x.device._backend.dtypes:
                x = x.to_device(place)
            return x.astype(dtype, copy=False).to_device(place or x.device)

        new = {id(x): moved(x, wide) for _, x in members.buffers}
        new.update((id(x), moved(x, kind)) for _, x in (*members.hidden, *members.parameters))
        for _, module in members.modules:
            for name, value in list(vars(module).items()):
                leaves, tree = opened(value)
                if any(new.get(id(x), x) is not x for x in leaves):
                    setattr(module, name, tree.build(new.get(id(x), x) for x in leaves))
        return self

    def extra_repr(self) -> str:
        """Return the settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        return _described(Members(self).modules)

    def _as_tree(self) -> tuple[list[Array], Skeleton]:
        members = Members(self)
        return [current(x) for _, x in members.parameters], members.skeleton()

    @classmethod
    def _from_tree(cls, skeleton: Skeleton, parameters: Sequence[Any]) -> Module:
        # The gradient of one number is a scalar, which `*=` in a loop would not change.
        return skeleton.filled([x.copy() if type(x) in (Scalar, TracedScalar) else x for x in parameters])


def _named(members: Sequence[Member]) -> Iterator[tuple[str, Any]]:
    return iter([(name, current(x)) for name, x in members])


def _is_dtype(value: Any) -> bool:
    try:
        as_dtype(value)
    except (TypeError, ValueError):
        return False
    return value is not None


def _branches(modules: Sequence[Member]) -> Iterator[Sequence[Member]]:
    """Give each module that is directly within the first, followed by those within it."""
    inner = list(modules[1:])
    while inner:
        count = 1 + sum(x.name.startswith(f"{inner[0].name}.") for x in inner)
        yield inner[:count]
        del inner[:count]


def _inner_first(modules: Sequence[Member]) -> list[Module]:
    return [*(x for branch in _branches(modules) for x in _inner_first(branch)), modules[0].value]


def _described(modules: Sequence[Member]) -> str:
    """The first module is the outermost, and each comes before those within it."""
    (path, module), *inner = modules
    lines = [settings] if (settings := module.extra_repr()) and inner else []
    lines += [f"({x[0].name.removeprefix(f'{path}.')}): {_described(x)}" for x in _branches(modules)]
    body = "\n" + textwrap.indent("\n".join(lines), "  ") + "\n" if lines else settings
    return f"{type(module).__name__}({body})"
