"""The block sizes of dense linear algebra. They are run-time data, so changing one compiles nothing."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from numr.cpu.dense import sizes as factor
from numr.cpu.dense.schur import sizes as schur
from numr.cpu.gemm import sizes as product
from numr.cpu.lanes import sizes as lanes


def _level_2_bytes() -> int:
    try:
        return int(Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text().strip("K\n")) << 10
    except (OSError, ValueError):
        return 512 << 10


TUNING = np.zeros(lanes.LANE_SIZES.stop, np.int64)
TUNING[product.DEPTH_BYTES] = 2048
TUNING[product.PACKED_BYTES] = min(max(_level_2_bytes() // 2, 128 << 10), 1 << 20)
TUNING[product.COPIED_ROWS] = 516
TUNING[product.DOT_LENGTH] = 4096
TUNING[product.THREAD_WORK] = 200_000
TUNING[product.SIGNAL_WORK] = 2_000_000_000
TUNING[product.TRIANGLE_LEAF] = 128
TUNING[product.SUMS_BYTES] = 2 << 20
TUNING[factor.VECTOR_LEAF] = 16
TUNING[factor.CHOLESKY_LEAF] = 64
TUNING[factor.LU_LEAF] = 32
TUNING[factor.LU_PANEL] = 128
TUNING[factor.INVERSE_LEAF] = 128
TUNING[factor.BAND_PANEL] = 32
TUNING[factor.QR_LEAF] = 8
TUNING[factor.QR_PANEL] = 96
TUNING[factor.PIVOTED_PANEL] = 32
TUNING[factor.TALL_BYTES] = TUNING[product.PACKED_BYTES]
TUNING[factor.REFLECTOR_BLOCK] = 96
TUNING[factor.TRIDIAGONAL_PANEL] = 16
TUNING[factor.TRIDIAGONAL_LEAF] = 16
TUNING[factor.TRIDIAGONAL_CROSSOVER] = 256
TUNING[factor.BIDIAGONAL_PANEL] = 16
TUNING[factor.BIDIAGONAL_LEAF] = 16
TUNING[factor.BIDIAGONAL_CROSSOVER] = 1024
TUNING[factor.MERGE_BLOCK] = 256
TUNING[schur.HESSENBERG_PANEL] = 32
TUNING[schur.SCHUR_LEAF] = 128
TUNING[schur.DEFLATION_WINDOW] = 192
TUNING[schur.CHASE_STEPS] = 32
TUNING[schur.REORDER_WINDOW] = 64
TUNING[schur.EIGENVECTOR_PANEL] = 48
TUNING[schur.EIGENVECTOR_ROWS] = 18
TUNING[schur.SCHUR_SWEEPS] = 300
TUNING[lanes.REALS_ALONE] = lanes.MOST_REALS_ALONE

#: For a product so small that it packs into 40 KiB for each operand, on the stack.
SMALL_TUNING = TUNING.copy()
SMALL_TUNING[product.DEPTH_BYTES] = 512
SMALL_TUNING[product.PACKED_BYTES] = 32 << 10
SMALL_TUNING[product.COPIED_ROWS] = 64
SMALL_TUNING[product.DOT_LENGTH] = 2048
