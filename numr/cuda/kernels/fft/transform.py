"""The kernels of a transform's passes. See `numr.gpu.fft.planner`."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType
from numr.cuda.jit import (
    Arguments,
    Complex,
    Pointer,
    Value,
    block_index,
    global_index,
    keep_resident,
    leave_if,
    minimum,
    select,
    when,
)
from numr.cuda.kernels.fft.lines import Line, SideTables, entry, folded, scaled
from numr.cuda.kernels.fft.stockham import Butterfly, Held, Stockham
from numr.gpu.fft.passes import Pass


def transform_tiles(given: Arguments, kind: Pass) -> None:
    """A block reads its lines, transforms them, and writes them, perhaps where they were."""
    dtype, tile, sides = kind.dtype, kind.tile, (kind.source, kind.target)
    keep_resident(kind.resident_blocks)
    starts = given.pointers([dtype] * 2)
    stockham = Stockham(kind, given.pointer(dtype) if len(tile.radices) > 1 else None)
    twists = given.pointers([dtype] * 2 * kind.is_twisted)
    spectrum = given.pointer(dtype) if kind.convolves else None
    tables = [SideTables.of(given, side, dtype) for side in sides]
    count, length = given.integers(2)
    walk = given.walk(kind.ndim, 5 if kind.is_partial else 2)
    done = given.integer() if kind.is_twisted else None
    seats = stockham.first_seat, stockham.last_seat
    positions = [block_index() * tile.lines + seat.line for seat in seats]

    def located(at: int) -> tuple[Line, list[Value]]:
        offsets = walk.offsets(minimum(positions[at], count - 1))
        first = offsets[2 + at] if kind.is_partial else None
        return Line(given, sides[at], starts[at].shifted(offsets[at]), first, length, tables[at]), offsets

    (source, offsets), inputs = located(0), seats[0].butterflies(tile, tile.radices[0])
    held = [source.read(each) for each in inputs]
    if done is not None:
        held = [_twisted(*pair, twists, offsets[4], done) for pair in zip(held, inputs, strict=True)]
    if spectrum is not None:
        held = stockham.transform(held, is_last=False)
        indices = map(source.indices, seats[0].butterflies(tile, tile.radices[-1]))
        held = stockham.as_inputs([_filtered(*pair, spectrum) for pair in zip(held, indices, strict=True)])
    held = stockham.transform(held, is_last=True)
    opposites = stockham.mirrored(held) if kind.target.form == "folded" else None
    leave_if(~seats[1].is_own | (positions[1] >= count))
    _write(located(1)[0], seats[1].butterflies(tile, tile.radices[-1]), held, opposites)


def _twisted(
    values: list[Complex], butterfly: Butterfly, tables: Sequence[Pointer], column: Value, columns: Value
) -> list[Complex]:
    """Each factor is a coarse root, turned by a fine one that is stored less 1 so as to lose no bits."""
    coarse, fine = (table + column for table in tables)
    turn = entry(fine, butterfly.number * columns)
    roots = [entry(coarse, row * columns) for row in range(1, butterfly.radix)]
    factors = [turn + 1.0, *(root + root * turn for root in roots)]
    return [x * factor for x, factor in zip(values, factors, strict=True)]


def _filtered(values: list[Complex], indices: list[Value], spectrum: Pointer) -> list[Complex]:
    return [x.conj() * entry(spectrum, index) for x, index in zip(values, indices, strict=True)]


def _write(target: Line, butterflies: list[Butterfly], held: Held, opposites: Held | None) -> None:
    for at, butterfly in enumerate(butterflies):
        with when(butterfly.is_own):
            if opposites is None:
                target.write(butterfly, held[at])
            else:
                target.write_folded(butterfly, held[at], opposites[at])


def fold_in_place(given: Arguments, dtype: DType, ndim: int) -> None:
    """A thread turns two opposite terms of the spectrum of pairs into those of the real line's spectrum."""
    (start, roots), (count, length, stride) = given.pointers([dtype] * 2), given.integers(3)
    walk, factors = given.walk(ndim, 2), given.number(dtype)
    leave_if(global_index() >= count)
    offset, index = walk.offsets(global_index())
    near, gap = start.shifted(offset), (length - 2 * index) * stride
    term, opposite = entry(near, 0), entry(near.shifted(select(index == 0, 0, gap)), 0)
    root = entry(roots, index)
    near.store([scaled(folded(term, opposite, root), factors)])
    near.shifted(gap).store([scaled(folded(opposite, term, -root.conj()), factors)])
