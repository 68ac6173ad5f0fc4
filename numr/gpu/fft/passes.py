"""What the kernel of a pass is specialised on."""

from __future__ import annotations

from typing import Literal, NamedTuple

from numr.contract import DType
from numr.gpu.fft.tiles import Tile

#: How the complex line that is transformed lies in memory.
#: - "real": as its real parts alone.
#: - "pairs": as a real line of twice the length, whose neighbours are the two parts.
#: - "mirrored": as its first half, of which the rest is the conjugate.
#: - "folded": as half the spectrum of a real line, when it is the spectrum of that line's pairs.
Form = Literal["complex", "real", "pairs", "mirrored", "folded"]


class Side(NamedTuple):
    """How a pass reads, or writes."""

    form: Form
    #: Neighbouring threads take neighbouring lines, which are closer than a line's elements.
    is_across: bool
    #: A line's elements are contiguous.
    is_dense: bool
    #: A complex element can be moved in one access.
    is_aligned: bool
    #: Memory has only the start of the line. The rest is read as zeros, or is not written.
    is_short: bool
    #: Each element is multiplied by Bluestein's chirp.
    is_chirped: bool


class Pass(NamedTuple):
    dtype: DType
    tile: Tile
    source: Side
    target: Side
    #: The axes over which the tile's lines are counted.
    ndim: int
    #: The tile's lines are parts of longer ones.
    is_partial: bool
    #: It follows another pass, so its input is first multiplied by twiddle factors.
    is_twisted: bool
    #: It transforms, multiplies by a spectrum, conjugates, and transforms again.
    convolves: bool
    #: How many blocks must fit a multiprocessor at once.
    resident_blocks: int
