"""The kinds of transform, as Python and the kernels both number them."""

COMPLEX, FROM_REAL, TO_REAL = range(3)
