"""Short forward transforms in one thread's registers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numr.cuda.jit import Complex, fma
from numr.gpu.fft.roots import root


def butterfly(x: Sequence[Complex]) -> list[Complex]:
    length = len(x)
    if length <= 2:
        return [x[0] + x[1], x[0] - x[1]] if length == 2 else list(x)
    prime = next(each for each in range(2, length + 1) if length % each == 0)
    if prime == length:
        return _of_odd_prime(x)
    power = math.gcd(length, prime**length)
    if power < length:
        return _of_coprimes(x, power, length // power)
    return _of_product(x, 4 if length % 8 == 0 else prime)


def _of_product(x: Sequence[Complex], parts: int) -> list[Complex]:
    """Cooley and Tukey's step, over so many interleaved parts."""
    spectra = [butterfly(x[part::parts]) for part in range(parts)]
    joined = [
        butterfly([_turned(each, part * at, len(x)) for part, each in enumerate(terms)])
        for at, terms in enumerate(zip(*spectra, strict=True))
    ]
    return [each for terms in zip(*joined, strict=True) for each in terms]


def _of_coprimes(x: Sequence[Complex], rows: int, columns: int) -> list[Complex]:
    """Good and Thomas's step, which needs no twiddle factors."""
    length = len(x)
    grid = [butterfly([x[(i * columns + j * rows) % length] for j in range(columns)]) for i in range(rows)]
    spectra = [butterfly(column) for column in zip(*grid, strict=True)]
    return [spectra[at % columns][at % rows] for at in range(length)]


def _of_odd_prime(x: Sequence[Complex]) -> list[Complex]:
    """Opposite terms share their cosines and sines, which are real."""
    length, near = len(x), range(1, len(x) // 2 + 1)
    sums, differences = [x[j] + x[-j] for j in near], [x[j] - x[-j] for j in near]
    result = [sum(sums, x[0])] * length
    for k in near:
        roots = [root(j * k, length) for j in near]
        even, odd = x[0], differences[0] * roots[0].imag
        for term, each in zip(sums, roots, strict=True):
            even = fma(term, each.real, even)
        for term, each in zip(differences[1:], roots[1:], strict=True):
            odd = fma(term, each.imag, odd)
        result[k] = Complex(even.real - odd.imag, even.imag + odd.real)
        result[-k] = Complex(even.real + odd.imag, even.imag - odd.real)
    return result


def _turned(x: Complex, power: int, order: int) -> Complex:
    """Multiply by a root of unity. Quarter turns are exact."""
    if 4 * power % order:
        return x * root(power, order)
    for _ in range(4 * power // order):
        x = Complex(x.imag, -x.real)
    return x
