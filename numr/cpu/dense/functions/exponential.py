"""The driver of `expm`: a Taylor polynomial of A / 2ˢ, squared s times.

The matrix being squared is kept as D + E, where D is diagonal. An element of D is 1 until that of the sum
falls below a half, and 0 afterwards. So a slow rate is not rounded away against the identity, however many
squarings a fast one needs.
"""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.functions.band import Parted, clear_below_diagonal, set_exact_band
from numr.cpu.dense.functions.squares import (
    Squares,
    is_upper_triangular,
    largest_row_sum,
    multiply_triangles,
    parts_in,
    room_for_squares,
)
from numr.cpu.dense.scaling import fill_with_nan, largest_entry, scale_matrix
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import ADD, SET
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, inline, kernel, loop, staged
from numr.cpu.lanes.numbers import greater
from numr.cpu.simd import (
    as_reals,
    call_libm,
    cast,
    lanes_of,
    load,
    multiply_add,
    size_of,
    store,
    taxicab_modulus,
)
from numr.cpu.threads.workspace import Slots
from numr.scalar.matrix_exponential import (
    HARMLESS_OCTAVES,
    LEAST_OCTAVES,
    LONGEST,
    POWERS,
    SAFE_OCTAVES,
    SCHEMES,
    growth_beyond_longest,
)

#: The squares first hold the powers, and then the parts of the polynomial.
_P, _Q, _R, _S, _L, _W = range(6)
RESULT, SPARE, SQUARES = _L, _W, 6
USUAL_PRODUCTS = 7
_NEEDS_BALANCING = 1
#: What a norm that has underflowed is taken to be.
_LEAST_NORM = 2.0**-1022


def expm(dtype: DType) -> Entry:
    return Entry(_expm, Scratch, int64, dtype, dtype)


@kernel
def _expm(scratch: Tensor, tuning: Tensor, a: Tensor, out: Tensor) -> int:
    order = length_from_end(a, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, order * USUAL_PRODUCTS))
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    rooms, space = space.take_each(a.data, room_for_squares(a.data, order, SQUARES), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _exponentiate, (a, out, rooms))


@kernel
def _exponentiate(
    batch: Batch, index: int, slot: int, team: Team, stack: Tensor, out: Tensor, rooms: Slots
) -> int:
    a, result = batch.matrix(stack, index), batch.matrix(out, index)
    is_upper, is_lower = is_upper_triangular(a), is_upper_triangular(a.T)
    if is_lower and not is_upper:
        a, result = a.T, result.T
    squares, is_triangle = Squares(rooms[slot], a.rows), is_upper or is_lower
    squares.clear_padding(SQUARES)
    copy_matrix(squares[0], a)
    halvings, norm = _bring_into_range(squares[0])
    if norm != norm:
        fill_with_nan(result)
    elif is_upper and is_lower:
        clear_matrix(result)
        set_exact_band(_parted(result), _parted(a), a.rows, 0)
    else:
        halvings += polynomial(squares, 1, norm, _product, is_triangle, team)
        if loses_elements(a, halvings):
            return _NEEDS_BALANCING
        if is_triangle:
            copy_matrix(result, _square_triangle(squares, a, halvings, team))
        else:
            copy_matrix(result, _square(squares, halvings, team))
    return 0


@inline
def _parted(a: Matrix) -> Parted:
    parts = parts_in(a.data)
    return Parted(as_reals(a.data), a.row_stride * parts, a.column_stride * parts, parts - 1)


@kernel
def _product(squares: Squares, c: int, action: int, a: int, b: int, is_triangle: bool, team: Team) -> None:
    if is_triangle:
        multiply_triangles(squares[c], action, squares[a], squares[b], team)
    else:
        multiply(squares[c], action, squares[a], squares[b], team)


@inline
def is_in_range(norm: float, like: Pointer) -> bool:
    return norm <= call_libm("exp2", _safe_octaves(as_reals(like)))


@inline
def _bring_into_range(a: Matrix) -> Any:
    """Halve until the powers cannot overflow. Return how often, and the norm, or NaN if `a` is not finite."""
    norm, safe = largest_row_sum(a), _safe_octaves(as_reals(a.data))
    if is_in_range(norm, a.data):
        return 0, norm
    largest = largest_entry(a)
    if largest != largest:
        return 0, largest
    halvings = _whole_above(call_libm("log2", largest) + call_libm("log2", 2 * a.rows) - safe)
    scale_matrix(a, call_libm("exp2", -halvings))
    return halvings, largest_row_sum(a)


@inline
def loses_elements(a: Matrix, halvings: int) -> bool:
    harmless, least = _losing_octaves(as_reals(a.data))
    if halvings <= harmless:
        return False
    bound = call_libm("exp2", float(least + halvings))
    for row in range(a.rows):
        for column in range(a.columns):
            if 0 < taxicab_modulus(a[row, column]) < bound:
                return True
    return False


@staged
def _losing_octaves(like: Pointer) -> Any:
    return HARMLESS_OCTAVES[size_of(like)], LEAST_OCTAVES[size_of(like)]


@inline
def _whole_above(x: float) -> int:
    return int(call_libm("ceil", max(0.0, x)))


@staged
def _safe_octaves(like: Pointer) -> Const:
    return SAFE_OCTAVES[size_of(like)]


@staged
def _reach(scheme: Const, like: Pointer) -> Any:
    return SCHEMES[scheme].reach[size_of(like)]


