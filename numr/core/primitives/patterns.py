"""The terms of sparse patterns that the front end and the backends share."""

MOST_INT32 = 2**31 - 1

#: What a survey finds; a larger number is worse.
#: Indices rise strictly along each line; or never fall; or neither.
CANONICAL, SORTED, UNSORTED = 0, 1, 2
BAD_INDEX, BAD_POINTER = 3, 4
