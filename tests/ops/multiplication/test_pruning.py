import itertools
import pickle

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401
from numr.ops.multiplication import pruning
from tests.support.products import assert_exact, exact, integers, tile_edges
from tests.support.strided import scattered


def pruned_by_sorting(a):
    groups = a.reshape(len(a), -1, 4)
    ranks = np.argsort(np.argsort(-abs(groups.astype(complex)), axis=-1, stable=True), axis=-1)
    return np.where(ranks < 2, groups, 0).reshape(a.shape)


@pytest.mark.parametrize("dtype", ["float64", "int8"])
def test_the_two_greatest_are_kept_and_ties_go_to_the_first(dtype):
    a = np.array(list(itertools.product([0, 1, -1, 127, -128], repeat=4)), dtype).reshape(25, -1)
    np.testing.assert_array_equal(np.asarray(nr.prune_2_4(a).toarray()), pruned_by_sorting(a), strict=True)


def test_nan_is_not_pruned_away():
    kept = nr.prune_2_4([[9, 8, 7, np.nan], [np.nan, np.nan, np.inf, np.nan]]).toarray()
    np.testing.assert_array_equal(np.asarray(kept), [[9, 0, 0, np.nan], [np.nan, np.nan, 0, 0]])


def test_every_edge_of_a_tile():
    rng = np.random.default_rng(0)
    for rows, depth, columns in tile_edges((12,), 135)[: 6 * 134]:
        a, b = (rng.integers(-9, 9, x).astype("float32") for x in ((rows, depth), (depth, columns)))
        np.testing.assert_array_equal(np.asarray(nr.prune_2_4(a) @ b), pruned_by_sorting(a) @ b, strict=True)


@pytest.mark.parametrize("dtype", ["float64", "float16", "complex64"])
def test_the_product_reads_the_compressed_form(dtype, blocks):
    rng = np.random.default_rng(1)
    for rows, depth in [(1, 4), (11, 36), (5, 1100)]:
        a = rng.integers(-3, 4, (rows, depth)).astype(dtype) * (1j if dtype == "complex64" else 1)
        pruned = nr.prune_2_4(scattered(rng, a))
        for shape in [(depth,), (depth, 1), (depth, 37), (2, depth, 3)]:
            b = scattered(rng, rng.integers(-3, 4, shape).astype(dtype))
            with nr.tally() as counts:
                result = pruned @ b
            assert list(counts.kernels) == [("cpu", "gemm_2_4")]
            np.testing.assert_array_equal(np.asarray(result), pruned_by_sorting(a) @ b, strict=True)


@pytest.mark.parametrize(("dtype", "bits", "result"), [("int8", 7, "int32"), ("int64", 31, "int64")])
def test_integers_are_exact(dtype, bits, result, blocks):
    rng = np.random.default_rng(2)
    a = integers(rng, (9, 40), dtype, bits)
    for shape in [(40,), (40, 21)]:
        b = integers(rng, shape, dtype, bits)
        assert_exact(exact(pruned_by_sorting(a)) @ exact(b), result, nr.prune_2_4(a).__matmul__, b)


def test_from_the_left_and_when_empty():
    a = np.arange(16.0).reshape(4, 4)
    for left in (a, nr.asarray(a), a.tolist()):
        assert (left @ nr.prune_2_4(a)).tolist() == (a @ pruned_by_sorting(a)).tolist()
    assert (nr.prune_2_4(np.ones((2, 0))) @ np.ones((0, 3))).tolist() == [[0] * 3] * 2
    assert (nr.prune_2_4(np.ones((0, 4))) @ a).shape == (0, 4)


def test_it_describes_itself_and_moves():
    pruned = nr.prune_2_4(nr.ones((8, 16), "float32"))
    assert (repr(pruned), pruned.nbytes) == ("Pruned24(shape=(8, 16), dtype=float32)", 8 * 4 * 9)
    result = pruned.to_device("pretend") @ np.ones(16, "float32")
    assert (result.device, result.tolist()) == ("pretend", [8] * 8)


def test_format_1_of_its_pickle_opens():
    values, positions = nr.asarray([[1.0, 2.0, 3.0, 4.0]]), nr.asarray([[0b1100, 0b1001]], "uint8")
    pruned = pruning.restore(1, values, positions)
    assert pickle.loads(pickle.dumps(pruned)).toarray().tolist() == [[1, 0, 0, 3, 0, 2, 4, 0]]
    assert b"numr.ops.multiplication.pruning" in pickle.dumps(pruned)
    with pytest.raises(ValueError, match="format 2"):
        pruning.restore(2, values, positions)
    with pytest.raises(ValueError, match="damaged"):
        pruning.restore(1, values[:, :2], positions)


def test_bad_input_is_named():
    for shape in [(2, 6), (4,), (2, 2, 4)]:
        with pytest.raises(ValueError, match="multiple of 4"):
            nr.prune_2_4(np.ones(shape))
    with pytest.raises(TypeError, match="bool"):
        nr.prune_2_4(np.ones((1, 4), bool))
    with pytest.raises(ValueError, match=r"\(2, 4\) and \(5, 2\)"):
        nr.prune_2_4(np.ones((2, 4))) @ np.ones((5, 2))
    with pytest.raises(TypeError, match="toarray"):
        np.asarray(nr.prune_2_4(np.ones((2, 4))))
