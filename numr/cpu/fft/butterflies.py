"""Short transforms as straight-line code, derived at compile time from the factors of their length.

Inputs are read as late as they can be, and outputs given as early, since registers are scarce.
Every input is read before the first output, so a butterfly can work in place.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TypeAlias

from numr.cpu.fft.roots import exact_root
from numr.cpu.fft.split import Split
from numr.cpu.simd import splat

Inputs: TypeAlias = Callable[[int], Split]
Outputs: TypeAlias = Iterator[tuple[int, Split]]


def butterfly(read: Inputs, count: int) -> Outputs:
    """Yield each index and term of the forward transform of `read(0)`, `read(1)` and so on."""
    if count == 1:
        return iter([(0, read(0))])
    prime = next(p for p in range(2, count + 1) if count % p == 0)
    power = math.gcd(count, prime**count)
    if power < count:
        return _coprime(read, count // power, power)
    if prime == 2:
        return _halves(read, count)
    if count == 5:
        return _five(read)
    return _odd_prime(read, count) if prime == count else _cooley_tukey(read, count, prime)


def _decimated(read: Inputs, count: int, start: int, step: int) -> dict[int, Split]:
    """Return the transform of every `step`-th input from `start` on, wrapping around."""
    terms = butterfly(lambda j: read((start + j * step) % count), count // step)
    return {k: term.pinned() if count > step else term for k, term in terms}


def _halves(read: Inputs, count: int) -> Outputs:
    evens, odds = _decimated(read, count, 0, 2), _decimated(read, count, 1, 2)
    for k in range(count // 2):
        yield from zip((k, k + count // 2), _sum_and_difference(evens[k], odds[k], k, count), strict=True)


def _sum_and_difference(a: Split, b: Split, k: int, n: int) -> tuple[Split, Split]:
    """Return `a ± root * b`. Taking the cosine out of the root leaves only fused multiply-adds."""
    cosine, sine = exact_root(k, n)
    if sine == 0:
        return a + b, a - b
    if cosine == 0:
        return a - b.times_i(), a + b.times_i()
    sheared = b.plus_scaled(b.times_i(), float(sine / cosine))
    return a.plus_scaled(sheared, float(cosine)), a.plus_scaled(sheared, -float(cosine))


def _odd_prime(read: Inputs, count: int) -> Outputs:
    """Outputs `k` and `-k` share a sum of cosine terms and a sum of sine terms."""
    half = range(1, count // 2 + 1)
    sums, differences = zip(*(_folded(read, j, count) for j in half), strict=True)
    head = read(0)
    yield 0, functools.reduce(operator.add, sums, head)
    for k in half:
        cosines, sines = zip(*(exact_root(j * k, count) for j in half), strict=True)
        even = head
        for term, cosine in zip(sums, cosines, strict=True):
            even = even.plus_scaled(term, float(cosine))
        # The largest sine is taken out, and returns in the multiply-add that joins the two sums.
        (odd, largest), *rest = sorted(zip(differences, sines, strict=True), key=lambda x: -abs(x[1]))
        for term, sine in rest:
            odd = odd.plus_scaled(term, float(sine / largest))
        yield k, even.plus_scaled(odd.times_i(), float(largest))
        yield count - k, even.plus_scaled(odd.times_i(), -float(largest))


def _five(read: Inputs) -> Outputs:
    """As `_odd_prime`, in fewer registers: the two cosines are -1/4 ± √5/4."""
    (cosine, sine), (_, small_sine) = exact_root(1, 5), exact_root(2, 5)
    (outer_sum, outer), (inner_sum, inner) = (_folded(read, j, 5) for j in (1, 2))
    ratio = float(small_sine / sine)
    odds = outer.plus_scaled(inner, ratio), inner.plus_scaled(outer, -ratio)
    total, spread = outer_sum + inner_sum, outer_sum - inner_sum
    head = read(0)
    middle = head.plus_scaled(total, -0.25)
    yield 0, head + total
    for k, sign, odd in zip((1, 2), (1, -1), odds, strict=True):
        even = middle.plus_scaled(spread, sign * float(cosine + Fraction(1, 4)))
        yield k, even.plus_scaled(odd.times_i(), sign * float(sine))
        yield 5 - k, even.plus_scaled(odd.times_i(), -sign * float(sine))


def _folded(read: Inputs, j: int, count: int) -> tuple[Split, Split]:
    a, b = read(j), read(count - j)
    return (a + b).pinned(), (a - b).pinned()


def _coprime(read: Inputs, first: int, second: int) -> Outputs:
    """Good and Thomas: with coprime factors, a change of indices leaves no twiddles."""
    count = first * second
    inner = [_decimated(read, count, j * first, second) for j in range(second)]
    joined = {(k % first, k % second): k for k in range(count)}
    for low in range(first):
        for high, term in butterfly([row[low] for row in inner].__getitem__, second):
            yield joined[low, high], term


def _cooley_tukey(read: Inputs, count: int, radix: int) -> Outputs:
    inner, span = [_decimated(read, count, j, radix) for j in range(radix)], count // radix
    for low in range(span):
        turned = [_turned(row[low], j * low, count) for j, row in enumerate(inner)]
        for high, term in butterfly(turned.__getitem__, radix):
            yield low + high * span, term


def _turned(value: Split, k: int, n: int) -> Split:
    return value * Split(*(splat(float(part), value.real) for part in exact_root(k, n))) if k else value
