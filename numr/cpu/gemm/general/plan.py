"""The places of the words by which Python tells the driver what to call."""

#: Each stage is a map's loop and its lanes. ABSORB adds the sums of one pair of digits to wide totals.
LIFT_A, LIFT_B, ABSORB, FINISH = range(0, 8, 2)
(
    STRIP,  # see `strips.py`
    TILE_ROWS,
    TILE_COLUMNS,
    WORD_BYTES,  # of a lane of the tile, and so of a sum and of a packed word
    GROUP,  # how many consecutive terms share a word
    A_IS_WORDS,  # whether A needs no lifting where its rows are contiguous
    SUMS_IN_RESULT,  # whether the result can hold unfinished sums
    ONLY_SUMS,  # whether the finish would only copy them
    REPORTS,  # whether the finish also gives a flag for each element that it clamped
    IS_SPARSE,  # whether A is the two planes of a 2:4 matrix, and the last input its positions
    MAY_MIRROR,  # whether `a.T @ a` would be symmetric
    A_DIGITS,  # long integers are multiplied a digit at a time
    A_DIGIT_BITS,
    B_DIGITS,
    B_DIGIT_BITS,
    PLAN_WORDS,
) = range(8, 24)

#: The most words that a strip sums at once, on which the exactness of digits relies.
DEEPEST = 512
