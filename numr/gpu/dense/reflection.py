"""The launches of QR."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.contract import DType, int32, real_dtype
from numr.core.launch import Launch, Specs
from numr.gpu.base import nothing
from numr.gpu.dense.sizes import Strips, first_half
from numr.gpu.dense.substitution import Substituting, stacked
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words, stack_words

#: A block of a tall panel's step takes so many columns, and each thread so many bytes of each.
_TALL_GROUP, _TALL_BYTES = 4, 32


class Work(NamedTuple):
    """Stacks whose columns are contiguous: R over the reflectors' tails, and the reflectors written out."""

    dtype: DType
    a: View
    vectors: View
    taus: View


class _Block(NamedTuple):
    """The product `I - V T Vᴴ` of the reflectors from `first` on."""

    first: int
    vectors: View
    #: Tᴴ.
    weights: View


class Reflecting(Substituting):
    def qr(self, inputs: Specs, outputs: Specs) -> Launch:
        (*batch, rows, columns), dtype = inputs[0].shape, inputs[0].dtype
        inner, q_columns = outputs[-1].shape[-2], outputs[0].shape[-1] * (len(outputs) > 1)
        if not any(x.size for x in outputs):
            return nothing
        size, height = (
            self.dense_sizes.team_size(dtype, columns, q_columns),
            self.dense_sizes.team_size(dtype, rows),
        )

        def launch(a: View, *results: View) -> int:
            q = stacked(results[0], rows, q_columns) if q_columns else None
            if q and not columns:
                self.copy_lower(dtype, q, q, rows)
                return 0
            a, r = self.as_stack(a, tuple(batch)), stacked(results[-1], inner, columns)
            if size and 0 < height * dtype.itemsize <= self.dense_sizes.small_column_bytes:
                kernel = self.kernel(
                    "dense.reflectors", "small_qr", self.dense_sizes.small_threads, dtype, size, height
                )
                words = *stack_words(a), *stack_words(q or r), *stack_words(r), a.shape[0], rows, columns
                kernel(
                    blocks_for(a.shape[0] * size, self.dense_sizes.small_threads), *words, inner, q_columns
                )
            else:
                self._factor_and_unpack(dtype, a, q, r)
            return 0

        return launch

    def qr_raw(self, inputs: Specs, outputs: Specs) -> Launch | None:
        """`a -> nothing, packed, taus, order`. Without pivoting, the order of the columns is not filled."""
        (*_, rows, columns), dtype = inputs[0].shape, inputs[0].dtype

        def launch(a: View, _: View, packed: View, taus: View, order: View) -> int:
            self.copy(a.mT, packed)
            stack = stacked(packed, columns, rows).mT
            with self.enlarged(dtype, stack, stack, is_upper=True):
                self._factor(dtype, stack, taus, False)
            return 0

        return launch if inputs[0].size else None

    def _factor_and_unpack(self, dtype: DType, a: View, q: View | None, r: View) -> None:
        count, rows, columns = a.shape
        packed, taus = self.copy_of(a.mT).mT, self.empty((count, min(rows, columns)), dtype)
        with self.enlarged(dtype, packed, r):
            blocks = self._factor(dtype, packed, taus, q is not None)
            self.copy_lower(dtype, packed.mT, r.mT)
        if q:
            self.copy_lower(dtype, q, q, rows)
            for block in reversed(blocks):
                self._apply(dtype, block, q[:, block.first :, block.first :], False)

    def _factor(self, dtype: DType, a: View, taus: View, keeps_blocks: bool) -> list[_Block]:
        (count, rows, columns), steps, blocks = a.shape, taus.shape[-1], []
        work = Work(dtype, a, self.cleared((count, steps, rows), dtype).mT, taus)
        for first in range(0, steps, self.dense_sizes.reflector_block):
            stop = min(first + self.dense_sizes.reflector_block, steps)
            self._factor_columns(work, first, stop)
            if stop < columns or keeps_blocks:
                blocks.append(self._joined(work, first, stop))
            if stop < columns:
                self._apply(dtype, blocks[-1], a[:, first:, stop:], True)
        return blocks

    def _factor_columns(self, work: Work, first: int, stop: int) -> None:
        strips = self.dense_sizes.strips(work.dtype, work.a.shape[1] - first)
        widest = strips.columns if strips else self.dense_sizes.tall_qr_panel
        if stop - first > widest:
            middle = first + first_half(stop - first, widest)
            self._factor_columns(work, first, middle)
            self._apply(work.dtype, self._joined(work, first, middle), work.a[:, first:, middle:stop], True)
            self._factor_columns(work, middle, stop)
        elif strips:
            self._factor_in_strips(work, first, stop - first, strips)
        else:
            self._factor_tall(work, first, stop)

    def _factor_in_strips(self, work: Work, first: int, steps: int, strips: Strips) -> None:
        (dtype, a, vectors, taus), (threads, slots, width, _) = work, strips
        (count, rows, _), each = a.shape, blocks_for(steps, width)
        words = *stack_words(a), *stack_words(vectors), self.cleared((1 + count,), int32), taus
        handed = (self.empty((count * each, width, x), dtype) for x in (slots * threads, width))
        kernel = self.kernel("dense.qr_panel", "qr_strips", threads, dtype, slots, width)
        kernel(count * each, *words, *handed, taus.shape[-1], rows - first, steps, first, count)

    def _factor_tall(self, work: Work, first: int, stop: int) -> None:
        (dtype, a, vectors, taus), threads = work, self.dense_sizes.tall_threads
        (count, rows, _), slots = a.shape, _TALL_BYTES // dtype.itemsize
        parts, width = blocks_for(rows - first, slots * threads), stop - first + _TALL_GROUP
        words: tuple[View | int, ...] = (
            self.empty((count, parts), real_dtype(dtype)),
            taus,
            *(self.empty((count, length), dtype) for length in (2 * rows, width + 2, parts * width)),
            rows,
            taus.shape[-1],
        )
        take_step = self.tall_step(a, "dense.qr_tall", "qr_column", dtype, slots, _TALL_GROUP)
        for step in range(first, stop + 1):
            groups = max(blocks_for(stop - step, _TALL_GROUP), 1)
            divisors = *divisor_words(groups), *divisor_words(parts)
            take_step(parts * groups, *words, step, stop, step > first, width, *divisors, ends=step < stop)
        self.copy_lower(dtype, a[:, first:, first:stop], vectors[:, first:, first:stop], 1)

    def _joined(self, work: Work, first: int, stop: int) -> _Block:
        """Find T from the reflectors' products with each other, by a triangular solve."""
        dtype, vectors, order = work.dtype, work.vectors[:, first:, first:stop], stop - first
        shape = vectors.shape[0], order, order
        products, weights, size = self.empty(shape, dtype), self.empty(shape, dtype), math.prod(shape)
        self.multiply(dtype, vectors.mT, vectors, products, conjugates=(True, False))
        words = products, weights, work.taus, size, work.taus.shape[-1], first, *divisor_words(order)
        self.kernel("dense.qr_panel", "weigh_products", 256, dtype)(blocks_for(size, 256), *words)
        self.substitute(dtype, products, weights, True, True)
        return _Block(first, vectors, weights)

    def _apply(self, dtype: DType, block: _Block, target: View, by_adjoint: bool) -> None:
        shape = target.shape[0], block.vectors.shape[2], target.shape[2]
        products, multiples = self.empty(shape, dtype), self.empty(shape, dtype)
        self.multiply(dtype, block.vectors.mT, target, products, conjugates=(True, False))
        weights = block.weights if by_adjoint else block.weights.mT
        self.multiply(dtype, weights, products, multiples, conjugates=(not by_adjoint, False))
        self.multiply(dtype, block.vectors, multiples, target, scale=-1.0, adds=True)
