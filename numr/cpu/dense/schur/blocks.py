"""The 2 x 2 blocks on a diagonal: their eigenvalues, and the rotation to their standard form.

A standard block is triangular, or else real with equal diagonal elements and others of opposite signs.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.scaling import unit_scale
from numr.cpu.dense.schur.scalars import geometric_mean, narrowed, square_root, widened
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import (
    cast,
    conj,
    copysign,
    holds_complex,
    lanes_of,
    load,
    make_complex,
    multiply_add,
    quotient,
    splat,
    sqrt,
    squared_modulus,
    store,
    taxicab_modulus,
)


@inline
def block_ending(t: Matrix, stop: int) -> int:
    """Return the order of the diagonal block that ends before row `stop`."""
    return 2 if stop >= 2 and t[stop - 1, stop - 2] != 0 else 1


@inline
def block_starting(t: Matrix, start: int) -> int:
    return 2 if start + 1 < t.rows and t[start + 1, start] != 0 else 1


@inline
def block_eigenvalue(t: Matrix, at: int, order: int) -> Any:
    """Return as a complex128 the eigenvalue of a standard block, or of its two the one above the axis."""
    value = widened(t[at, at])
    if order == 1:
        return make_complex(value.real, value.imag)
    imag = geometric_mean(taxicab_modulus(t[at, at + 1]), taxicab_modulus(t[at + 1, at]))
    return make_complex(value.real, imag)


@shared
def read_eigenvalues(values: Pointer, t: Matrix) -> None:
    at = 0
    while at < t.rows:
        order = block_starting(t, at)
        value = block_eigenvalue(t, at, order)
        values[at + order - 1] = conj(value)
        values[at] = value
        at += order


@kernel
def eigenvalue_offsets(t: Matrix, at: int) -> Any:
    """Return a block's eigenvalues less its last element, the farther first, as complex128."""
    b, c = widened(t[at, at + 1]), widened(t[at + 1, at])
    half = 0.5 * widened(t[at, at]) - 0.5 * widened(t[at + 1, at + 1])
    size, scale = taxicab_modulus(half) + taxicab_modulus(b) * taxicab_modulus(c), 1.0
    if not 1e-60 < size < 1e60:
        size = max(taxicab_modulus(half), geometric_mean(taxicab_modulus(b), taxicab_modulus(c)))
        scale = unit_scale(size, size) if size > 0 else 1.0
    half, product = half * scale, (b * scale) * (c * scale) if b != 0 else b
    root = square_root(half * half + product)
    far = half + root if half.real * root.real + half.imag * root.imag >= 0 else half - root
    if far == 0:
        return far, far
    near = quotient(-product * conj(far), squared_modulus(far))
    return far * (1 / scale), near * (1 / scale)


@kernel
def unit_pair(x: Any, y: Any) -> Any:
    """Return a nonzero pair of doubles divided by its length."""
    squares = squared_modulus(x) + squared_modulus(y)
    if not 1e-290 < squares < 1e290:
        scale = unit_scale(max(taxicab_modulus(x), taxicab_modulus(y)), squares)
        x, y = x * scale, y * scale
        squares = squared_modulus(x) + squared_modulus(y)
    return quotient(x, sqrt(squares)), quotient(y, sqrt(squares))


@kernel
def mix_rows(x: Pointer, y: Pointer, count: int, first: Any, second: Any) -> None:
    """Replace two rows with `first * x + second * y` and `conj(first) * y - conj(second) * x`."""
    a, b, c, d = cast(first, x), cast(second, x), cast(conj(first), x), cast(-conj(second), x)
    whole = count & -lanes_of(x)
    for at in range(0, whole, lanes_of(x)):
        upper, lower = load(x + at), load(y + at)
        store(x + at, multiply_add(splat(a, x), upper, splat(b, x) * lower))
        store(y + at, multiply_add(splat(c, x), lower, splat(d, x) * upper))
    for at in range(whole, count):
        x[at], y[at] = multiply_add(a, x[at], b * y[at]), multiply_add(c, y[at], d * x[at])


@kernel
def rotate(t: Matrix, z: Matrix, at: int, x: Any, y: Any) -> None:
    """Turn the coordinate `at` toward (x, y), in the row-major `t` and in the column-major `z`."""
    cosine, sine = unit_pair(x, y)
    start = at & -lanes_of(t.data)  # both rows have only zeros to the left
    mix_rows(t.at(at, start), t.at(at + 1, start), t.columns - start, conj(cosine), conj(sine))
    mix_rows(z.at(0, at), z.at(0, at + 1), z.rows, cosine, sine)
    c, s = cast(cosine, t.data), cast(sine, t.data)
    for row in range(at + 2):
        pair = t.at(row, at)
        left, right = pair[0], pair[1]
        pair[0], pair[1] = multiply_add(c, left, s * right), multiply_add(conj(c), right, -conj(s) * left)


@shared
def standardise(t: Matrix, z: Matrix, at: int) -> None:
    """Give a block its standard form, by a rotation that `z` follows unless it has no rows."""
    if t[at + 1, at] == 0:
        return
    far, near = eigenvalue_offsets(t, at)
    if not holds_complex(t.data) and far.imag != 0:
        if t[at, at] != t[at + 1, at + 1]:
            _level_diagonal(t, z, at)
        b, c = t[at, at + 1].real, t[at + 1, at].real
        if c == 0 or (b != 0 and (b < 0) != (c < 0)):
            return
        far, near = eigenvalue_offsets(t, at)  # rounding has made them real
    last, below = widened(t[at + 1, at + 1]), widened(t[at + 1, at])
    rotate(t, z, at, narrowed(far, last), below)
    t[at, at], t[at + 1, at + 1] = last + narrowed(far, last), last + narrowed(near, last)
    t[at + 1, at] = 0


@inline
def _level_diagonal(t: Matrix, z: Matrix, at: int) -> None:
    """The tangent of twice the angle is (d - a) / (b + c)."""
    a, d = widened(t[at, at]), widened(t[at + 1, at + 1])
    across = (widened(t[at, at + 1]) + widened(t[at + 1, at])).real
    cosine, sine = unit_pair(abs(across), (d - a).real * copysign(1.0, across))
    rotate(t, z, at, cast(1 + cosine, a), cast(sine, a))
    t[at, at] = t[at + 1, at + 1] = 0.5 * a + 0.5 * d
