"""What a backend's primitives take and return."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from numr.core.spec import Spec

#: Takes the inputs' storage and then the outputs', and returns a status: 0, or what its primitive says.
Launch: TypeAlias = Callable[..., int]
Specs: TypeAlias = tuple[Spec, ...]
HostArray: TypeAlias = np.ndarray[Any, Any]


class Deferred(int):
    """What a GPU's launch may return: a status that is known only once the host waits for the device."""

    def then(self, handler: Callable[[int], None]) -> None:
        """Have `handler` called with the status, as a `Late`, if it proves to be other than 0."""
        raise NotImplementedError


class Late(int):
    """A status that a GPU reported. The operands may have changed since, so it brings a `detail`."""

    detail: int
