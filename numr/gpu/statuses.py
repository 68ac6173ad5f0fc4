"""What kernels report, read only when the host next waits for the device."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

import numpy as np

from numr.core.errors import mark_as_late
from numr.core.launch import Deferred, HostArray, Late
from numr.gpu.views import View
from numr.scalar.expression import Expression

SLOTS = 2048
_attaching = threading.RLock()


class Pending(Deferred):
    """A launch's status. Its kernels take `slot`: two int64 words, a code and a detail."""

    slot: View
    found: Late | None = None
    handler: Callable[[int], None] | None = None

    def then(self, handler: Callable[[int], None]) -> None:
        with _attaching:  # another thread may be settling it
            self.handler, found = handler, self.found
        if found:
            handler(found)

    def settle(self, code: int, detail: int) -> None:
        found = Late(code)
        found.detail = detail
        with _attaching:
            self.found, handler = found, self.handler
        if handler:
            handler(found)


class Board:
    """Zeroed slots on the device, and the statuses that have been given them."""

    def __init__(self, make_slots: Callable[[], View]) -> None:
        self._make_slots = make_slots
        self._pages: list[View] = []
        self._slots: list[View] = []
        self.pending: list[Pending] = []
        #: The boards of recordings that have been replayed since the host last waited.
        self.replayed: list[Board] = []

    @property
    def is_full(self) -> bool:
        return len(self.pending) >= SLOTS

    def take(self) -> Pending:
        at = len(self.pending)
        if at == len(self._slots):
            if at % SLOTS == 0:
                self._pages.append(self._make_slots())
            self._slots.append(self._pages[-1][at % SLOTS])
        status = Pending(1)
        status.slot = self._slots[at]
        self.pending.append(status)
        return status

    def copies(self) -> list[tuple[View, HostArray]]:
        """Return the slots that are in use, each page with room for it on the host."""
        count = len(self.pending)
        pages = [self._pages[first // SLOTS][: count - first] for first in range(0, count, SLOTS)]
        return [(page, np.empty(page.shape, page.dtype)) for page in pages]


def deliver(reports: Sequence[tuple[Pending, int, int]]) -> None:
    """Issue every warning, and then raise the first error."""
    errors = []
    for status, code, detail in reports:
        try:
            status.settle(code, detail)
        except Exception as error:
            errors.append(error)
    if errors:
        mark_as_late(errors[0])
        try:
            raise errors[0]
        finally:
            errors.clear()  # a cycle through the traceback would keep the caller's arrays


def may_be_true(expression: Expression, output: int) -> bool:
    """Return whether a flag, counted from the last output as -1, is anything but the constant False."""
    result = expression.body.results[output]
    return not any(x.results == (result,) and x[::4] == ("constant", 0) for x in expression.body.steps)
