"""The methods, as Python and the kernels both number them."""

from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL

#: The types of transform. The fourth has one method for even lengths and one for odd.
FIRST, SECOND, THIRD, EVEN_FOURTH, ODD_FOURTH = range(1, 6)


def fourier_problem(method: int, length: int, is_sine: bool) -> tuple[int, int]:
    """Return the kind and the length of the Fourier transform at the heart of a method."""
    if method == FIRST:
        return FROM_REAL, 2 * (length + 1 if is_sine else length - 1)
    if method == EVEN_FOURTH:
        return COMPLEX, length // 2
    return TO_REAL if method == THIRD else FROM_REAL, length


def root_series(method: int, length: int) -> tuple[int, int, int, int]:
    """Return `count, first, step, order`: root `k` is exp(-2πi (first + k step) / order)."""
    if method == EVEN_FOURTH:
        return length // 2, 1, 8, 16 * length
    return length // 2 + 1 if method in (SECOND, THIRD) else 0, 0, 1, 4 * length
