"""What the launches and the kernels of this package agree on."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType

#: The status of a kernel that did nothing, because an operand is not row-major.
NOT_ROW_MAJOR = 1


class Layout(NamedTuple):
    """What a kernel is compiled for."""

    dtype: DType
    #: How many are loaded at a time. Two overlap their latencies, but would be half empty on short runs.
    registers: int
    #: Each lane follows a line of its own, since neighbours in memory belong to different lines.
    is_abreast: bool = False
