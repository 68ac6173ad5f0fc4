"""What a backend's primitives take and return."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from numr.core.spec import Spec

#: Takes the inputs' storage and then the outputs', and returns a status: 0, or what its primitive says.
Launch: TypeAlias = Callable[..., int]
Specs: TypeAlias = tuple[Spec, ...]
HostArray: TypeAlias = np.ndarray[Any, Any]
