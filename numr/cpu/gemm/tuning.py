"""The block sizes of dense linear algebra. They are run-time data, so changing one compiles nothing."""

from __future__ import annotations

from pathlib import Path

import numpy as np

(
    DEPTH_BYTES,  # of each row of A that a tile sums before it adds to C: this fixes the order of sums
    PACKED_BYTES,  # of B, packed to stay in the level 2 cache
    COPIED_ROWS,  # of A at a time, when its rows are not contiguous
    DOT_LENGTH,  # of a matrix-vector product's blocks of terms
    THREAD_WORK,  # multiply-adds that are worth one more thread
    SIGNAL_WORK,  # multiply-adds for each thread between looks for Ctrl-C
    TRIANGLE_LEAF,  # order of a triangle that is solved without recursion
    VECTOR_LEAF,  # the same, for one right-hand side
    CHOLESKY_LEAF,
    LU_LEAF,
    LU_PANEL,
    QR_LEAF,
    QR_PANEL,
) = _NAMES = range(13)


def _level_2_bytes() -> int:
    try:
        return int(Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text().strip("K\n")) << 10
    except (OSError, ValueError):
        return 512 << 10


TUNING = np.zeros(len(_NAMES), np.int64)
TUNING[DEPTH_BYTES] = 2048
TUNING[PACKED_BYTES] = min(max(_level_2_bytes() // 2, 128 << 10), 1 << 20)
TUNING[COPIED_ROWS] = 516
TUNING[DOT_LENGTH] = 4096
TUNING[THREAD_WORK] = 200_000
TUNING[SIGNAL_WORK] = 2_000_000_000
TUNING[TRIANGLE_LEAF] = 128
TUNING[VECTOR_LEAF] = 16
TUNING[CHOLESKY_LEAF] = 16
TUNING[LU_LEAF] = 8
TUNING[LU_PANEL] = 128
TUNING[QR_LEAF] = 8
TUNING[QR_PANEL] = 48
