"""From a transform and its input's strides to a list of launches.

A long line is transformed a digit of its index at a time. The first pass reverses the order of the digits
as it writes, so the others can work in place.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, real_dtype
from numr.core.primitives.fourier import Transform
from numr.core.shapes import Shape
from numr.gpu.fft import tiles
from numr.gpu.fft.passes import Form, Pass, Side
from numr.gpu.fft.tables import Chirp, ChirpSpectrum, Roots, Stages, Table
from numr.gpu.runtime import Kernel, Runtime
from numr.gpu.views import Strides, row_major_strides
from numr.gpu.words import Axes, blocks_for, number_words

#: The slots of a launch's own two views. Working arrays follow.
INPUT, OUTPUT = 0, 1
GENERAL_AXES, THREADS = 3, 256


class Operand(NamedTuple):
    slot: int
    shape: Shape
    strides: Strides
    is_real: bool = False
    #: It starts at a multiple of a complex element's size.
    is_aligned: bool = True


class Step(NamedTuple):
    kernel: Kernel
    blocks: int
    #: The kernel's views: those in the slots, and then the tables.
    slots: tuple[int, ...]
    tables: tuple[Table, ...]
    words: tuple[int, ...]


class _End(NamedTuple):
    """An operand as one side of a pass."""

    operand: Operand
    form: Form = "complex"
    #: What multiplies the real parts and the imaginary, which may so be conjugated.
    factors: complex = 1 + 1j
    is_chirped: bool = False


class _Digits(NamedTuple):
    """The parts into which one pass cuts a line."""

    length: int
    #: A walk over the parts: the index of a part's first element in the source and in the target, and its
    #: column of twiddle factors.
    firsts: Axes
    #: Between the indices of a part's elements, in the source and in the target.
    steps: tuple[int, int]
    #: The product of the earlier passes' lengths.
    done: int


def _digits(passes: tuple[int, ...], at: int) -> _Digits:
    done, later = math.prod(passes[:at]), passes[at + 1 :]
    written = tuple(math.prod(passes[:each]) for each in range(at + 1, len(passes)))
    read = written if at else row_major_strides(later, 1)
    firsts = Axes((*later, done), ((*read, 1), (*written, 1), (*[0] * len(later), 1)))
    return _Digits(passes[at], firsts, (done if at else math.prod(later), done), done)


class Plan:
    """The steps of a transform, and the shapes of the complex working arrays that they need."""

    def __init__(
        self,
        runtime: Runtime,
        limits: tiles.Limits,
        dtype: DType,
        transform: Transform,
        x: Operand,
        y: Operand,
    ) -> None:
        self.runtime, self.limits, self.dtype = runtime, limits, dtype
        self.steps: list[Step] = []
        self.working: list[Shape] = []
        lengths = dict(zip(transform.axes, transform.lengths, strict=True))
        *others, last = transform.axes
        # Half a spectrum is made first, and undone last. Cutting first spares the lines that are cut.
        order = [*others, last] if y.is_real else [last, *reversed(others)]
        x = x._replace(shape=tuple(min(each, lengths.get(at, each)) for at, each in enumerate(x.shape)))
        for axis in order:
            shape = (*x.shape[:axis], y.shape[axis], *x.shape[axis + 1 :])
            if axis == order[-1] or (shape == y.shape and not y.is_real):
                target = y
            else:
                target = x if x.slot != INPUT and x.shape == shape else self.working_array(shape)
            scale = transform.scale if axis == order[-1] else 1.0
            _Axis(self, axis, lengths[axis], x, target).add(transform.inverse, scale)
            x = target

    def working_array(self, shape: Shape) -> Operand:
        self.working.append(shape)
        return Operand(OUTPUT + len(self.working), shape, row_major_strides(shape, self.dtype.itemsize))


class _Axis:
    """Adds the steps along one axis to a plan."""

    def __init__(self, plan: Plan, axis: int, length: int, source: Operand, target: Operand) -> None:
        self._plan, self._axis, self._source, self._target = plan, axis, source, target
        self._dtype, self._itemsize, self._limits = plan.dtype, plan.dtype.itemsize, plan.limits
        self._others = [at for at in range(len(source.shape)) if at != axis]
        is_half = target.is_real or (source.is_real and target.shape[axis] < length)
        #: An even number of reals are transformed as half as many complex numbers.
        self._is_paired = is_half and length % 2 == 0
        self._length = length // 2 if self._is_paired else length

    def add(self, inverse: bool, scale: float) -> None:
        """Kernels transform forward. Between two conjugations, that is the inverse."""
        source, target, sign = self._source, self._target, -1 if inverse else 1
        turned, scaled = complex(1, sign), complex(scale, sign * scale)
        if target.is_real and self._is_paired:
            self._transform(_End(source, "folded", turned), _End(target, "pairs", complex(scale, -scale)))
        elif target.is_real:
            self._transform(_End(source, "mirrored", turned), _End(target, "real", scaled))
        elif not self._is_paired:
            form: Form = "real" if source.is_real else "complex"
            self._transform(_End(source, form, turned), _End(target, "complex", scaled))
        elif tiles.is_smooth(self._length) and len(self._passes()) == 1:
            self._transform(_End(source, "pairs"), _End(target, "folded", scaled / 2))
        else:
            self._transform(_End(source, "pairs"), _End(target))
            self._fold(scaled / 2)

    def _passes(self) -> tuple[int, ...]:
        lines = self._batch(self._source, self._target)
        steps = self._source.strides[self._axis], self._target.strides[self._axis]
        choose = tiles.passes_for if tiles.is_smooth(self._length) else tiles.convolution_passes
        return choose(self._length, self._itemsize, any(_arranged(lines, steps)[1]), self._limits)

    def _transform(self, source: _End, target: _End) -> None:
        passes = self._passes()
        digits = [_digits(passes, at) for at in range(len(passes))]
        size, later = math.prod(passes), len(passes) - 1
        if size == self._length:
            is_spare = target.form == "complex" and target.operand.slot != source.operand.slot
            has_room = is_spare and target.operand.shape[self._axis] >= size
            between = [_End(target.operand)] * later if has_room else self._between(later, size)
            convolving = None
        else:
            # The last pass of the convolution's first transform is also the first pass of its second.
            first, *rest = (_digits(passes[::-1], at) for at in range(len(passes)))
            digits[later:] = _joined(digits[later], first), *rest
            between, convolving = [*self._between(later, size), *self._between(later, size)], later
            source, target = source._replace(is_chirped=True), target._replace(is_chirped=True)
        ends = [source, *between, target]
        for at, each in enumerate(digits):
            self._add_pass(ends[at], ends[at + 1], each, size, convolves=at == convolving)

    def _between(self, count: int, size: int) -> list[_End]:
        """Return so many uses of one new working array."""
        shape = tuple(size if at == self._axis else x for at, x in enumerate(self._source.shape))
        return [_End(self._plan.working_array(shape))] * count if count else []

    def _batch(self, source: Operand, target: Operand) -> Axes:
        return Axes(source.shape, (source.strides, target.strides)).taken(self._others)

    def _add_pass(self, source: _End, target: _End, digits: _Digits, size: int, *, convolves: bool) -> None:
        """`size` is the length of the whole line, of which the pass may take parts."""
        ends, is_partial = (self._as_complex(source), self._as_complex(target)), digits.length < size
        lines, crossings = self._lines(ends[0].operand, ends[1].operand, digits, is_partial)
        tile = tiles.tile_for(digits.length, self._itemsize, any(crossings), self._limits)
        # Windows that overlap may lie closer than their pairs of reals, though not than the reals.
        tile = tile or tiles.tile_for(digits.length, self._itemsize, False, self._limits)
        assert tile is not None
        reading, writing = (self._side(*pair, size) for pair in zip(ends, crossings, strict=True))
        is_busy = convolves or reading.form == "folded"
        is_twisted, resident = digits.done > 1, tiles.resident_blocks(tile, self._itemsize, is_busy)
        kind = Pass(
            self._dtype, tile, reading, writing, lines.ndim, is_partial, is_twisted, convolves, resident
        )
        words = [lines.size, self._length, *lines.words(), *[digits.done] * is_twisted]
        for (operand, _, factors, _), step in zip(ends, digits.steps, strict=True):
            words += operand.strides[self._axis], step, operand.shape[self._axis]
            words += number_words(factors, self._dtype)
        kernel = self._plan.runtime.kernel("fft.transform", "transform_tiles", tile.threads, kind)
        slots, tables = (source.operand.slot, target.operand.slot), self._tables(kind, digits.done, size)
        self._plan.steps.append(Step(kernel, blocks_for(lines.size, tile.lines), slots, tables, tuple(words)))

    def _lines(
        self, source: Operand, target: Operand, digits: _Digits, is_partial: bool
    ) -> tuple[Axes, list[bool]]:
        """Return the walk over a pass's lines, and whether each side is taken across them."""
        lines, strides = self._batch(source, target), [x.strides[self._axis] for x in (source, target)]
        if is_partial:
            lines = _with_digits(lines, digits.firsts, strides)
        lines, crossings = _arranged(lines, [x * step for x, step in zip(strides, digits.steps, strict=True)])
        if is_partial:  # the parts' own addresses served only to arrange them
            lines = lines._replace(strides=lines.strides[2:])
        return lines.merged().padded(GENERAL_AXES), crossings

    def _as_complex(self, end: _End) -> _End:
        """Return contiguous pairs of reals as the complex numbers that they are in memory."""
        operand, axis = end.operand, self._axis
        count, rest = divmod(operand.shape[axis], 2)
        if end.form != "pairs" or rest or 2 * operand.strides[axis] != self._itemsize:
            return end
        shape = (*operand.shape[:axis], count, *operand.shape[axis + 1 :])
        strides = (*operand.strides[:axis], self._itemsize, *operand.strides[axis + 1 :])
        return end._replace(operand=operand._replace(shape=shape, strides=strides), form="complex")

    def _side(self, end: _End, is_across: bool, size: int) -> Side:
        operand, form = end.operand, end.form
        is_real = form in ("real", "pairs")
        element = real_dtype(self._dtype) if is_real else self._dtype
        moves = (stride for count, stride in zip(operand.shape, operand.strides, strict=True) if count > 1)
        is_aligned = is_real or (operand.is_aligned and not any(x % self._itemsize for x in moves))
        whole = {"pairs": 2 * size, "mirrored": size // 2 + 1, "folded": size + 1}.get(form, size)
        is_short = end.is_chirped or operand.shape[self._axis] < whole
        is_dense = operand.strides[self._axis] == element.itemsize
        return Side(form, is_across, is_dense, is_aligned, is_short, end.is_chirped)

    def _tables(self, kind: Pass, done: int, size: int) -> tuple[Table, ...]:
        """Return the tables in the order in which the kernel takes them."""
        tile, length, sides = kind.tile, self._length, (kind.source, kind.target)
        tables: list[Table] = [Stages(tile.radices)] if len(tile.radices) > 1 else []
        if kind.is_twisted:
            order, spacing = done * tile.length, tile.length // tile.radices[0]
            tables += (
                Roots(order, range(0, tile.length, spacing), done),
                Roots(order, range(spacing), done, 1),
            )
        if kind.convolves:
            tables.append(ChirpSpectrum(length, size))
        for side in sides:
            tables += [Chirp(length)] * side.is_chirped
            tables += [Roots(2 * length, range(1, 2), length)] * (side.form == "folded")
        return tuple(tables)

    def _fold(self, factors: complex) -> None:
        """Turn the spectrum of the pairs into that of the reals, in place."""
        target, axis, count = self._target, self._axis, self._length // 2 + 1
        shape = tuple(count if at == axis else x for at, x in enumerate(target.shape))
        index = tuple(int(at == axis) for at in range(len(shape)))
        places = Axes(shape, (target.strides, index)).merged().padded(GENERAL_AXES)
        kernel = self._plan.runtime.kernel(
            "fft.transform", "fold_in_place", THREADS, self._dtype, places.ndim
        )
        words = places.size, self._length, target.strides[axis], *places.words()
        words += number_words(factors, self._dtype)
        table = Roots(2 * self._length, range(1, 2), count)
        self._plan.steps.append(
            Step(kernel, blocks_for(places.size, THREADS), (target.slot,), (table,), words)
        )


def _joined(last: _Digits, first: _Digits) -> _Digits:
    """Return the pass that reads as the last of one transform, and writes as the first of the next."""
    read, written, _ = first.firsts.strides
    return last._replace(firsts=first.firsts._replace(strides=(read, written, read)), steps=first.steps)


def _with_digits(batch: Axes, firsts: Axes, strides: list[int]) -> Axes:
    """Count the parts of lines. The operands are the parts' addresses, the whole lines', and `firsts`."""
    inner, outer = (0,) * firsts.ndim, (0,) * batch.ndim
    addresses = [
        (*whole, *(stride * x for x in first))
        for whole, first, stride in zip(batch.strides, firsts.strides, strides, strict=False)
    ]
    wholes, indices = [x + inner for x in batch.strides], [outer + x for x in firsts.strides]
    return Axes(batch.shape + firsts.shape, (*addresses, *wholes, *indices))


def _arranged(lines: Axes, gaps: Sequence[int]) -> tuple[Axes, list[bool]]:
    """Order the lines, and say for the source and the target whether they are closer than their elements."""
    lines = lines.taken([axis for axis, count in enumerate(lines.shape) if count > 1])
    for operand in (0, 1):
        lines = lines.in_memory_order(operand)
        crossings = [
            bool(strides) and 0 < abs(strides[-1]) < abs(gap)
            for strides, gap in zip(lines.strides, gaps, strict=False)
        ]
        if crossings[operand]:
            break
    return lines, crossings
