"""The block sizes and cut-offs of LU, Cholesky, QR and triangular solves."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType
from numr.gpu.words import power_of_two_from

#: A team of threads takes a matrix of up to so many rows and columns, if a row fits a thread's registers.
SMALL_ORDER, SMALL_ROW_BYTES, SMALL_THREADS = 64, 512, 64
#: In QR a thread has a column, and needs room for a reflector too.
SMALL_COLUMN_BYTES = 256
#: The side of the tiles of Cholesky and of triangular solves.
TILE, TILE_THREADS = 32, 128
#: One launch takes so many columns of a Cholesky factor, or rows of a solve with many right-hand sides.
CHOLESKY_PANEL, SOLVE_LEAF = 256, 256
#: A block's threads, the columns of its strip, and the bytes of it that a thread can hold.
STRIP_THREADS, STRIP_WIDTH, STRIP_BYTES = 256, 8, 416
#: A strip's diagonal block must fit a thread's registers too.
STRIP_ROW_BYTES = 64
#: The numbers of rows to a thread for which there are kernels.
STRIP_SLOTS = 1, 2, 4, 6, 12, 24, 32
#: One launch factors so many strips.
PANEL_STRIPS = 32
#: The columns of a panel that is too tall for strips, and the threads of its blocks.
TALL_LU_PANEL, TALL_QR_PANEL, TALL_THREADS = 16, 32, 256
#: So many reflectors are applied to the rest of a matrix at once.
REFLECTOR_BLOCK = 256


def team_size(dtype: DType, *lengths: int) -> int:
    """Return the threads that a small matrix takes, or 0 if it is not small."""
    size = power_of_two_from(max(*lengths, 4))
    return size if size <= min(SMALL_ORDER, SMALL_ROW_BYTES // dtype.itemsize) else 0


class Strips(NamedTuple):
    """How the blocks of a launch hold a panel."""

    threads: int
    slots: int
    width: int

    @classmethod
    def of(cls, dtype: DType, rows: int) -> Strips | None:
        """Return None if the panel is too tall."""
        threads = min(power_of_two_from(max(rows, 32)), STRIP_THREADS)
        for slots in STRIP_SLOTS:
            room = STRIP_BYTES // ((slots + 1) * dtype.itemsize)  # one more row is what is subtracted
            if rows <= slots * threads and room > 1:
                widest = min(STRIP_WIDTH, STRIP_ROW_BYTES // dtype.itemsize)
                return cls(threads, slots, min(widest, 1 << room.bit_length() - 1))
        return None

    @property
    def columns(self) -> int:
        """The widest panel."""
        return min(self.threads, PANEL_STRIPS * self.width)


def first_half(length: int, unit: int) -> int:
    """Split a length that exceeds the unit near its middle, after a whole number of units."""
    return (length + unit) // (2 * unit) * unit
