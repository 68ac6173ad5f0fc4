"""The bookkeeping of a merge in divide and conquer: which eigenpairs it changes, and where each then lies.

Eigenvectors are rows. They are never sorted; `ranking` lists them by ascending eigenvalue.
"""

from __future__ import annotations

from numr.cpu.dense.rotations import plane_rotation, rotate_rows
from numr.cpu.dense.scaling import epsilon_of, unit_scale
from numr.cpu.dense.secular import Secular
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import as_pointer, lanes_of, load_first, sqrt, store_first

#: The halves in which a vector is not zero, as bits.
TOP, BOTTOM = 1, 2
#: The words of room that a merge needs for each row.
MERGE_WORDS = 9
#: A rotation is noted as the row that stays, the row that is deflated, the cosine and the sine.
TURN_WORDS = 4
_TOLERANCE = 2.0


@record
class Merge:
    """Two solved halves, the first of which has `half` of the `size` rows, and the room to join them."""

    size: int
    half: int
    coupling: float
    #: The power of two by which the equation is multiplied.
    scale: float
    values: Pointer
    ranking: Pointer
    #: For each pole: the row of its vector, and its halves. Deflated rows follow, with the least last.
    rows: Pointer
    halves: Pointer
    #: For the equation, and then three more vectors.
    room: Pointer

    def equation(self, count: int) -> Secular:
        room, size = self.room, self.size
        return Secular(count, room, room + size, room + 2 * size, room + 3 * size)

    def spare(self, which: int) -> Pointer:
        return self.room + (4 + which) * self.size


@kernel
def open_merge(
    size: int, half: int, coupling: float, values: Pointer, ranking: Pointer, room: Pointer
) -> Merge:
    norm = 2 * abs(coupling)
    for row in range(size):
        norm = max(norm, abs(values[row]))
    rows = as_pointer(room, ranking)
    return Merge(
        size, half, coupling, unit_scale(norm, values), values, ranking, rows, rows + size, room + 2 * size
    )


@shared
def deflate(merge: Merge, vectors: Matrix, turns: Matrix) -> int:
    """Set up the secular equation, and return how many poles it has.

    `spare(0)` holds each vector's element beside the cut. A vector is already an eigenvector of the whole if
    that is tiny, or can be made so by a rotation with a neighbour whose eigenvalue is nearly the same.
    If `turns` has rows, the rotations are noted in some of them, in order.
    """
    equation, ends, scale = merge.equation(0), merge.spare(0), merge.scale
    poles, z, tolerance = equation.poles, equation.z, _TOLERANCE * epsilon_of(vectors.data)
    root = sqrt(abs(merge.coupling) * scale)
    count, top, bottom = 0, 0, merge.half
    for seen in range(merge.size):
        upper = merge.ranking[min(top, merge.half - 1)]
        lower = merge.half + merge.ranking[min(bottom, merge.size - 1)]
        is_top = (bottom == merge.size) | ((top < merge.half) & (merge.values[upper] <= merge.values[lower]))
        row, halves = (upper, TOP) if is_top else (lower, BOTTOM)
        top, bottom = top + is_top, bottom + 1 - is_top
        pole, weight = merge.values[row] * scale, ends[row] * root
        if abs(weight) * root <= tolerance:
            _set_aside(merge, seen - count, row)
            continue
        if count > 0:
            gap, earlier = pole - poles[count - 1], z[count - 1]
            if abs(gap * earlier * weight) <= tolerance * (earlier * earlier + weight * weight):
                other = merge.rows[count - 1]
                cosine, sine, weight = plane_rotation(weight, earlier)
                rotate_rows(vectors.at(row, 0), vectors.at(other, 0), vectors.columns, cosine, sine)
                if turns.rows > 0:
                    turns[seen, 0], turns[seen, 1], turns[seen, 2], turns[seen, 3] = row, other, cosine, sine
                merge.values[other] = (poles[count - 1] + gap * sine * sine) / scale
                pole = max(pole - gap * sine * sine, poles[count - 1])
                _set_aside(merge, seen - count, other)
                count -= 1
                halves |= merge.halves[count]
        poles[count], z[count], merge.rows[count], merge.halves[count] = pole, weight, row, halves
        count += 1
    return count


@inline
def _set_aside(merge: Merge, already: int, row: int) -> None:
    at = merge.size - 1 - already
    while at + 1 < merge.size and merge.values[merge.rows[at + 1]] > merge.values[row]:
        merge.rows[at] = merge.rows[at + 1]
        at += 1
    merge.rows[at] = row


@shared
def make_way(merge: Merge, count: int, vectors: Matrix) -> None:
    """Give the first `count` rows to the roots, and rank all. The poles' vectors must have been saved."""
    rows, values, equation, vacant = merge.rows, merge.values, merge.equation(count), 0
    for at in range(count, merge.size):
        if rows[at] < count:
            while rows[vacant] < count:
                vacant += 1
            copy_reals(vectors.at(rows[vacant], 0), vectors.at(rows[at], 0), vectors.columns)
            values[rows[vacant]], rows[at] = values[rows[at]], rows[vacant]
            vacant += 1
    for root in range(count):
        values[root] = (equation.origins[root] + equation.shifts[root]) / merge.scale
    root, at = 0, merge.size - 1
    for rank in range(merge.size):
        is_root = at < count or (root < count and values[root] <= values[rows[at]])
        merge.ranking[rank] = root if is_root else rows[at]
        root, at = root + is_root, at - 1 + is_root


@inline
def copy_reals(target: Pointer, source: Pointer, count: int) -> None:
    for at in range(0, count, lanes_of(source)):
        store_first(target + at, load_first(source + at, count - at), count - at)
