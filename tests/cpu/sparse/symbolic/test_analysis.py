"""The symbolic analysis, against elimination on a dense array of bools."""

import numpy as np
import pytest
import scipy.sparse

from numr.cpu.sparse.symbolic import analysis


def compressed(pattern):
    a = scipy.sparse.csc_array(pattern)
    return a.indptr.astype(np.int64), a.indices.astype(np.int32)


def filled(pattern, order):
    factor = np.tril(pattern[np.ix_(order, order)]) | np.eye(len(order), dtype=bool)
    for column in range(len(order)):
        rows = column + np.flatnonzero(factor[column:, column])
        factor[np.ix_(rows, rows)] = True
    return np.tril(factor)


def check_tree(tree, pattern, given):
    factor = filled(pattern, tree.order)
    assert sorted(tree.order) == sorted(given)
    assert factor.sum() == filled(pattern, given).sum()
    assert tree.counts.tolist() == factor.sum(axis=0).tolist()
    assert tree.parent.tolist() == [[*np.flatnonzero(column), -1][1] for column in factor.T]
    for node, parent in enumerate(tree.parent):  # in a postorder, the arcs to parents do not cross
        assert parent < 0 or all(0 <= above <= parent for above in tree.parent[node:parent])


def check_supernodes(found, tree, pattern, free_zeros, zero_share):
    factor = filled(pattern, found.order)
    assert sorted(found.order) == sorted(tree.order)
    assert factor.sum() == tree.counts.sum()
    assert found.first[[0, -1]].tolist() == [0, len(pattern)]
    for node, parent in enumerate(found.parent):
        columns = factor[:, found.first[node] : found.first[node + 1]]
        rows, width = found.rows[found.row_starts[node] : found.row_starts[node + 1]], columns.shape[1]
        assert rows.tolist() == np.flatnonzero(columns.any(axis=1)).tolist()
        assert parent == (np.searchsorted(found.first, rows[width], "right") - 1 if len(rows) > width else -1)
        assert parent < 0 or all(0 <= above <= parent for above in found.parent[node:parent])
        zeros = width * len(rows) - width * (width - 1) // 2 - columns.sum()
        assert zeros <= free_zeros + zero_share * columns.sum()


@pytest.mark.parametrize("kind", ["symmetric", "sum", "gram"])
@pytest.mark.parametrize("size", [0, 1, 2, 7, 30, 90])
def test_the_analysis_predicts_the_fill(kind, size):
    rng = np.random.default_rng(size)
    for entries_in_a_row in (0, 0.5, 1, 2, 4, size):
        rows = int(rng.integers(2 * size + 1)) if kind == "gram" else size
        a = rng.random((rows, size)) * size < entries_in_a_row
        order = rng.permutation(size).astype(np.int32)
        if kind == "gram":
            pattern, graph = a.T @ a, analysis.gram_graph(*compressed(a), rows, order)
        else:
            pattern = a | a.T
            graph = analysis.sum_graph(*compressed(a)) if kind == "sum" else compressed(pattern)
        tree = analysis.elimination_tree(graph, order)
        check_tree(tree, pattern, order)
        for relaxation in (0, 0.0), (4, 0.1), (50, 0.5):
            check_supernodes(analysis.supernodes(graph, tree, *relaxation), tree, pattern, *relaxation)


def test_columns_of_one_pattern_are_one_supernode():
    graph = compressed(np.kron(np.eye(3), np.ones((4, 4))))
    found = analysis.supernodes(
        graph, analysis.elimination_tree(graph, np.arange(12, dtype=np.int32)), 0, 0.0
    )
    assert found.first.tolist() == [0, 4, 8, 12]
    assert found.order.tolist() == list(range(12))
