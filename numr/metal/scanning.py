"""Scans in which no block waits for another: total the tiles, join the totals, and read the tiles again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from numr.gpu.scanning import THREAD_BITS, THREADS, Lines, Scanner, Scanning
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words
from numr.scalar.expression import Expression
from numr.scalar.folds import Tree

#: The bytes of a thread's run. A block turns all its runs in half of its threadgroup memory.
_RUN_BYTES = 64
#: How many levels of the tree across tiles one launch takes.
LINK_BITS = THREAD_BITS


class MetalScanning(Scanning):
    def _longest_run(self, tree: Tree) -> int:
        widest = max(tree.lift.inputs[0].itemsize, tree.finish.outputs[0].itemsize)
        return min(super()._longest_run(tree), _RUN_BYTES // widest)

    def _by_tiles(self, tree: Tree, expression: Expression, lines: Lines, reports: bool) -> Scanner:
        walk, form, team, groups, tiles = self._tiling(tree, expression, lines)
        kernel = self.kernel("scan.tiles", "scan_tiles", THREADS, tree, expression, walk.ndim, *form, reports)
        join = self.kernel("scan.chain", "join_links", THREADS, tree.merge)
        words = walk.size, lines.length, *team, *divisor_words(groups), *lines.steps, *walk.words()
        links = tiles - 1  # no tile needs the total of the last
        joins = list(_joins(walk.size, links))

        def scan_tiles(views: Sequence[View], *slot: View) -> None:
            chain = [self.empty((links, walk.size), x) if links else views[-1] for x in tree.state]
            kernel(groups * links, *views, *chain, *slot, True, *words)
            for blocks, joining in joins:
                join(blocks, *chain, *joining)
            kernel(groups * tiles, *views, *chain, *slot, False, *words)

        return scan_tiles


def _joins(lines: int, links: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yield the blocks and the words of each launch that joins the totals of tiles."""
    spacing = 1
    while (count := links // spacing) > 1:
        bits = min((count - 1).bit_length(), LINK_BITS)
        teams = lines * blocks_for(count, 1 << bits)
        yield blocks_for(teams, THREADS >> bits), (lines, count, spacing, bits, *divisor_words(lines))
        spacing <<= bits
