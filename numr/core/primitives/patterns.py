"""What a survey of a sparse pattern finds. A larger number is a worse finding."""

#: Indices rise strictly along each line; or never fall; or neither.
CANONICAL, SORTED, UNSORTED = 0, 1, 2
BAD_INDEX, BAD_POINTER = 3, 4
