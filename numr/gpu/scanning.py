"""The launches of scans, and of folds of segments. Their order follows from shapes and strides alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.contract import int32, int64
from numr.core.backend import Launch, Specs
from numr.gpu.base import GpuBase, nothing
from numr.gpu.statuses import may_be_true
from numr.gpu.views import View, row_major_strides
from numr.gpu.words import Axes, blocks_for, divisor_words
from numr.scalar.expression import Expression
from numr.scalar.folds import Scan, Tree

THREAD_BITS, WARP_BITS = 8, 5
THREADS = 1 << THREAD_BITS
#: Below this a launch takes longer than any kernel, so one general kernel serves.
MANY_ELEMENTS = 1 << 16
#: The logarithm of how many elements of a chunk each member of a team takes.
SHARE_BITS = 6
#: The elements that a thread loads at once: of a tile, and of a segment.
RUN, SEGMENT_RUN = 16, 4
#: A tile waits for earlier ones, so more must be under way: the blocks on a processor, by a state's words.
RESIDENT = {1: 5, 2: 4, 4: 4}
_GENERAL_AXES = 3
_MOST_PLAIN_STEPS, _MOST_UNROLLED_STEPS = 6, 80

#: Takes the inputs, the output, and then any status's slot.
Scanner = Callable[..., None]


class Lines(NamedTuple):
    """The operands as lines along one axis. The output is the last."""

    others: Axes
    steps: tuple[int, ...]
    length: int
    #: Whether neighbours in memory are on one line.
    is_along: bool

    @classmethod
    def of(cls, views: Sequence[View], axis: int, leader: int) -> Lines:
        """The first view has the shape of the elements. The order of memory is that of the `leader`."""
        shape = views[0].shape
        whole = Axes.of(shape, views)
        others = whole.taken([x for x in range(len(shape)) if x != axis]).in_memory_order(leader).merged()
        steps = tuple(each[axis] for each in whole.strides)
        is_along = others.size == 1 or abs(steps[leader]) <= abs(others.strides[leader][-1])
        return cls(others, steps, shape[axis], is_along)

    def team(self, bits: int) -> tuple[int, int]:
        """Return the logarithms of a team's size, which is at most that asked for, and of its spacing."""
        if self.is_along:
            return min(bits, THREAD_BITS), 0
        bits = min(bits, THREAD_BITS - min(_bits_for(self.others.size), WARP_BITS))
        return bits, THREAD_BITS - bits

    def cut(self, pieces: int, steps: Sequence[int], strides: Sequence[tuple[int, ...]]) -> Axes:
        """Return the walk over each piece of each line, with an operand's steps between either."""
        shape = self.others.shape
        axes = Axes((*shape, pieces), tuple((*each, step) for each, step in zip(strides, steps, strict=True)))
        if not self.is_along:
            axes = axes.taken([len(shape), *range(len(shape))])
        return axes.padded(2)

    @property
    def numbering(self) -> tuple[int, ...]:
        """The strides that count the lines."""
        return row_major_strides(self.others.shape, 1)

    def segments(self, count: int) -> Axes:
        """Return the walk over the results, whose last operands count the lines and the segments."""
        steps = *[0] * (len(self.steps) - 1), self.steps[-1], 0, 1
        return self.cut(count, steps, (*self.others.strides, self.numbering, (0,) * self.others.ndim))


class Tiling(NamedTuple):
    """How an associative scan cuts its lines."""

    walk: Axes
    #: A thread's elements, the logarithm of those on one line, and how it reaches them.
    form: tuple[int, int, str]
    team: tuple[int, int]
    #: The blocks that share the lines, and the tiles along each.
    groups: int
    tiles: int


