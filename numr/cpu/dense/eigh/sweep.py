"""The passes over a Hermitian matrix and over a panel, of which the tridiagonal reduction is made.

The matrix is the lower triangle of a column-major array. It and every vector are padded with zeros to whole
vectors, and a vector is zero before the column in hand, so that no pass has a ragged start or end.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Const, Pointer, Variable, loop, record, staged
from numr.cpu.simd import (
    LEVEL,
    conj,
    first_lanes,
    holds_complex,
    load,
    multiply_add,
    select,
    size_of,
    splat,
    store,
    sum_lanes,
)
from numr.cpu.simd.sums import sum_each


@record
class Pairs:
    """Pairs of vectors, each of which stands for the update -(v wᴴ + w vᴴ)."""

    v: Pointer
    w: Pointer
    stride: int

    def starting_at(self, pair: int) -> Pairs:
        return Pairs(self.v + pair * self.stride, self.w + pair * self.stride, self.stride)


@staged
def vector_length(like: Any) -> Const:
    return max(LEVEL.vector_bytes, 32) // size_of(like)


@staged
def group_width(like: Any, is_updating: Const) -> Const:
    """Return how many columns are read side by side: as many as the registers allow."""
    has_room = LEVEL.name == "avx512" and not (is_updating or holds_complex(like))
    return min(vector_length(like), 8 if has_room else 4)


@staged
def multiply_group(y: Pointer, a: Any, first: int, x: Pointer, update: Any) -> None:
    """Add to `y` the terms of `a @ x` that a group of columns holds, both as columns and as rows.

    If `update` is not None, its first pair is applied on the way.
    """
    lanes, count = vector_length(x), group_width(x, update is not None)
    group = range(count)
    columns = [a.data + (first + at) * a.column_stride for at in group]
    factors = [splat(x[first + at], x, lanes) for at in group]
    dots = [Variable(splat(0, x, lanes)) for _ in group]
    if update is not None:
        of_v, of_w = (
            [splat(-conj(other[first + at]), x, lanes) for at in group] for other in (update.w, update.v)
        )

    def read(row: Any, at: int, v: Any, w: Any) -> Any:
        entries = load(columns[at] + row, lanes)
        if update is not None:
            entries = multiply_add(w, of_w[at], multiply_add(v, of_v[at], entries))
            store(columns[at] + row, entries)
        return entries

    def step(row: Any, has_diagonal: bool) -> None:
        # Conjugating `x` and the finished dots is cheaper than conjugating every entry.
        terms, total = conj(load(x + row, lanes)), load(y + row, lanes)
        pair = (None, None) if update is None else (load(update.v + row, lanes), load(update.w + row, lanes))
        for at in group:
            below = from_diagonal = read(row, at, *pair)
            if has_diagonal:
                below = select(first_lanes(first + at + 1 - row, lanes), 0, below)
                from_diagonal = select(first_lanes(first + at - row, lanes), 0, from_diagonal)
            total = multiply_add(from_diagonal, factors[at], total)
            dots[at].value = multiply_add(below, terms, dots[at].value)
        store(y + row, total)

    step(first & -lanes, True)
    with loop((first & -lanes) + lanes, a.rows, lanes) as row:
        step(row, False)
    store(y + first, load(y + first, count) + conj(sum_each([dot.value for dot in dots])))


@staged
def update_column(column: Pointer, index: int, stop: int, pairs: Any, count: Const) -> None:
    """Apply the first `count` pairs to the matrix's column `index`."""
    vectors, partners = _members(pairs, count)
    _subtract(column, index, stop, vectors, [conj(partner[index]) for partner in partners])


@staged
def update_product(y: Pointer, start: int, stop: int, x: Pointer, pairs: Any, count: Const) -> None:
    """Add to `y` what the first `count` pairs add to `a @ x`."""
    vectors, partners = _members(pairs, count)
    _subtract(y, start, stop, vectors, _dots(partners, x, start, stop))


def _members(pairs: Any, count: int) -> tuple[list[Any], list[Any]]:
    v, w = ([first + at * pairs.stride for at in range(count)] for first in (pairs.v, pairs.w))
    return v + w, w + v


def _dots(vectors: list[Any], x: Any, start: Any, stop: Any) -> list[Any]:
    """Return vᴴ x for each vector."""
    lanes = vector_length(x)
    sums = [Variable(splat(0, x, lanes)) for _ in vectors]
    with loop(start & -lanes, stop, lanes) as row:
        terms = conj(load(x + row, lanes))
        for vector, total in zip(vectors, sums, strict=True):
            total.value = multiply_add(load(vector + row, lanes), terms, total.value)
    return [conj(sum_lanes(total.value)) for total in sums]


def _subtract(y: Any, start: Any, stop: Any, vectors: list[Any], factors: list[Any]) -> None:
    lanes = vector_length(y)
    with loop(start & -lanes, stop, lanes) as row:
        total = load(y + row, lanes)
        for vector, factor in zip(vectors, factors, strict=True):
            total = multiply_add(load(vector + row, lanes), -factor, total)
        store(y + row, total)


@staged
def copy_from(target: Pointer, start: int, stop: int, source: Pointer) -> None:
    """Copy from `start` on, with zeros before it in its own vector."""
    lanes = vector_length(source)
    with loop(start & -lanes, stop, lanes) as row:
        store(target + row, select(first_lanes(start - row, lanes), 0, load(source + row, lanes)))


@staged
def clear_from(target: Pointer, start: int, stop: int) -> None:
    lanes = vector_length(target)
    with loop(start & -lanes, stop, lanes) as row:
        store(target + row, splat(0, target, lanes))


@staged
def complete_pair(pair: Any, start: int, stop: int, tau: Any, shares: Pointer, count: int) -> None:
    """Make the `w` for which Hᴴ a H is a - v wᴴ - w vᴴ, given `count` shares that add up to `a @ v`."""
    lanes = vector_length(shares)
    with loop(start & -lanes, stop, lanes) as row:
        total = Variable(load(shares + row, lanes))
        with loop(1, count) as share:
            total.value += load(shares + share * pair.stride + row, lanes)
        store(pair.w + row, select(first_lanes(start - row, lanes), 0, total.value * tau))
    (dot,) = _dots([pair.w], pair.v, start, stop)
    _subtract(pair.w, start, stop, [pair.v], [(tau * dot).real * 0.5])
