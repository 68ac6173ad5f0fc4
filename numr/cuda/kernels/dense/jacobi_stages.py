"""What surrounds the sweeps of block Jacobi: scaling, sorting, the test of convergence, and the results.

`sweeps_needed` has for each matrix one more than the last sweep that it was found to need. Sorting moves a
matrix between two copies of the planes, so that number's parity also says where it has come to rest.
"""

from __future__ import annotations

from collections.abc import Iterator

from numr.contract import DType, bool_, int32, int64, real_dtype
from numr.cuda.jit import (
    WARP,
    Arguments,
    Value,
    Variable,
    added,
    atomic,
    ballot,
    block_index,
    block_size,
    constant,
    convert,
    global_index,
    lane_index,
    leave_if,
    loop,
    maximum,
    minimum,
    select,
    sqrt,
    squared_size,
    thread_index,
    warp_reduce,
    when,
    wide,
)
from numr.cuda.kernels.dense.jacobi_blocks import LEAST_DIAGONAL, Planes
from numr.cuda.kernels.dense.jacobi_results import (
    Outcome,
    Results,
    element,
    precedes,
    scaled,
    size_from_bits,
    sort_key,
)
from numr.cuda.kernels.dense.jacobi_rotations import matters
from numr.cuda.kernels.dense.jacobi_scalars import polar, size_bits, size_of

#: The test is looser than the rotations' own, or elements at the very limit would keep the sweeps going.
_SETTLED_EPSILONS = 2


def _places(given: Arguments, turns: int) -> tuple[Value, Iterator[tuple[Value, Value]]]:
    """Return the block's matrix, and a loop over the rows and columns of this thread's share of it."""
    (number, part), columns, rows = given.divisor().divmod(block_index()), given.divisor(), given.integer()

    def each() -> Iterator[tuple[Value, Value]]:
        start, span = part * (turns * block_size()), turns * block_size()
        for at in loop(start + thread_index(), minimum(start + span, rows * columns.value), block_size()):
            yield columns.divmod(at)

    return number, each()


def measure(given: Arguments, dtype: DType, turns: int) -> None:
    """Raise each matrix's word to the bits of its largest element's size."""
    source, is_hermitian, sizes = given.stack(dtype), given.integer(bool_), given.pointer(int64)
    (number, places), largest = _places(given, turns), Variable(size_bits(constant(dtype, 0)))
    for row, column in places:
        x = element(source.matrix(number), row, column, ~is_hermitian | (row >= column), is_hermitian)
        largest.value = maximum(largest.value, size_bits(x))
    (bits,) = warp_reduce([largest.value], lambda a, b: [maximum(a[0], b[0])])
    with when(lane_index() == 0):
        atomic("max", sizes + number, bits)


def load(given: Arguments, dtype: DType, turns: int) -> None:
    """Copy each matrix, scaled and padded with zeros, and follow it by so many identities."""
    source, is_hermitian, sizes = given.stack(dtype), given.integer(bool_), given.pointer(int64)
    is_scaled, (rows, columns) = given.integer(bool_), given.integers(2)
    target, planes = given.stack(dtype), given.integer()
    number, places = _places(given, turns)
    largest = select(is_scaled, 1, size_from_bits(sizes[number], dtype))
    for row, column in places:
        x = element(source.matrix(number), row, column, (row < rows) & (column < columns), is_hermitian)
        target.matrix(number * planes)[row, column] = scaled(x, largest)
        for plane in loop(1, planes):
            target.matrix(number * planes + plane)[row, column] = select(row == column, constant(dtype, 1), 0)


def _own_row(given: Arguments) -> tuple[Value, Value]:
    """Return the warp's matrix and row. A warp too many ends."""
    number, row = given.divisor().divmod(global_index() >> WARP.bit_length() - 1)
    leave_if(number >= given.integer())
    return number, convert(row, int32)


def survey(given: Arguments, dtype: DType, is_hermitian: bool) -> None:
    """A warp ranks one element of the diagonal, and asks for this sweep if its row has more than rounding."""
    planes, order, sources = Planes.read(given, dtype), given.integer(int32), given.pointer(int32)
    sweeps_needed, most_needed, sweep = given.pointer(int64), given.pointer(int64), given.integer()
    number, row = _own_row(given)
    leave_if(sweeps_needed[number] < sweep)

    matrix = planes.plane(number, 0)
    own = matrix[row, row]
    own_key, rank, is_rough = (
        sort_key(own, row >= order, is_hermitian),
        Variable(0),
        Variable(constant(bool_, False)),
    )
    for column in loop(lane_index(), planes.order, WARP, unroll=4):
        other, off = matrix[column, column], size_of(matrix[row, column])
        rank.value += convert(
            precedes(sort_key(other, column >= order, is_hermitian), column, own_key, row), int32
        )
        is_rough.value |= (row != column) & matters(
            off, size_of(own), size_of(other), LEAST_DIAGONAL, _SETTLED_EPSILONS
        )
    (place,), votes = warp_reduce([rank.value], added), ballot(is_rough.value)
    with when(lane_index() == 0):
        sources[number * planes.order + place] = row
        with when(votes != 0):
            sweeps_needed[number] = most_needed[0] = sweep + 1


def reorder(given: Arguments, dtype: DType) -> None:
    """A warp fetches one row of each plane, so that the diagonal is sorted."""
    planes, sorted_planes = Planes.read(given, dtype), Planes.read(given, dtype)
    sources, sweeps_needed, sweep = given.pointer(int32), given.pointer(int64), given.integer()
    number, row = _own_row(given)
    leave_if(sweeps_needed[number] <= sweep)
    sources += number * planes.order
    source_row = sources[row]
    for plane in loop(0, planes.depth):
        source, target = planes.plane(number, plane), sorted_planes.plane(number, plane)
        for column in loop(lane_index(), planes.order, WARP, unroll=4):
            target[row, column] = source[source_row, select(plane == 0, sources[column], column)]


def finish(given: Arguments, dtype: DType, is_hermitian: bool, with_vectors: bool) -> None:
    """A warp writes the value and the vectors of one rank.

    The cosine of a tiny angle rounds to 1, so that vectors grow a little. They are normalised here.
    """
    planes, order, sources = Planes.read(given, dtype), given.integer(int32), given.pointer(int32)
    sweeps_needed, sizes, (count, most_sweeps) = given.pointer(int64), given.pointer(int64), given.integers(2)
    results = Results.read(given, dtype, is_hermitian, with_vectors)
    number, rank = _own_row(given)

    sweeps, at = sweeps_needed[number], sources[number * planes.order + rank]
    outcome = Outcome(number, size_from_bits(sizes[number], dtype), sweeps <= most_sweeps)
    resting = number + (sweeps & 1) * count * wide(outcome.has_converged)
    diagonal = planes.plane(resting, 0)[at, at]
    for side in range(len(results.sides)):
        vectors, squares = planes.plane(resting, 1 + side), Variable(constant(real_dtype(dtype), 0))
        for row in loop(lane_index(), order, WARP):
            squares.value += squared_size(vectors[at, row])
        length = sqrt(warp_reduce([squares.value], added)[0])
        factor = (constant(length.dtype, 1) if side or is_hermitian else polar(diagonal)[1]) / length
        for row in loop(lane_index(), order, WARP):
            results.put_vector(outcome, side, row, rank, vectors[at, row].conj() * factor)
    with when(lane_index() == 0):
        results.put_value(outcome, rank, sort_key(diagonal, constant(bool_, False), is_hermitian))
        with when(rank == 0):
            results.report(outcome)
