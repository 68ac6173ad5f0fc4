"""Where these routines find their block sizes in `team.tuning`. The values are in `cpu/tuning.py`."""

from numr.cpu.dense.sizes import FACTOR_SIZES

(
    HESSENBERG_PANEL,
    SCHUR_LEAF,  # order up to which a matrix is one window, and takes two shifts at a time
    DEFLATION_WINDOW,  # the greatest order of the window in which eigenvalues deflate early
    CHASE_STEPS,  # the fewest that a chain of bulges takes in one window
    REORDER_WINDOW,
    EIGENVECTOR_PANEL,  # eigenvectors that are found at once
    EIGENVECTOR_ROWS,  # of a panel, which are solved between two products
    SCHUR_SWEEPS,  # without a deflation, after which the iteration has failed
) = SCHUR_SIZES = range(FACTOR_SIZES.stop, FACTOR_SIZES.stop + 8)
