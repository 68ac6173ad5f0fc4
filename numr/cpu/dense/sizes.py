"""Where a factorisation finds each of its block sizes in `team.tuning`. The values are in `cpu/tuning.py`."""

from numr.cpu.gemm.sizes import PRODUCT_SIZES

(
    VECTOR_LEAF,  # order of a triangle that is solved for one right-hand side without recursion
    CHOLESKY_LEAF,
    LU_LEAF,
    LU_PANEL,
    INVERSE_LEAF,
    BAND_PANEL,
    QR_LEAF,
    QR_PANEL,
    PIVOTED_PANEL,
    TALL_BYTES,  # of a block of rows of a tall, skinny matrix
    REFLECTOR_BLOCK,  # reflectors that are applied at once to another matrix
    TRIDIAGONAL_PANEL,
    TRIDIAGONAL_LEAF,  # order at which divide and conquer stops dividing
    TRIDIAGONAL_CROSSOVER,
    BIDIAGONAL_PANEL,
    BIDIAGONAL_LEAF,
    BIDIAGONAL_CROSSOVER,
    MERGE_BLOCK,  # vectors that a merge of divide and conquer forms at once
) = FACTOR_SIZES = range(PRODUCT_SIZES.stop, PRODUCT_SIZES.stop + 18)
