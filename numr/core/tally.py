"""Counting the work that each backend is given."""

from __future__ import annotations

import contextlib
import inspect
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from numr.core import device as register
from numr.core.device import Device
from numr.core.op import forget_prepared_calls


class Tally:
    """What happened inside `with tally()`. Each field counts by `(backend, name)`."""

    def __init__(self) -> None:
        #: Launches, by primitive.
        self.kernels: Counter[tuple[str, str]] = Counter()
        #: Copies to ("upload") and from ("download") a device other than the CPU.
        self.transfers: Counter[tuple[str, str]] = Counter()
        #: Work for a device that ran on the CPU, by function.
        self.handovers: Counter[tuple[str, str]] = Counter()

    def __repr__(self) -> str:
        lines = [
            f"{backend} {field}: "
            + ", ".join(f"{n} {x}" for (at, x), n in sorted(counts.items()) if at == backend)
            for field, counts in vars(self).items()
            for backend in sorted({at for at, _ in counts})
        ]
        return "\n".join(lines) or "nothing ran"


_open: list[Tally] = []
_lock = threading.RLock()


@contextlib.contextmanager
def tally() -> Iterator[Tally]:
    """Count the kernels, transfers and hand-overs to the CPU of every thread, until the block ends.

    >>> import numr as nr
    >>> x = nr.asarray([1.0, 2.0])
    >>> with tally() as t:
    ...     total = (x * x + x).sum()
    >>> t
    cpu kernels: 2 map, 1 reduce
    >>> t.kernels["cpu", "map"], t.transfers.total()
    (2, 0)
    """
    counts = Tally()
    with _lock:
        _open.append(counts)
        if len(_open) == 1:
            _watch(_Counting)
    try:
        yield counts
    finally:
        with _lock:
            _open.remove(counts)
            if not _open:
                _watch(None)


def count_handover(device: Device, function: str) -> None:
    """Note that `function` did on the CPU what was asked of another device."""
    _count("handovers", device.name, function)


def _watch(wrapper: Callable[[str, Any], Any] | None) -> None:
    """Counting launches are prepared afresh and dropped afterwards, so other calls pay nothing."""
    register.wrap_backends(wrapper)
    forget_prepared_calls()


def _count(field: str, backend: str, name: str) -> None:
    with _lock:
        for counts in _open:
            getattr(counts, field)[backend, name] += 1


def _counted(function: Callable[..., Any], *what: str) -> Callable[..., Any]:
    def counted(*arguments: Any) -> Any:
        _count(*what)
        return function(*arguments)

    return counted


class _Counting:
    """Stands in for a backend."""

    def __init__(self, name: str, backend: Any) -> None:
        self._name, self._backend = name, backend

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._backend, name)
        if name in ("upload", "download") and self._name != "cpu":
            return _counted(member, "transfers", self._name, name)
        if not _is_primitive(member):
            return member

        @wraps(member)
        def prepare(*arguments: Any, **keywords: Any) -> Any:
            launch = member(*arguments, **keywords)
            return launch and _counted(launch, "kernels", self._name, name)

        return prepare


def _is_primitive(member: Any) -> bool:
    """A primitive's parameters end with the specs of its inputs and outputs."""
    return callable(member) and "outputs" in inspect.signature(member).parameters
