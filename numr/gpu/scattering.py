"""The launches of scatters. Each first finds its targets' keys, so a bad index stops it before it writes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from numr.contract import DType, can_cast, int64, uint32, uint64
from numr.core.backend import Launch, Specs
from numr.core.primitives.indexing import Mode, Selection
from numr.gpu.selections import Split, checked_mode, in_units, selected_shape
from numr.gpu.sorting import Sorting
from numr.gpu.statuses import may_be_true
from numr.gpu.views import VECTOR_BYTES, View
from numr.gpu.words import blocks_for, divisor_words
from numr.scalar.elements import record
from numr.scalar.expression import Expression
from numr.scalar.language import Value, select

THREADS, ROUNDS, WARP = 256, 4, 32
#: Claims on so many targets, or on so many for each position, are cleared sooner than keys are sorted.
FEW_TARGETS, TARGETS_PER_POSITION = 1 << 22, 32
#: From so many targets or positions on, keys take 64 bits.
MANY_KEYS = (1 << 32) - 1
#: The longest run that one thread folds: alone, and where its neighbours have the next columns.
LONGEST_RUN, LONGEST_RUN_OF_ROWS = 32, 256
_FOLD_THREADS = 128
_MOST_UNROLLED_STEPS = 40


class _Job(NamedTuple):
    """One layout of a scatter's operands."""

    split: Split
    x: View
    values: View
    dtypes: tuple[DType, ...]
    mode: Mode
    lengths: tuple[int, ...]

    @property
    def key(self) -> DType:
        return uint32 if max(self.split.targets.size, self.split.positions.size) < MANY_KEYS else uint64


#: `(x, values, indices, status slot)`
_Run: TypeAlias = Callable[[View, View, list[View], View], None]


@cache
def _first_report() -> Expression:
    def first(code: Value, detail: Value, later_code: Value, later_detail: Value) -> tuple[Value, Value]:
        return select(code != 0, code, later_code), select(code != 0, detail, later_detail)

    return record(first, *[int64] * 4)


