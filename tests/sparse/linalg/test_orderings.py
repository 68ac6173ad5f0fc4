"""AMD and COLAMD. Fill is counted by a symbolic elimination that shares no code with them."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import numr as nr
from numr.cpu.sparse.orderings import launch
from numr.sparse.linalg import amd, colamd
from tests.support.alarms import alarms
from tests.support.guarded import beside_unreadable_pages


def pattern(rows, columns, shape):
    return sp.csc_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def grid(side, dimensions):
    line = result = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    for _ in range(dimensions - 1):
        result = sp.kronsum(result, line)
    return sp.csc_array(result)


def fill(symmetric, order):
    """Return the entries of the Cholesky factor in that order, which must be a permutation."""
    order = np.asarray(order)
    assert np.array_equal(np.sort(order), np.arange(symmetric.shape[0]))
    lower = sp.tril(sp.csr_array(symmetric)[order][:, order], -1, format="csc")
    columns = [set(rows.tolist()) for rows in np.split(lower.indices, lower.indptr[1:-1])]
    total = len(order)
    for rows in columns:
        total += len(rows)
        if rows:
            rows.remove(parent := min(rows))
            columns[parent] |= rows
            rows.clear()
    return total


def superlus_order(a, method):
    dominant = sp.csc_array(abs(a) + 100 * sp.eye_array(a.shape[0]))
    return np.argsort(splu(dominant, permc_spec=method).perm_c)


def scattered(size, seed):
    return sp.random_array((size, size), density=2.5 / size, rng=seed, format="csc") + sp.eye_array(size)


MATRICES = {"plane": lambda: grid(45, 2), "cube": lambda: grid(11, 3), "random": lambda: scattered(700, 0)}


@pytest.mark.parametrize("name", MATRICES)
def test_fill_is_as_low_as_superlus(name):
    a = abs(MATRICES[name]())
    assert fill(a + a.T, amd(a)) <= 1.02 * fill(a + a.T, superlus_order(a, "MMD_AT_PLUS_A"))
    assert fill(a.T @ a, colamd(a)) <= 1.08 * fill(a.T @ a, superlus_order(a, "COLAMD"))


@pytest.mark.parametrize("seed", range(4))
def test_any_pattern_gives_a_permutation(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        rows, columns = rng.integers(0, 60, 2)
        dense = rng.random((rows, columns)) < rng.choice([0, 0.02, 0.1, 0.5, 1])
        assert sorted(colamd(sp.csr_array(dense)).tolist()) == list(range(columns))
        side = min(rows, columns)
        assert sorted(amd(sp.coo_array(dense[:side, :side])).tolist()) == list(range(side))


@pytest.mark.parametrize("hubs", [1, 12, 3000])
def test_a_tree_does_not_fill(hubs):
    """One hub is set aside as dense, and twelve are long enough to fall asleep."""
    size, rng = 4000, np.random.default_rng(hubs)
    children, names = np.arange(1, size), rng.permutation(size)
    parents = rng.integers(0, np.minimum(children, hubs))
    tree = pattern(names[children], names[parents], (size, size))
    assert fill(tree + tree.T, amd(tree)) == 2 * size - 1
    edges = pattern(np.r_[children, children], names[np.r_[children, parents]], (size, size))
    assert fill(tree + tree.T, colamd(edges)) == 2 * size - 1


def test_hubs_that_have_slept_are_ordered_well():
    """Each edge of a grid becomes many paths through leaves. Once those are gone it is a grid again."""
    core, leaves = grid(12, 2), 150
    edges = sp.triu(core, 1).tocoo()
    leaf = np.arange(edges.nnz * leaves)
    ends = np.r_[edges.row[leaf // leaves], edges.col[leaf // leaves]]
    a = pattern(144 + np.r_[leaf, leaf], ends, (144 + len(leaf),) * 2)
    assert fill(a + a.T, amd(a)) - 3 * len(leaf) <= 1.08 * fill(core, amd(core))


def test_dense_lines_go_last_or_are_ignored():
    a = sp.lil_array(grid(20, 2))
    a[7, :] = a[:, 7] = 1
    assert amd(a.tocsr())[-1] == colamd(a.tocsr())[-1] == 7
    with_dense_row = sp.vstack([grid(20, 2), np.ones((1, 400))])
    assert colamd(with_dense_row).tolist() == colamd(grid(20, 2)).tolist()


def test_a_tall_matrix_is_ordered_as_well_as_its_gram_matrix():
    rng, side, count = np.random.default_rng(0), 24, 6000
    corners = rng.integers(0, side - 2, count) * side + rng.integers(0, side - 2, count)
    patches = corners[:, None] + (np.arange(3)[:, None] * side + np.arange(3)).ravel()
    a = pattern(np.repeat(np.arange(count), 9), patches.ravel(), (count, side**2))
    assert fill(a.T @ a, colamd(a)) <= 1.1 * fill(a.T @ a, amd(a.T @ a))


def test_a_triangle_or_another_format_orders_alike():
    a = grid(12, 2)
    order = amd(a)
    assert order.dtype == nr.int32
    for same in (sp.tril(a), sp.triu(a), a.tocsr(), nr.sparse.coo_array(a), a.toarray(), a.astype(complex)):
        assert amd(same).tolist() == order.tolist()


@pytest.mark.parametrize("at_end", [False, True])
def test_kernels_stay_within_dirty_scratch(monkeypatch, at_end):
    """The random pattern fills enough to need several collections of garbage."""

    def with_exact_scratch(entry):
        def call(*arguments):
            needed = -entry(np.empty(0, np.uint8), *arguments)
            return entry(beside_unreadable_pages(np.full(needed, 0xA5, np.uint8), at_end), *arguments)

        return call

    a = scattered(1500, 1)
    calls = [lambda: amd(a), lambda: colamd(a), lambda: colamd(sp.vstack([a, a, a]))]
    expected = [call().tolist() for call in calls]
    monkeypatch.setattr(launch, "with_scratch", with_exact_scratch)
    assert [call().tolist() for call in calls] == expected


def test_signals_are_seen_during_an_ordering():
    a, seen = grid(450, 2), []
    amd(grid(3, 2))
    with alarms(lambda _, frame: seen.append(frame.f_code.co_name), 1e-4):
        amd(a)
    assert seen.count("launch") >= 3


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match=r"amd: needs a square matrix.*\(2, 3\)"):
        amd(np.ones((2, 3)))
    with pytest.raises(ValueError, match="colamd"):
        colamd(np.ones(3))
    with pytest.raises(ValueError, match="too large"):
        colamd(sp.coo_array((2**31, 1)))
    edited = nr.sparse.csr_array(np.eye(3))
    edited.indices[1] = 7
    for ordering in (amd, colamd):
        with pytest.raises(ValueError, match="7"):
            ordering(edited)