class Scanning(GpuBase):
    def scan(self, scan: Scan, expression: Expression, axis: int, inputs: Specs, outputs: Specs) -> Launch:
        if not outputs[0].size:
            return nothing
        leads, before = outputs[0].shape[axis] > inputs[0].shape[axis], (slice(None),) * axis
        reports, plans = may_be_true(scan.finish, -1), dict[object, Scanner]()

        def launch(*views: View) -> int:
            if leads:
                self.run_map(scan.of_none, views[-1][(*before, 0)])
                views = *views[:-1], views[-1][(*before, slice(1, None))]
                if not inputs[0].size:
                    return 0
            if (run := plans.get(key := tuple([x.strides for x in views]))) is None:
                run = plans[key] = self._scanner(scan, expression, Lines.of(views, axis, -1), reports)
            if not reports:
                run(views)
                return 0
            with self.status() as status:
                run(views, status.slot)
            return status

        return launch

    def _scanner(self, scan: Scan, expression: Expression, lines: Lines, reports: bool) -> Scanner:
        if scan.tree:
            return self._by_tiles(scan.tree, expression, lines, reports)
        walk, run = lines.others.padded(_GENERAL_AXES), _unrolled(16, expression, scan.step)
        kernel = self.kernel(
            "scan.ordered", "fold_in_order", THREADS, scan, expression, walk.ndim, run, False, reports
        )
        blocks, words = blocks_for(walk.size, THREADS), (walk.size, lines.length, *lines.steps, *walk.words())
        return lambda views, *slot: kernel(blocks, *views, *slot, *words)

    def _longest_run(self, tree: Tree) -> int:
        return RUN if _words_of_state(tree) <= 2 else RUN // 2

    def _tiling(self, tree: Tree, expression: Expression, lines: Lines) -> Tiling:
        walk, run, depth, access = _access(tree, expression, lines, self._longest_run(tree))
        bits, shift = lines.team(max(_bits_for(lines.length) - depth, 0))
        groups = blocks_for(walk.size, THREADS * run >> bits + depth)
        tiles = blocks_for(lines.length, 1 << bits + depth)
        return Tiling(walk, (run, depth, access), (bits, shift), groups, tiles)

    def _by_tiles(self, tree: Tree, expression: Expression, lines: Lines, reports: bool) -> Scanner:
        """Scan in one pass, in which a tile waits for the totals of earlier ones."""
        walk, form, (bits, shift), groups, tiles = self._tiling(tree, expression, lines)
        length, pieces, radix_bits = lines.length, _words_of_state(tree), bits if shift else WARP_BITS
        links, count = 0, tiles
        while count > 1:
            links, count = links + count * walk.size * pieces, blocks_for(count, 1 << radix_bits)
        resident = RESIDENT.get(pieces, 1) if walk.ndim == 1 and _is_plain(tree) else 1
        options = walk.ndim, *form, reports, resident
        kernel = self.kernel("scan.tiles", "scan_tiles", THREADS, tree, expression, *options)
        words = (
            walk.size,
            length,
            tiles,
            bits,
            shift,
            radix_bits,
            *lines.steps,
            *divisor_words(groups),
            *walk.words(),
        )

        def scan_tiles(views: Sequence[View], *slot: View) -> None:
            chain = self.cleared((1 + links,), int64) if links else views[-1]
            kernel(groups * tiles, *views, chain, *slot, *words)

        return scan_tiles

    def segment_reduce(
        self, scan: Scan, expression: Expression, axis: int, inputs: Specs, outputs: Specs
    ) -> Launch:
        count, plans = inputs[-1].size, dict[object, Scanner]()
        if not outputs[0].size:
            return nothing

        def launch(*views: View) -> int:
            *sources, starts, output = views
            if (run := plans.get(key := tuple([x.strides for x in views]))) is None:
                run = plans[key] = self._folder(
                    scan, expression, Lines.of((*sources, output), axis, 0), count
                )
            with self.status() as status:
                run(sources, output, status.slot, (starts, *starts.strides, count, inputs[0].shape[axis]))
            return status

        return launch

    def _folder(self, scan: Scan, expression: Expression, lines: Lines, count: int) -> Scanner:
        if scan.tree:
            return self._by_teams(scan.tree, expression, lines, count)
        walk, run = lines.segments(count).padded(_GENERAL_AXES), _unrolled(16, expression, scan.step)
        kernel = self.kernel(
            "scan.ordered", "fold_in_order", THREADS, scan, expression, walk.ndim, run, True, True
        )
        blocks, words = blocks_for(walk.size, THREADS), (walk.size, lines.length, *lines.steps, *walk.words())
        return lambda sources, output, slot, segments: kernel(
            blocks, *sources, output, slot, *segments, *words
        )

    def _by_teams(self, tree: Tree, expression: Expression, lines: Lines, count: int) -> Scanner:
        """A team's size suits the mean segment. The pyramid is built only if some segment is far longer."""
        mean_bits = max(lines.length // count, 1).bit_length() - 1
        team = lines.team(max(min(mean_bits - 3, WARP_BITS) * lines.is_along, mean_bits - 5, 0))
        chunk_bits, walk = team[0] + SHARE_BITS, lines.segments(count)
        run = _unrolled(SEGMENT_RUN, expression, tree.merge)
        kernel = self.kernel("scan.segments", "fold_segments", THREADS, tree, expression, walk.ndim, run)
        words = walk.size, lines.others.size, chunk_bits, *team, *lines.steps[:-1], *walk.words()
        build = self._pyramid_builder(tree, expression, lines, chunk_bits, run)

        def fold(sources: Sequence[View], output: View, slot: View, segments: tuple[View | int, ...]) -> None:
            pyramid = build(sources, segments, count) or [output] * len(tree.state)
            kernel(
                blocks_for(walk.size, THREADS >> team[0]), *sources, output, *pyramid, slot, *segments, *words
            )

        return fold

    def _pyramid_builder(
        self, tree: Tree, expression: Expression, lines: Lines, chunk_bits: int, run: int
    ) -> Callable[..., list[View]]:
        """Each level has the totals of all the lines for one chunk, and then for the next."""
        chunk, width, passes, size = 1 << chunk_bits, lines.others.size, [], 0
        reader: Expression | None = expression
        while lines.length > 2 * chunk:
            chunks, steps = lines.length // chunk, lines.steps[:-1]
            between = *(chunk * step for step in steps), width
            walk = lines.cut(chunks, between, (*lines.others.strides[:-1], lines.numbering))
            team = lines.team(max(chunk_bits - SHARE_BITS, min(3, chunk_bits) * lines.is_along))
            kernel = self.kernel("scan.segments", "total_chunks", THREADS, tree, reader, walk.ndim, run)
            words = walk.size, chunk, *team, *steps, *walk.words()
            passes.append((kernel, blocks_for(walk.size, THREADS >> team[0]), size, words))
            sizes, size, reader = (*(x.itemsize for x in tree.state), 0), size + walk.size, None
            others = Axes((width,), tuple((x,) for x in sizes))
            lines = Lines(others, tuple(width * x for x in sizes), chunks, width == 1)
        survey = self.kernel("scan.segments", "find_long_segment", THREADS)

        def build(sources: Sequence[View], segments: tuple[View | int, ...], count: int) -> list[View]:
            if not passes:
                return []
            pyramid, flag = [self.empty((size,), x) for x in tree.state], self.cleared((), int32)
            survey(blocks_for(count, THREADS), *segments, flag, 2 * chunk)
            for kernel, blocks, first, words in passes:
                level = [x[first:] for x in pyramid]
                kernel(blocks, *sources, *level, flag, *words)
                sources = level
            return pyramid

        return build


def _access(tree: Tree, expression: Expression, lines: Lines, longest: int) -> tuple[Axes, int, int, str]:
    """Return the walk over the lines, and a `Tiling`'s form."""
    walk, length = lines.others, lines.length
    if walk.size * length < MANY_ELEMENTS:
        return walk.padded(_GENERAL_AXES), 4, 2, "direct"
    run = max(_unrolled(longest, expression, tree.merge), 2)
    depth = _bits_for(min(length, run))
    if not lines.is_along or walk.ndim > 1:
        return walk, 1 << depth, depth, "direct"
    is_contiguous = lines.steps == tuple(x.itemsize for x in (*expression.inputs, tree.finish.outputs[0]))
    return walk, run, depth, "streamed" if is_contiguous and 2 * length > run << WARP_BITS else "turned"


def _words_of_state(tree: Tree) -> int:
    return sum(blocks_for(x.itemsize, 4) for x in tree.state)


def _is_plain(tree: Tree) -> bool:
    """Return whether the kernel can do with few registers."""
    return len(tree.merge.body.all_steps()) <= _MOST_PLAIN_STEPS and tree.finish.outputs[0].itemsize in (4, 8)


def _bits_for(count: int) -> int:
    return (count - 1).bit_length()


def _unrolled(run: int, *expressions: Expression) -> int:
    return run if sum(len(x.body.all_steps()) for x in expressions) <= _MOST_UNROLLED_STEPS else 1
