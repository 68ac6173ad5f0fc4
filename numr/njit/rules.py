"""How a function says what it returns inside `@njit`, where only dtypes and dimensions are known.

A rule lists the parameters that it supports, or takes them all as `**options`. One annotated `Operand` takes
an array or a number. Any other arrives as its value if that is a constant, as an `Operand` if it is an array,
as a tuple of such, or else as `RunTime`. A rule's TypeError becomes a TypingError. Errors of shape are left
to the call, which raises as it does outside.
"""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from numr.contract import DType

_Rule = TypeVar("_Rule", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operand:
    """An array, or with no dimensions a number."""

    dtype: DType
    ndim: int


@dataclass(frozen=True)
class RunTime:
    """An option whose value is not known yet. `kind` is int, bool, float or str."""

    kind: type


@dataclass
class Routine:
    name: str
    #: Returns an `Operand`, or a tuple or a named tuple of them.
    rule: Callable[..., Any]
    through: Callable[..., Any] | None = None
    takes_sparse: bool = False

    @cached_property
    def public(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(self.name)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.public)

    @property
    def run(self) -> Callable[..., Any]:
        return self.through or self.public


ROUTINES: dict[str, Routine] = {}


def rule(
    *names: str, through: Callable[..., Any] | None = None, takes_sparse: bool = False
) -> Callable[[_Rule], _Rule]:
    """Make this the rule of the functions with these public names.

    `through` runs in their place. If they take a sparse matrix, it is one of the operands.
    """

    def register(function: _Rule) -> _Rule:
        ROUTINES.update({name: Routine(name, function, through, takes_sparse) for name in names})
        return function

    return register


def constant(name: str, value: Any) -> Any:
    """Return an option that decides the type of the result."""
    if isinstance(value, RunTime | Operand):
        raise TypeError(f"{name} decides the type of the result, so it must be a constant")
    return value


def check_kind(name: str, value: Any, *kinds: type | None) -> None:
    """Refuse an option that is none of these kinds. A tuple's members must be ints."""
    kind = value.kind if isinstance(value, RunTime) else None if value is None else type(value)
    if kind not in kinds:
        wanted = " or ".join(
            "None" if x is None else "a tuple of ints" if x is tuple else x.__name__ for x in kinds
        )
        found = "None" if kind is None else "an array" if kind is Operand else kind.__name__
        raise TypeError(f"{name} must be {wanted}, not {found}")
    for member in value if kind is tuple else ():
        check_kind(f"each member of {name}", member, int)
