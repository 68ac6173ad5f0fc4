"""The size of a matrix that takes a lane all alone. The value of `REALS_ALONE` is in `cpu/tuning.py`."""

from typing import Final

from numr.cpu.dense.schur.sizes import SCHUR_SIZES

#: In place of a factory's `shapes`, this asks for the entry that takes one matrix.
ALONE: Final = "alone"
#: That entry has room on the stack for matrices of so many reals.
MOST_REALS_ALONE = 144

(REALS_ALONE,) = LANE_SIZES = range(SCHUR_SIZES.stop, SCHUR_SIZES.stop + 1)
