"""Short transforms as straight-line code, derived at compile time from the factors of their length."""

from __future__ import annotations

import functools
import math
import operator

from numr.cpu.fft.roots import exact_root
from numr.cpu.fft.split import Split
from numr.cpu.simd import splat


def butterfly(values: list[Split]) -> list[Split]:
    """Return the forward transform of `values`."""
    count = len(values)
    if count == 1:
        return values
    prime = next(p for p in range(2, count + 1) if count % p == 0)
    power = math.gcd(count, prime**count)
    if power < count:
        return _coprime(values, power, count // power)
    if prime == 2:
        return _halves(values)
    return _odd_prime(values) if prime == count else _cooley_tukey(values, prime)


def _halves(values: list[Split]) -> list[Split]:
    count = len(values)
    evens, odds = butterfly(values[::2]), butterfly(values[1::2])
    pairs = [_sum_and_difference(evens[k], odds[k], k, count) for k in range(count // 2)]
    return [pair[0] for pair in pairs] + [pair[1] for pair in pairs]


def _sum_and_difference(a: Split, b: Split, k: int, n: int) -> tuple[Split, Split]:
    """Return `a ± root * b`. Taking the cosine out of the root leaves only fused multiply-adds."""
    cosine, sine = exact_root(k, n)
    if sine == 0:
        return a + b, a - b
    if cosine == 0:
        return a - b.times_i(), a + b.times_i()
    sheared = b.plus_scaled(b.times_i(), float(sine / cosine))
    return a.plus_scaled(sheared, float(cosine)), a.plus_scaled(sheared, -float(cosine))


def _odd_prime(values: list[Split]) -> list[Split]:
    """Outputs `k` and `-k` share a sum of cosine terms and a sum of sine terms."""
    count, half = len(values), range(1, len(values) // 2 + 1)
    sums = [values[j] + values[-j] for j in half]
    differences = [values[j] - values[-j] for j in half]
    results = [functools.reduce(operator.add, sums, values[0])] * count
    for k in half:
        roots = [exact_root(j * k, count) for j in half]
        even = values[0]
        for term, (cosine, _) in zip(sums, roots, strict=True):
            even = even.plus_scaled(term, float(cosine))
        # The largest sine is taken out, and returns in the multiply-add that joins the two sums.
        terms = sorted(zip(differences, (sine for _, sine in roots), strict=True), key=lambda x: -abs(x[1]))
        odd, largest = terms[0]
        for term, sine in terms[1:]:
            odd = odd.plus_scaled(term, float(sine / largest))
        results[k], results[-k] = (even.plus_scaled(odd.times_i(), float(x)) for x in (largest, -largest))
    return results


def _coprime(values: list[Split], first: int, second: int) -> list[Split]:
    """Good and Thomas: with coprime factors, a change of indices leaves no twiddles."""
    count = len(values)
    inner = [
        butterfly([values[(i * second + j * first) % count] for i in range(first)]) for j in range(second)
    ]
    outer = [butterfly([row[k] for row in inner]) for k in range(first)]
    return [outer[k % first][k % second] for k in range(count)]


def _cooley_tukey(values: list[Split], radix: int) -> list[Split]:
    count, span = len(values), len(values) // radix
    inner = [butterfly(values[j::radix]) for j in range(radix)]
    outer = [butterfly([_turned(inner[j][k], j * k, count) for j in range(radix)]) for k in range(span)]
    return [outer[k % span][k // span] for k in range(count)]


def _turned(value: Split, k: int, n: int) -> Split:
    return value * Split(*(splat(float(part), value.real) for part in exact_root(k, n))) if k else value
