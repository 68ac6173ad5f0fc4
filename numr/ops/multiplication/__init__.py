"""Matrix products beyond NumPy's: fused with what follows them, over semirings, and of pruned matrices."""

from numr.ops.multiplication.fused import (
    matmul_bias,
    matmul_bias_activation,
    matmul_bias_activation_backward,
    matmul_bias_residual,
    scaled_matmul,
)
from numr.ops.multiplication.pruning import Pruned24, prune_2_4
from numr.ops.multiplication.semirings import semiring_matmul

__all__ = [
    "Pruned24",
    "matmul_bias",
    "matmul_bias_activation",
    "matmul_bias_activation_backward",
    "matmul_bias_residual",
    "prune_2_4",
    "scaled_matmul",
    "semiring_matmul",
]