class Scattering(Sorting):
    #: The widest integers that atomics take.
    atomic_bits = 64
    #: The integers that a block keeps in shared memory.
    shared_totals = 4096

    def scatter(
        self, selection: Selection, update: Expression | None, inputs: Specs, outputs: Specs
    ) -> Launch:
        if update is None:
            return self._scatterer(selection, inputs, self._assigning, waits=False)
        return self._scatterer(selection, inputs, partial(self._folding, update), may_be_true(update, -1))

    def scatter_integers(
        self, selection: Selection, how: str, inputs: Specs, outputs: Specs
    ) -> Launch | None:
        """As `scatter`, but in no order, if the dtypes allow. `how` is "max", "min", "count" or "sum".

        A count adds 1 for each value. A sum wraps, and is `FLAGGED` if a partial sum in some order did.
        """
        dtype, source = inputs[0].dtype, inputs[1].dtype
        if dtype.kind not in "iu" or dtype.bits < 32 or not can_cast(source, dtype):
            return None
        return self._scatterer(selection, inputs, partial(self._joining, how, dtype, source), how == "sum")

    def _scatterer(
        self, selection: Selection, inputs: Specs, plan: Callable[[_Job], _Run], waits: bool
    ) -> Launch:
        own = inputs[0].shape
        shape = selected_shape(selection, own, [index.shape for index in inputs[2:]])
        dtypes, lengths = tuple(x.dtype for x in inputs[2:]), tuple(own[axis] for axis in selection.indexed)
        check = self.checking(selection, inputs[0], inputs[2:]) if 0 in shape else None
        runs: dict[object, _Run] = {}

        def launch(*views: View) -> int:
            x, values, *indices, out = views
            if out is not x:
                self.copy(x, out)
            if check:
                return check(*indices)
            layout = (out.address | values.address) % VECTOR_BYTES, *[each.strides for each in views]
            if (run := runs.get(layout)) is None:
                split = Split.of(selection, shape, out, values, indices)
                run = runs[layout] = plan(
                    _Job(split, out, values, dtypes, checked_mode(selection, own), lengths)
                )
            return self._reporting(partial(run, out, values, indices), waits)

        return launch

    def _reporting(self, run: Callable[[View], None], waits: bool) -> int:
        with self.runtime.lock:
            if waits:  # an earlier call's error must not come between a write and its undoing
                self.synchronize()
            with self.status() as status:
                if self.runtime.is_recording:  # an earlier replay's failure must not stop this one's writes
                    run(own := self.cleared((2,), int64))
                    self.run_map(
                        _first_report(), *(x[at] for x in (status.slot, own, status.slot) for at in (0, 1))
                    )
                else:
                    run(status.slot)
            return self.now(status) if waits else status

    def _finding(
        self, job: _Job, lists: bool = True, claims: bool = False
    ) -> Callable[[list[View], View], list[View]]:
        """Return what checks the indices, and gives the list of keys, the targets' claims, or both."""
        split, key, checks = job.split, job.key, job.mode == "raise"
        count, targets = split.positions.size, split.targets.size
        form = key, job.dtypes, job.mode, split.keys.ndim, ROUNDS, lists, claims
        kernel = self.kernel("index.targets", "find_keys", THREADS, *form)
        blocks = blocks_for(count, THREADS * ROUNDS)
        words = *job.lengths, *split.scales, count, count > 4 * targets, *split.keys.words()

        def find(indices: list[View], slot: View) -> list[View]:
            found = [self.empty((count,), key)] if lists else []
            if claims:
                found.append(self.cleared((targets,), key))
            kernel(blocks, *found, *indices, *[slot] * checks, *words)
            return found

        return find

    def _assigning(self, job: _Job) -> _Run:
        split, key = job.split, job.key
        count, targets = split.positions.size, split.targets.size
        if not any(split.positions.strides[0]):
            route = "all"
        elif key.bits > self.atomic_bits:
            route = "sorted"
        elif targets <= 2 * count:
            route = "targets"
        else:
            route = "claims" if targets <= max(FEW_TARGETS, TARGETS_PER_POSITION * count) else "sorted"
        find = self._finding(job, lists=route != "targets", claims=route in ("targets", "claims"))
        steps = job.x.address, job.values.address, *split.targets.strides[0], *split.positions.strides[0]
        slices, unit = in_units(split.slices, job.x.itemsize, 2, steps)
        split, items = split._replace(slices=slices), targets if route == "targets" else count
        kernel = self.kernel("index.assign", "assign", THREADS, *unit, key, split.ndims, route, ROUNDS)
        blocks, places = blocks_for(items * slices.size, THREADS * ROUNDS), split.words()
        sizes = items, *divisor_words(slices.size)

        def run(x: View, values: View, indices: list[View], slot: View) -> None:
            found = find(indices, slot)
            if route == "sorted":
                found = [*self.sorted_with_positions(found[0], (targets - 1).bit_length(), key)]
            kernel(blocks, x, values, slot, *places, found[0], found[-1], *sizes)

        return run

    def _folding(self, update: Expression, job: _Job) -> _Run:
        split, key, find = job.split, job.key, self._finding(job)
        count, columns, places = split.positions.size, split.slices.size, split.words()
        is_light = len(update.body.all_steps()) <= _MOST_UNROLLED_STEPS
        width = 4 if is_light and columns >= WARP else 1
        longest = LONGEST_RUN_OF_ROWS if columns >= WARP // 4 else LONGEST_RUN
        team, most_long = blocks_for(columns, width), count // (longest + 1)
        form = _FOLD_THREADS, update, key, split.ndims
        short = self.kernel("index.fold", "fold_short", *form, width, 4 if is_light else 1)
        long = self.kernel("index.fold", "fold_long", *form, 8, 16 if is_light else 1)
        long_blocks = min(blocks_for(most_long * columns * WARP, _FOLD_THREADS), 16 * self.runtime.processors)
        bits, blocks = (split.targets.size - 1).bit_length(), blocks_for(count * team, _FOLD_THREADS)
        short_sizes = count, columns, longest, *divisor_words(team)
        long_sizes = count, *divisor_words(columns)

        def run(x: View, values: View, indices: list[View], slot: View) -> None:
            runs = self.sorted_with_positions(find(indices, slot)[0], bits, key)
            words = x, values, slot, *places, *runs, self.cleared((1 + most_long,), int64)
            short(blocks, *words, *short_sizes)
            long(long_blocks, *words, *long_sizes)

        return run

    def _joining(self, how: str, dtype: DType, source: DType, job: _Job) -> _Run:
        split, find = job.split, self._finding(job)
        count, elements = (each.size * split.slices.size for each in (split.positions, split.targets))
        room = self.shared_totals if 0 < elements <= min(self.shared_totals, count // 4) else 0
        copies = min(1 << (room // elements).bit_length() - 1, WARP) if room and how != "count" else 1
        span = self.span_for(count, elements) if room else THREADS * ROUNDS
        form, places = (dtype, source, job.key, split.ndims, room), split.words()
        is_by_words = how in ("max", "min") and dtype.bits > self.atomic_bits
        passes = (f"upper_{how}", f"lower_{how}") if is_by_words else (how,)
        kernels = [self.kernel("index.atomics", "join_atomically", THREADS, each, *form) for each in passes]
        sizes = count, span, elements, copies, *divisor_words(split.slices.size)

        def run(x: View, values: View, indices: list[View], slot: View) -> None:
            (keys,) = find(indices, slot)
            for kernel in kernels:
                kernel(blocks_for(count, span), x, values, slot, *places, keys, *sizes)

        return run

    def span_for(self, count: int, totals: int) -> int:
        """Return the values of a block that keeps totals: enough to repay them, but a count for uint32."""
        step = 8 * THREADS
        return min(blocks_for(max(count // (8 * self.runtime.processors), 4 * totals), step) * step, 1 << 30)
