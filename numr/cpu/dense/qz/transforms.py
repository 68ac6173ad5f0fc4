"""The unitary transforms of two or three neighbouring rows or columns, of which all the work is made.

A rotation is the tuple `(cosine, sine)`, whose cosine is real. A reflector I - t vᵀ is real, its v starts
with 1, and it is `(v₁, v₂, t₀, t₁, t₂)`. Both are found in double precision whatever the pencil's is.
"""

from __future__ import annotations

from typing import Any

from numr.contract import complex128, float64
from numr.cpu.jit import Const, Pointer, inline, kernel, staged
from numr.cpu.jit.values import Value, as_pairs, from_pairs
from numr.cpu.simd import (
    cast,
    conj,
    copysign,
    fma,
    from_lanes,
    holds_complex,
    multiply_add,
    quotient,
    sqrt,
    squared_modulus,
    taxicab_modulus,
)
from numr.cpu.simd.geometry import vector_type

#: A transform's width is how many rows it mixes.
ROTATION, REFLECTOR = 2, 3
MOST_NUMBERS = 5
_IDENTITIES = {ROTATION: (1, 0), REFLECTOR: (0,) * MOST_NUMBERS}
#: Between this and its reciprocal, even a product of two sums of squares is a normal number.
_SAFE = 2.0**-480


@staged
def widened(value: Any) -> Any:
    return cast(value, complex128 if holds_complex(value) else float64)


@staged
def scaled(value: Any, real: Any) -> Any:
    """Multiply by a real scalar of the same precision, which takes half the work of a complex one."""
    if not holds_complex(value):
        return value * real
    pairs = as_pairs(value)
    return from_pairs(value.type, (Value(vector_type(real, pairs.type.count), pairs) * real).ir)


@staged
def transformed(transform: Any, values: Any) -> Any:
    """Return the two or three scalars or vectors that a transform makes of these."""
    if len(values) == ROTATION:
        (cosine, sine), (x, y) = transform, values
        return multiply_add(y, sine, scaled(x, cosine)), multiply_add(x, -conj(sine), scaled(y, cosine))
    total = multiply_add(transform[0], values[1], multiply_add(transform[1], values[2], values[0]))
    return tuple(multiply_add(-t, total, x) for t, x in zip(transform[2:], values, strict=True))


@staged
def width_of(transform: Any) -> Const:
    return ROTATION if len(transform) == len(_IDENTITIES[ROTATION]) else REFLECTOR


@staged
def write_transform(log: Pointer, at: int, transform: Any) -> None:
    for place, number in enumerate(transform):
        log[at * len(transform) + place] = number


@staged
def write_identity(log: Pointer, at: int, width: Const) -> None:
    write_transform(log, at, _IDENTITIES[width])


@staged
def read_transform(log: Pointer, at: int, width: Const) -> Any:
    count = len(_IDENTITIES[width])
    first, *rest = (log[at * count + place] for place in range(count))
    return first.real, *rest


@staged
def gathering(values: Any, like: Any) -> Any:
    """Return the transform that leaves only the first of two or three values, and what that becomes."""
    wide = [widened(x) for x in values]
    if len(values) == ROTATION:
        cosine, sine, length = wide_rotation(wide[0], wide[1], squared_modulus(wide[1]))
        return narrowed_rotation(cosine, sine, like), cast(length, like)
    *numbers, length = _wide_reflector(*wide)
    return tuple(cast(x, like) for x in numbers), cast(length, like)


@staged
def clearing(rows: Any) -> Any:
    """Return the transform that makes the first element zero in one row of two, or in two rows of three."""
    like = rows[0][0]
    if len(rows[0]) == ROTATION:
        (cosine, sine), _ = gathering(rows[0][::-1], like)
        return cosine, -conj(sine)
    return gathering(_null_vector(*(tuple(map(widened, row)) for row in rows)), like)[0]


@staged
def narrowed_rotation(cosine: Any, sine: Any, like: Any) -> Any:
    sine = cast(sine, like)
    return cast(cosine, sine.real), sine


@inline
def wide_rotation(f: Any, g: Any, g_squared: float) -> Any:
    """Return the `cosine, sine, length` that turn (f, g) into (length, 0), given |g|²."""
    first = squared_modulus(f)
    both = first + g_squared
    if not (first > _SAFE and both < 1 / _SAFE):
        return _scaled_rotation(f, g)
    root = sqrt(first * both)
    return first / root, quotient(f * conj(g), root), scaled(f, both / root)


@kernel
def _scaled_rotation(f: Any, g: Any) -> Any:
    if g == 0:
        return 1.0, g, f
    largest, direction = max(taxicab_modulus(f), taxicab_modulus(g)), phase(f)
    f, g = quotient(f, largest), quotient(g, largest)
    length = sqrt(squared_modulus(f) + squared_modulus(g))
    sine = quotient(direction * conj(g), length)
    return (f * conj(direction)).real / length, sine, scaled(direction, length * largest)


@kernel
def phase(value: Any) -> Any:
    """Return `value / |value|`, or 1 for zero."""
    if value == 0:
        return cast(1, value)
    value = quotient(value, taxicab_modulus(value))
    return quotient(value, sqrt(squared_modulus(value)))


@inline
def _wide_reflector(x: float, y: float, z: float) -> Any:
    squares, scale = _squares((x, y, z)), 1.0
    if not _SAFE < squares < 1 / _SAFE:
        scale = max(abs(x), max(abs(y), abs(z)))
        if scale == 0:
            return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        x, y, z = x / scale, y / scale, z / scale
        squares = _squares((x, y, z))
    length = copysign(sqrt(squares), x)
    # Each step of a sweep waits for these, and two divisions of vectors end sooner than five of scalars.
    v, t = from_lanes((y, z)) / (x + length), from_lanes((x, y, z, z)) / length
    return v[0], v[1], 1 + t[0], t[1], t[2], -length * scale


@staged
def _squares(values: Any) -> Any:
    x, y, z = values
    return multiply_add(x, x, multiply_add(y, y, z * z))


@staged
def _cross_product(a: Any, b: Any) -> Any:
    """Kahan's determinant keeps each element accurate, so even nearly parallel rows are well cleared."""

    def determinant(i: int, j: int) -> Any:
        rounded = a[j] * b[i]
        return fma(a[i], b[j], -rounded) + fma(-a[j], b[i], rounded)

    return determinant(1, 2), determinant(2, 0), determinant(0, 1)


@inline
def _null_vector(a: Any, b: Any) -> Any:
    normal = _cross_product(a, b)
    return normal if _squares(normal) > _SAFE else _scaled_null_vector(a, b)


@kernel
def _scaled_null_vector(a: Any, b: Any) -> Any:
    a, b = _of_unit_size(a), _of_unit_size(b)
    normal = _cross_product(a, b)
    if _squares(normal) > _SAFE:
        return normal
    row = a if _squares(a) > 0 else b  # they are parallel, so one speaks for both
    return row[1], -row[0], 0.0


@inline
def _of_unit_size(row: Any) -> Any:
    largest = max(abs(row[0]), max(abs(row[1]), abs(row[2])))
    return row if largest == 0 else (row[0] / largest, row[1] / largest, row[2] / largest)
