"""Reflectors of order three, which chase bulges and swap blocks.

One is five numbers. It takes the rows x, y, z to x + p s, y + q s, z + r s, where s = x + u y + v z, and
columns likewise by the conjugates. With v = r = 0 it is of order two.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qr.reflector import is_safe
from numr.cpu.dense.scaling import unit_scale
from numr.cpu.dense.schur.scalars import by_precision
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, staged
from numr.cpu.simd import (
    LEVEL,
    cast,
    conj,
    copysign,
    from_lanes,
    holds_complex,
    lanes_of,
    load,
    multiply_add,
    quotient,
    select,
    splat,
    sqrt,
    squared_modulus,
    store,
    taxicab_modulus,
)

REFLECTOR_SIZE = 5
#: The vectors of a panel's row, real and complex: enough to hide a step's latency, if registers allow.
_PANEL_VECTORS = {"avx512": (6, 5), "avx2": (4, 2), "neon": (6, 5), "baseline": (4, 2)}


@staged
def _reflector(x: Any, y: Any, z: Any, squares: Any) -> Any:
    if holds_complex(x):
        size = sqrt(squared_modulus(x))
        # Where its square is subnormal, x has no accurate phase, and is too small to need one.
        phase = select(size < by_precision(x, 2.0**-63, 2.0**-511), cast(1, x), quotient(x, size))
        length = -sqrt(squares) * phase
        inverse = quotient(conj(phase), size + sqrt(squares))
        second, third = y * inverse, z * inverse
    else:
        length = -copysign(sqrt(squares), x.real)
        second, third = y / (x - length), z / (x - length)
    # Taken from the vector as it was rounded, the weight keeps the reflector closest to unitary.
    tail = squared_modulus(second) + squared_modulus(third)
    weight = multiply_add(2, tail / (1 + tail), -2)
    return (conj(second), conj(third), cast(weight, x), weight * second, weight * third), cast(length, x)


@inline
def small_reflector(x: Any, y: Any, z: Any, like: Pointer) -> Any:
    """Return the reflector that takes (x, y, z) to (length, 0, 0), and that length with its phase."""
    tail = squared_modulus(y) + squared_modulus(z)
    squares = tail + squared_modulus(x)
    if tail > 0 and is_safe(squares, like):
        return _reflector(x, y, z, squares)
    return _scaled_reflector(x, y, z)


@kernel
def _scaled_reflector(x: Any, y: Any, z: Any) -> Any:
    if y == 0 and z == 0:
        return (y, y, y, y, y), x
    scale = cast(unit_scale(max(taxicab_modulus(x), max(taxicab_modulus(y), taxicab_modulus(z))), x), x.real)
    x, y, z = x * scale, y * scale, z * scale
    reflector, length = _reflector(x, y, z, squared_modulus(x) + squared_modulus(y) + squared_modulus(z))
    return reflector, quotient(length, scale)


@staged
def save_reflector(into: Pointer, reflector: Any) -> None:
    for at, number in enumerate(reflector):
        into[at] = number


@staged
def saved_reflector(saved: Pointer) -> Any:
    return tuple(saved[at] for at in range(REFLECTOR_SIZE))


@staged
def reflected(reflector: Any, x: Any, y: Any, z: Any) -> Any:
    u, v, p, q, r = reflector
    total = multiply_add(u, y, multiply_add(v, z, x))
    return multiply_add(p, total, x), multiply_add(q, total, y), multiply_add(r, total, z)


@staged
def reflect_rows(w: Any, at: int, start: int, stop: int, reflector: Any) -> None:
    """Reflect three rows of a window, in the whole vectors from column `start` that begin before `stop`."""
    rows = [w.data + (at + row) * w.row_stride for row in range(3)]
    with loop(start, stop, lanes_of(w.data)) as column:
        for row, vector in zip(rows, reflected(reflector, *(load(x + column) for x in rows)), strict=True):
            store(row + column, vector)


@staged
def reflect_columns(w: Any, at: int, start: int, stop: int, reflector: Any) -> None:
    """Reflect three columns of a window, in some of its rows. A fourth is rewritten as it is."""
    u, v, p, q, r = (conj(number) for number in reflector)
    weights = from_lanes((p, q, r, cast(0, p)))
    with loop(start * w.row_stride, stop * w.row_stride, w.row_stride) as offset:
        row = w.data + (offset + at)
        x, y, z = (splat(row[column], row, 4) for column in range(3))
        store(row, multiply_add(multiply_add(u, y, multiply_add(v, z, x)), weights, load(row, 4)))


@staged
def run_length(like: Pointer) -> Const:
    """Return how many consecutive reflectors span one vector of columns."""
    return min(max(lanes_of(like), 4), 8) - 2


@staged
def reflect_run(w: Any, at: int, start: int, stop: int, saved: Pointer) -> None:
    """As `reflect_columns` for a run of saved reflectors, by their product, with one store for each row."""
    span = run_length(saved) + 2
    product = [from_lanes([cast(int(row == column), saved) for column in range(span)]) for row in range(span)]
    for step in reversed(range(span - 2)):
        reflector = saved_reflector(saved + REFLECTOR_SIZE * step)
        product[step : step + 3] = reflected(reflector, *product[step : step + 3])
    with loop(start * w.row_stride, stop * w.row_stride, w.row_stride) as offset:
        row = w.data + (offset + at)
        total = row[span - 1] * product[-1]
        for column in reversed(range(span - 1)):
            total = multiply_add(row[column], product[column], total)
        store(row, total)


@staged
def reflect_elements(row: Pointer, reflector: Any) -> Any:
    """As `reflect_columns` for one row, by scalars, which can be read again at once. Return the first."""
    results = reflected([conj(number) for number in reflector], row[0], row[1], row[2])
    for column, result in enumerate(results):
        row[column] = result
    return results[0]


@staged
def panel_width(like: Pointer) -> Const:
    return _PANEL_VECTORS[LEVEL.name][holds_complex(like)] * lanes_of(like)


@staged
def replay(panel: Pointer, saved: Pointer, count: int) -> None:
    """Apply `count` saved reflectors to a packed panel, each a row below the last.

    Two rows stay in registers, so that a step loads one and stores one.
    """
    width = panel_width(panel)
    offsets = range(0, width, lanes_of(panel))
    held = [(Variable(load(panel + at)), Variable(load(panel + width + at))) for at in offsets]
    with loop(0, count) as step:
        reflector, row = saved_reflector(saved + REFLECTOR_SIZE * step), panel + step * width
        for at, (x, y) in zip(offsets, held, strict=True):
            done, x.value, y.value = reflected(reflector, x.value, y.value, load(row + (2 * width + at)))
            store(row + at, done)
    for at, (x, y) in zip(offsets, held, strict=True):
        store(panel + (count * width + at), x.value)
        store(panel + ((count + 1) * width + at), y.value)