@staged
def _excess_octaves(norms: Any, like: Pointer) -> Any:
    logarithms = [call_libm("log2", greater(norm, _LEAST_NORM)) for norm in norms]
    return growth_beyond_longest(logarithms, greater) - math.log2(LONGEST.reach[size_of(like)])


@inline
def polynomial(
    squares: Squares, width: int, first: float, product: Any, is_triangle: bool, team: Team
) -> int:
    """Leave exp(A / 2ˢ) - I as the `RESULT`, by the shortest polynomial that serves, and return s.

    Each matrix takes `width` squares, of which the first decides, and `product` multiplies two by number.
    """
    reals, size, halvings = as_reals(squares.data), width * squares.real_size, 0
    product(squares, 1, SET, 0, 0, is_triangle, team)
    second, reach = largest_row_sum(squares[width]), _reach(0, reals)
    if second <= reach * reach and first * second <= reach * reach * reach:
        k = _combine(0, reals, size, 1.0)
    else:
        product(squares, 2, SET, 1, 0, is_triangle, team)
        third, reach = largest_row_sum(squares[2 * width]), _reach(1, reals)
        if second <= reach * reach and third <= reach * reach * reach:
            k = _combine(1, reals, size, 1.0)
        else:
            product(squares, 3, SET, 2, 2, is_triangle, team)
            sixth = largest_row_sum(squares[3 * width])
            halvings = _whole_above(_excess_octaves((first, second, third, sixth), reals))
            k = _combine(2, reals, size, call_libm("exp2", -halvings))
    product(squares, _W, SET, _P, _Q, is_triangle, team)
    _add_in_product(reals, size, k)
    product(squares, _L, ADD, _R, _S, is_triangle, team)
    return halvings


@staged
def _combine(number: Const, reals: Pointer, size: int, scale: Any) -> Any:
    """Replace the powers with the five combinations of the powers of `scale * A`, and return k."""
    scheme = SCHEMES[number]
    scales = [cast(math.prod([scale] * power), reals) for power in POWERS[: len(scheme.rows[0])]]
    with loop(0, size, lanes_of(reals)) as at:
        powers = [load(reals + (at + which * size)) * factor for which, factor in enumerate(scales)]
        for which, row in enumerate(scheme.rows):
            store(reals + (at + which * size), combination(row, powers))
    return scheme.k


def combination(coefficients: tuple[float, ...], vectors: list[Any]) -> Any:
    """Return the sum of the products, from the last, which is the least. For staged code."""
    (coefficient, vector), *rest = [x for x in zip(coefficients, vectors, strict=True) if x[0] != 0][::-1]
    total = vector * coefficient
    for coefficient, vector in rest:
        total = multiply_add(vector, coefficient, total)
    return total


@staged
def _add_in_product(reals: Pointer, size: int, k: Any) -> None:
    with loop(0, size, lanes_of(reals)) as at:
        w = load(reals + (at + _W * size))
        for which, factor in ((_R, 1), (_S, 1), (_L, k)):
            place = reals + (at + which * size)
            store(place, multiply_add(w, factor, load(place)))


@inline
def _square(squares: Squares, times: int, team: Team) -> Matrix:
    """(D + E)² is D + (D E + E D + E²)."""
    rest, spare, ones = squares[_L], squares[_W], start_diagonal(squares)
    for _ in range(times):
        yield_ones(rest, ones)
        weigh(spare, rest, ones)
        multiply(spare, ADD, rest, rest, team)
        rest, spare = spare, rest
        if team.should_stop(0):
            break
    for at in range(rest.rows):
        rest[at, at] += ones[at * parts_in(rest.data)]
    return rest


@inline
def start_diagonal(squares: Squares) -> Pointer:
    """Return the diagonal of D = I, once for each part of an element, in the first square's memory."""
    ones = as_reals(squares.data)
    for at in range(squares[0].row_stride * parts_in(squares.data)):
        ones[at] = 1
    return ones


@inline
def yield_ones(rest: Matrix, ones: Pointer) -> None:
    """Move a 1 from D into E wherever their sum has fallen below a half."""
    parts = parts_in(rest.data)
    for at in range(rest.rows):
        if rest[at, at].real < -0.5 and ones[at * parts] != 0:
            rest[at, at] += 1
            ones[at * parts] = ones[at * parts + parts - 1] = 0


@inline
def weigh(target: Matrix, source: Matrix, ones: Pointer) -> None:
    """Set the target to D X + X D."""
    parts = parts_in(source.data)
    _weigh(as_reals(target.data), as_reals(source.data), ones, source.rows, source.row_stride * parts, parts)


@staged
def _weigh(target: Pointer, source: Pointer, ones: Pointer, rows: int, stride: int, parts: int) -> None:
    with loop(0, rows) as row:
        own = ones[row * parts]
        with loop(0, stride, lanes_of(ones)) as at:
            store(target + (row * stride + at), (load(ones + at) + own) * load(source + (row * stride + at)))


@inline
def _square_triangle(squares: Squares, a: Matrix, times: int, team: Team) -> Matrix:
    x, spare = squares[_L], squares[_W]
    for left in range(times, 0, -1):
        set_exact_band(_parted(x), _parted(a), a.rows, left)
        multiply_triangles(spare, SET, x, x, team)
        x, spare = spare, x
        if team.should_stop(0):
            break
    set_exact_band(_parted(x), _parted(a), a.rows, 0)
    clear_below_diagonal(_parted(x), a.rows)
    return x
