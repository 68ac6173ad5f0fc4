"""Where a product finds each of its block sizes in `team.tuning`. The values are in `cpu/tuning.py`."""

(
    DEPTH_BYTES,  # of each row of A that a tile sums before it adds to C: this fixes the order of sums
    PACKED_BYTES,  # of B, packed to stay in the level 2 cache
    COPIED_ROWS,  # of A at a time, when its rows are not contiguous
    DOT_LENGTH,  # of a matrix-vector product's blocks of terms
    THREAD_WORK,  # multiply-adds that are worth one more thread
    SIGNAL_WORK,  # multiply-adds for each thread between looks for Ctrl-C
    TRIANGLE_LEAF,  # order of a triangle that is solved without recursion
    SUMS_BYTES,  # of a thread's unfinished sums, where the result cannot hold them
) = PRODUCT_SIZES = range(8)
