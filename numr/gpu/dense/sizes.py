"""The block sizes and cut-offs of LU, Cholesky, QR and triangular solves."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType
from numr.gpu.words import power_of_two_from

#: The side of the tiles of Cholesky and of triangular solves.
TILE = 32


class Strips(NamedTuple):
    """How a block holds a few columns of a panel in its registers."""

    threads: int
    slots: int
    width: int
    #: The widest panel.
    columns: int


class Sizes(NamedTuple):
    """The defaults are CUDA's."""

    #: A team of threads takes a matrix of up to so many rows and columns, if a row fits a thread's registers.
    small_order: int = 64
    small_row_bytes: int = 512
    small_threads: int = 64
    #: In QR a thread has a column, and needs room for a reflector too.
    small_column_bytes: int = 256
    #: A Cholesky factor is found so many columns at a time.
    cholesky_panel: int = 256
    #: One launch takes so many rows of a solve, or any number if there are only a few right-hand sides.
    solve_leaf: int = 256
    few_sides: int = TILE
    #: A block's threads, the columns of its strip, and the bytes of it that a thread can hold.
    strip_threads: int = 256
    strip_width: int = 8
    strip_bytes: int = 416
    #: A strip's diagonal block must fit a thread's registers too.
    strip_row_bytes: int = 64
    #: The numbers of rows to a thread for which there are kernels.
    strip_slots: tuple[int, ...] = 1, 2, 4, 6, 12, 24, 32
    #: One launch factors so many strips.
    panel_strips: int = 32
    #: The columns of a panel that is too tall for strips, and the threads of its blocks.
    tall_lu_panel: int = 16
    tall_qr_panel: int = 32
    tall_threads: int = 256
    #: So many reflectors are applied to the rest of a matrix at once.
    reflector_block: int = 256

    def team_size(self, dtype: DType, *lengths: int) -> int:
        """Return the threads that a small matrix takes, or 0 if it is not small."""
        size = power_of_two_from(max(*lengths, 4))
        return size if size <= min(self.small_order, self.small_row_bytes // dtype.itemsize) else 0

    def strips(self, dtype: DType, rows: int) -> Strips | None:
        """Return None if the panel is too tall."""
        threads = min(power_of_two_from(max(rows, 32)), self.strip_threads)
        for slots in self.strip_slots:
            room = self.strip_bytes // ((slots + 1) * dtype.itemsize)  # one more row is what is subtracted
            if rows <= slots * threads and room > 1:
                widest = min(self.strip_width, self.strip_row_bytes // dtype.itemsize)
                width = min(widest, 1 << room.bit_length() - 1)
                return Strips(threads, slots, width, min(threads, self.panel_strips * width))
        return None


def first_half(length: int, unit: int) -> int:
    """Split a length that exceeds the unit near its middle, after a whole number of units."""
    return (length + unit) // (2 * unit) * unit
