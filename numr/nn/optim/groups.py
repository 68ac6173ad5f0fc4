"""Parameters that share their settings."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from numr import ops
from numr.contract import int64
from numr.core.array import Array
from numr.core.tracing import Traced, tracer_of
from numr.graph.state import current
from numr.graph.trees import flatten
from numr.nn.module import Versioned
from numr.nn.operands import as_number

#: The greatest value of each setting. None is negative.
_MOST = {"lr": math.inf, "weight_decay": math.inf, "eps": math.inf, "momentum": 1, "dampening": 1, "betas": 1}


def _setting(name: str) -> property:
    return property(lambda self: self[name], lambda self, value: self.__setitem__(name, value))


class ParamGroup(Versioned):
    """Some parameters, with the settings in which they differ from their optimiser's.

    A setting is an attribute, and also an item, such as `group["lr"]`. It may change between steps, and a
    compiled step then needs no new recording. Inside a compiled function it is an array, and may be set too.

    >>> import numr as nr
    >>> layer = nr.nn.Linear(2, 2)
    >>> biases = ParamGroup([layer.bias], weight_decay=0)
    >>> optimizer = nr.nn.optim.AdamW([ParamGroup([layer.weight]), biases], lr=0.1)
    >>> biases.lr /= 2
    >>> [(group.lr, group.weight_decay) for group in optimizer.param_groups]
    [(0.1, 0.01), (0.05, 0.0)]
    """

    lr, weight_decay, betas, eps, momentum, dampening = map(
        _setting, ("lr", "weight_decay", "betas", "eps", "momentum", "dampening")
    )

    def __init__(self, params: Any, **settings: Any) -> None:
        #: Python's numbers, until an optimiser moves them to the device, where a compiled step can read them.
        self._settings: dict[str, Any] = {}
        self._params = parameters_in(params)
        self._steps: Array | None = None
        #: By its name, what the optimiser keeps for each parameter.
        self._kept: dict[str, tuple[Array, ...]] = {}
        for name, value in settings.items():
            self[name] = value

    @property
    def params(self) -> tuple[Array, ...]:
        return self._params

    @property
    def steps(self) -> Any:
        """How many steps have been taken."""
        steps = self._steps
        return steps[()] if isinstance(steps, Traced) else 0 if steps is None else int(steps)

    def __getitem__(self, name: str) -> Any:
        if name == "params":
            return self.params
        value = self._array(name)
        if isinstance(value, Traced):
            return tuple(value) if value.ndim else value[()]
        return (tuple(value.tolist()) if value.ndim else float(value)) if isinstance(value, Array) else value

    def __contains__(self, name: object) -> bool:
        return name == "params" or name in vars(self)["_settings"]

    def __setitem__(self, name: str, value: Any) -> None:
        if self._steps is None:
            self._settings[name] = checked(name, value)
            return
        target, value = self._array(name), checked(name, value)
        if name == "momentum" and not self._kept and (isinstance(value, Traced) or value):
            raise ValueError("SGD: a group that was made with momentum=0 keeps no velocities, so it stays 0")
        for place, x in zip(((0,), (1,)) if target.ndim else [...], flatten(value)[0], strict=True):
            target[place] = x.to_device(target.device) if isinstance(x, Array) else x

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(_unknown(name, vars(self)["_settings"] or _MOST))
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        shown = "".join(f", {name}={self[name]!r}" for name in self._settings)
        return f"ParamGroup({len(self._params)} arrays{shown})"

    def _array(self, name: str) -> Any:
        settings = vars(self)["_settings"]  # whose entries never change once there is an optimiser
        if name not in settings:
            raise _UnknownSettingError(_unknown(name, settings))
        return current(settings[name])

    def _completed(self, optimizer: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """Return all the settings that the group would have under this optimiser."""
        if self._steps is not None:
            raise ValueError(f"{optimizer}: the ParamGroup belongs to another optimiser; make a new one")
        if unknown := [x for x in self._settings if x not in defaults]:
            raise TypeError(f"{optimizer}: {_unknown(unknown[0], defaults)}")
        return {**defaults, **self._settings}

    def _start(self, settings: Mapping[str, Any], kept: dict[str, tuple[Array, ...]]) -> None:
        device = self._params[0].device if self._params else None
        self._settings = {name: ops.array(x, device=device) for name, x in settings.items()}
        self._kept, self._steps = kept, ops.zeros((), int64, device=device)


class _UnknownSettingError(KeyError, AttributeError):
    """A setting is both an item and an attribute."""


def _unknown(name: str, known: Mapping[str, Any]) -> str:
    return f"{name!r} is not among the group's settings ({', '.join(known)})"


def checked(name: str, value: Any) -> Any:
    """Return a setting as a float or a pair of them. A recorded one has no value to check."""
    if name not in _MOST:
        raise TypeError(f"ParamGroup: {_unknown(name, _MOST)}")

    def number(x: Any) -> Any:
        if isinstance(x, Array) and not x.shape:
            if isinstance(x, Traced):
                return x
            x = float(x)
        x = as_number("optim", name, x, 0, _MOST[name])
        if x == _MOST[name] and name not in ("momentum", "dampening"):
            raise ValueError(f"optim: {name} must be less than {x}")
        return x

    if name != "betas":
        return number(value)
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"optim: betas must be a pair of numbers, not {value!r}")
    return tuple(map(number, value))


def listed(params: Any) -> Any:
    """Return a nest that can be read twice."""
    if isinstance(params, set | frozenset):
        raise TypeError("optim: the parameters must have an order, which a set lacks")
    is_view = isinstance(params, Iterator | type({}.values()))
    return list(params) if is_view else params


def parameters_in(params: Any) -> tuple[Array, ...]:
    leaves = tuple(flatten(listed(params))[0])
    if tracer_of(leaves):
        raise TypeError("optim: make the optimiser outside the function that is compiled or differentiated")
    for at, x in enumerate(leaves):
        if not isinstance(x, Array) or x.dtype.kind != "f":
            found = f"an array of {x.dtype}" if isinstance(x, Array) else f"a {type(x).__name__}"
            raise TypeError(f"optim: parameter {at} must be a numr array of real floats, not {found}")
        if not x._is_writable():
            raise ValueError(f"optim: parameter {at} cannot be changed in place; pass a copy() of it")
    return leaves
