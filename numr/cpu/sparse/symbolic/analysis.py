"""The pattern of a Cholesky factor: its elimination tree, column counts and supernodes.

The same analysis bounds LU with diagonal pivots (`sum_graph`), and QR and LU with any row pivots
(`gram_graph`). Nothing is checked here. Positions are int64, and all other numbers are int32.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from numr.contract import as_dtype
from numr.core.backend import HostArray
from numr.cpu.memory import SMALLEST_POOLED_BYTES, allocator, with_scratch
from numr.store.loader import load_entry

NUMBER, POSITION = np.dtype(np.int32), np.dtype(np.int64)


class Graph(NamedTuple):
    """A symmetric pattern, with both triangles. Lists may be unsorted, repeat, and hold the diagonal."""

    indptr: HostArray
    indices: HostArray


class Tree(NamedTuple):
    """An elimination tree in postorder. Its node `j` is the graph's `order[j]`."""

    order: HostArray
    #: Greater than its child, or -1 for a root.
    parent: HostArray
    #: The entries in each column of the factor, with the diagonal.
    counts: HostArray


class Supernodes(NamedTuple):
    """Runs of the factor's columns that are stored with one pattern, in postorder."""

    #: Column `j` of the factor is the graph's `order[j]`. It fills exactly as the tree's order does.
    order: HostArray
    #: Supernode `s` has the columns `first[s]:first[s + 1]`.
    first: HostArray
    #: The supernode that holds the first row below these columns, or -1.
    parent: HostArray
    #: Its rows are `rows[row_starts[s]:row_starts[s + 1]]`, ascending, and so its own columns come first.
    row_starts: HostArray
    rows: HostArray


@cache
def _launch(module: str, name: str, *parameters: object) -> Callable[..., int]:
    return with_scratch(load_entry("numr.cpu.sparse.symbolic." + module, name, *parameters))


def vector(length: int, dtype: np.dtype[np.generic]) -> HostArray:
    """Return an uninitialised vector, from the pool if it is large."""
    if length * dtype.itemsize < SMALLEST_POOLED_BYTES:
        return np.empty(length, dtype)
    return allocator((length,), dtype)()


def copy_of(source: HostArray, dtype: np.dtype[np.generic]) -> HostArray:
    copy = vector(len(source), dtype)
    copy[...] = source
    return copy


def _empty_graph(indptr: HostArray) -> Graph:
    return Graph(vector(len(indptr), POSITION), vector(2 * int(indptr[-1]), NUMBER))


def sum_graph(indptr: HostArray, indices: HostArray) -> Graph:
    """Return the graph of A + Aᵀ, for a square A."""
    graph = _empty_graph(indptr)
    _launch("graphs", "sum_graph")(indptr, indices, *graph)
    return graph


def gram_graph(indptr: HostArray, indices: HostArray, rows: int, order: HostArray) -> Graph:
    """Return a graph that fills as AᵀA does, in this `order` of A's compressed columns.

    It is at most twice as large as A, and holds for the orders of its `Tree` and `Supernodes` too.
    """
    graph = _empty_graph(indptr)
    _launch("graphs", "gram_graph")(rows, indptr, indices, order, *graph)
    return graph


def elimination_tree(graph: Graph, order: HostArray) -> Tree:
    """Return the tree for eliminating `order[0]`, `order[1]` and so on, renumbered in postorder."""
    size = len(order)
    tree = Tree(vector(size, NUMBER), vector(size, NUMBER), vector(size, NUMBER))
    _launch("tree", "elimination_tree")(*graph, order, *tree)
    return tree


def supernodes(graph: Graph, tree: Tree, free_zeros: int = 16, zero_share: float = 0.05) -> Supernodes:
    """Return relaxed supernodes, each of which stores at most `free_zeros + zero_share * entries` zeros."""
    size = len(tree.order)
    order, first, parent = vector(size, NUMBER), vector(size + 1, NUMBER), vector(size, NUMBER)
    row_starts = vector(size + 1, POSITION)
    count = _launch("supernodes", "partition")(
        free_zeros, zero_share, *tree, order, first, parent, row_starts
    )
    rows = vector(int(row_starts[count]), NUMBER)
    found = Supernodes(order, first[: count + 1], parent[:count], row_starts[: count + 1], rows)
    _launch("supernodes", "list_rows")(*graph, *found)
    return found


def all_below(numbers: HostArray, limit: int) -> bool:
    """Return whether each of a contiguous vector of integers is in `range(limit)`."""
    return bool(_launch("checks", "all_below", as_dtype(numbers.dtype))(limit, numbers))


def never_falls(numbers: HostArray) -> bool:
    return bool(_launch("checks", "never_falls", as_dtype(numbers.dtype))(numbers))


def is_permutation(numbers: HostArray) -> bool:
    return bool(_launch("checks", "is_permutation", as_dtype(numbers.dtype))(numbers))
