"""NumPy's controls of floating-point warnings, which numr never issues."""

from __future__ import annotations

import contextlib
from typing import Literal, TypeAlias

__all__ = ["errstate", "geterr", "seterr"]

Treatment: TypeAlias = Literal["ignore", "warn"] | None


def seterr(
    all: Treatment = None,
    divide: Treatment = None,
    over: Treatment = None,
    under: Treatment = None,
    invalid: Treatment = None,
) -> dict[str, str]:
    """Accept "ignore" or "warn" for floating-point events, and change nothing: numr never reports them.

    NumPy's other treatments are a ValueError. The result is the treatment that each event really gets.

    >>> seterr(divide="ignore")
    {'divide': 'ignore', 'over': 'ignore', 'under': 'ignore', 'invalid': 'ignore'}
    """
    _check_treatments("seterr", all=all, divide=divide, over=over, under=under, invalid=invalid)
    return geterr()


def geterr() -> dict[str, str]:
    """Return the treatment of each floating-point event, which is always "ignore".

    >>> geterr()["over"]
    'ignore'
    """
    return dict.fromkeys(("divide", "over", "under", "invalid"), "ignore")


class errstate(contextlib.ContextDecorator):
    """A context, or a decorator, that takes what `seterr` takes and likewise changes nothing.

    >>> import numr as nr
    >>> with errstate(divide="ignore"):
    ...     1 / nr.asarray([0.0])
    Array([inf])
    """

    def __init__(
        self,
        *,
        all: Treatment = None,
        divide: Treatment = None,
        over: Treatment = None,
        under: Treatment = None,
        invalid: Treatment = None,
    ) -> None:
        _check_treatments("errstate", all=all, divide=divide, over=over, under=under, invalid=invalid)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass


def _check_treatments(name: str, **treatments: Treatment) -> None:
    for event, treatment in treatments.items():
        if treatment not in (None, "ignore", "warn"):
            raise ValueError(
                f"{name}: {event}={treatment!r} is not possible, as numr never reports floating-point "
                "events; use 'ignore', and test the result with isfinite()"
            )
