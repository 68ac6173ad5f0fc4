"""`splu`: its factors, solves, fill, choices and errors."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from scipy.sparse.csgraph import structural_rank

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.cpu.sparse.lu import launch, strategy
from numr.sparse.linalg import factorized, splu
from tests.support import sparse_systems as systems
from tests.support.alarms import stop_ever_later
from tests.support.matrices import gaussian, tuned
from tests.support.sparse_systems import FAMILIES, backward_error, grid, in_dtype

DTYPES = ["float32", "float64", "complex64", "complex128"]
ENGINES = ["COLAMD", "MMD_AT_PLUS_A"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def as_scipy(a):
    return sp.csc_array(tuple(map(np.asarray, (a.data, a.indices, a.indptr))), shape=a.shape)


def check_factors(a, lu):
    lower, upper, order = as_scipy(lu.L), as_scipy(lu.U), a.shape[0]
    assert lower.has_canonical_format
    assert upper.has_canonical_format
    assert sp.triu(lower, 1).nnz == sp.tril(upper, -1).nnz == 0
    assert (lower.diagonal() == 1).all()
    assert lower.nnz + upper.nnz <= lu.nnz
    rows = sp.csc_array((np.ones(order), (np.asarray(lu.perm_r), np.arange(order))))
    columns = sp.csc_array((np.ones(order), (np.arange(order), np.asarray(lu.perm_c))))
    wide = np.result_type(a.dtype, float)
    error = abs(rows @ a @ columns - lower.astype(wide) @ upper.astype(wide)).sum(axis=0).max()
    assert error <= 15 * order * np.finfo(a.dtype).eps * abs(a).sum(axis=0).max()


def check_solves(rng, a, lu, shapes=((), (11,))):
    for trans, matrix in (("N", a), ("T", a.T), ("H", a.T.conj())):
        for columns in shapes:
            b = gaussian(rng, (a.shape[0], *columns), a.dtype)
            x = lu.solve(b, trans)
            assert (x.shape, x.dtype) == (b.shape, a.dtype)
            assert backward_error(matrix, x, b) < 15


def contents(lu):
    parts = lu.L.data, lu.L.indices, lu.U.data, lu.perm_r, lu.perm_c, lu.solve(np.ones((lu.shape[0], 20)))
    return [np.asarray(part).tobytes() for part in parts]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("family", FAMILIES)
def test_hard_families(rng, family, dtype):
    a = in_dtype(rng, FAMILIES[family](rng), dtype)
    for permc_spec in (None, *ENGINES, "NATURAL"):
        lu = splu(a, permc_spec)
        check_solves(rng, a, lu)
        if permc_spec in ENGINES:
            check_factors(a, lu)


@pytest.mark.parametrize("permc_spec", ENGINES)
def test_every_small_order(rng, permc_spec):
    for order in range(1, 42):
        a = systems.with_random_values(rng, systems.scattered(rng, order))
        lu = splu(a, permc_spec)
        check_factors(a, lu)
        check_solves(rng, a, lu, [(1 + order % 9,)])


def test_an_empty_matrix():
    for permc_spec in (None, *ENGINES):
        lu = splu(sp.csc_array((0, 0)), permc_spec)
        assert (lu.nnz, lu.L.shape, lu.U.shape, lu.solve(np.zeros((0, 2))).shape) == (
            0,
            (0, 0),
            (0, 0),
            (0, 2),
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fill_is_no_worse_than_superlus(rng, family):
    a = FAMILIES[family](rng)
    ours, theirs = splu(a), scipy.sparse.linalg.splu(a)
    assert ours.L.nnz + ours.U.nnz <= 1.3 * (theirs.L.nnz + theirs.U.nnz)
    assert ours.nnz <= 1.3 * theirs.nnz


def test_structure_that_needs_no_fill_gets_none(rng):
    triangle = FAMILIES["triangle"](rng)
    lu = splu(triangle)
    assert lu.L.nnz + lu.U.nnz == triangle.nnz + 144
    for a in (systems.circuit(rng, 2000), sp.csc_array(systems.circuit(rng, 2000).T)):
        assert splu(a).nnz < 3 * a.nnz


def test_the_strategy_follows_the_pattern_and_gives_way_to_the_values(rng):
    def takes_fronts(a):
        return splu(a)._factors.upper_by_rows

    assert all(
        takes_fronts(FAMILIES[name](rng)) for name in ("drift", "indefinite", "saddle", "random values")
    )
    assert not any(takes_fronts(FAMILIES[name](rng)) for name in ("scattered", "circuit", "triangle"))
    hopeless = systems.weak_diagonal(rng, 40)
    hopeless.data *= np.where(
        abs(hopeless.indices - np.repeat(np.arange(1600), np.diff(hopeless.indptr))) == 1, 1e-6, 1
    )
    assert splu(hopeless).nnz <= 1.3 * scipy.sparse.linalg.splu(hopeless).nnz


@pytest.mark.parametrize("family", ["cube", "random values", "weak diagonal", "saddle", "scattered", "full"])
def test_threads_tasks_and_room_change_no_bit(rng, family, monkeypatch):
    a = FAMILIES[family](rng)
    before = nr.get_num_threads()
    try:
        nr.set_num_threads(1)
        expected = contents(splu(a))
        monkeypatch.setattr(launch, "LEAST_TASK_WORK", 1)
        monkeypatch.setattr(launch, "ROOM_FOR_ENTRY", 0)
        monkeypatch.setattr(launch, "ROOM_FOR_COLUMN", 0)
        for threads in (1, 3):
            nr.set_num_threads(threads)
            with tuned(THREAD_WORK=100):
                assert contents(splu(a)) == expected
    finally:
        nr.set_num_threads(before)


def test_fronts_that_run_out_of_room_give_way_to_columns(rng, monkeypatch):
    a = grid(40, drift=0.2)
    monkeypatch.setattr(strategy, "_MARGINS", (0.1, 0.5))
    lu = splu(a)
    assert not lu._factors.upper_by_rows
    check_solves(rng, a, lu)


@pytest.mark.parametrize("permc_spec", ENGINES)
@pytest.mark.parametrize(
    ("dtype", "scale"), [("f8", 1e300), ("f8", 1e-310), ("c16", 1e-300), ("f4", 1e-36), ("c8", 1e36)]
)
def test_extreme_scales(rng, dtype, scale, permc_spec):
    a, expected = in_dtype(rng, grid(9, drift=0.5) * scale, dtype), np.arange(81) / 81
    x = splu(a, permc_spec).solve((a @ expected).astype(dtype))
    np.testing.assert_allclose(x, expected, atol=1e4 * np.finfo(dtype).eps)


def test_a_right_side_may_exceed_the_range_of_the_factors():
    b = np.array([[1.5e308 + 1.5e308j, 1e-300]])
    np.testing.assert_allclose(splu(np.array([[4]], "complex64")).solve(b), b / 4, rtol=1e-6)


def test_scipys_arguments(rng):
    a = sp.csc_array(systems.with_random_values(rng, grid(9)))
    natural = splu(a, "natural", relax=3, panel_size=4, options={"Equil": False, "IterRefine": "SINGLE"})
    np.testing.assert_array_equal(natural.perm_c, np.arange(81))
    plain = splu(a, "NATURAL", 1.0, options={"Equil": False})
    assert abs(np.asarray(plain.L.data)).max() == 1
    assert contents(plain) == contents(
        splu(a, options={"ColPerm": "NATURAL", "DiagPivotThresh": 1, "Equil": "NO"})
    )
    for options in ({"SymmetricMode": True}, {"ColPerm": "COLAMD"}, {"ColPerm": "NATURAL"}, {}):
        unpivoted = splu(a, diag_pivot_thresh=0, options=options)
        np.testing.assert_array_equal(unpivoted.perm_r, unpivoted.perm_c)
        check_solves(rng, a, unpivoted)
    check_factors(a, splu(a, "MMD_ATA"))


def test_growth_that_refinement_cannot_repair_is_reported(rng):
    lu = splu(systems.doubling(300), "NATURAL", 1.0)
    with pytest.warns(RuntimeWarning, match="unstable"):
        lu.solve(rng.normal(size=300))


def shooting(order, dtype):
    """Wright's two-point boundary problem: well conditioned, but partial pivoting grows exponentially."""
    steps = sp.kron(sp.eye_array(order // 2, k=-1), [[0.99, 0.3], [0.3, 0.99]])
    return sp.csc_array(sp.eye_array(order) - steps + sp.eye_array(order, k=order - 2), dtype=dtype)


@pytest.mark.parametrize(
    "a", [shooting(200, "f4"), shooting(6000, "f8"), systems.doubling(200).astype("c8")], ids=range(3)
)
def test_a_breakdown_is_neither_singularity_nor_nan(rng, a):
    check_solves(rng, a, splu(a))
    with pytest.raises(nr.linalg.LinAlgError, match="unstable"):
        splu(a, "NATURAL", 1.0)


def test_overflow_in_a_front_is_no_singularity(rng):
    a = sp.csc_array([[1e-300, 1e300, 1e300], [1e300, 1e-300, 1e300], [1e300, 1e300, 1e-300]])
    with pytest.raises(nr.linalg.LinAlgError, match="unstable"):
        splu(a, "MMD_AT_PLUS_A", 0.0, options={"Equil": False})


def test_dense_rows_do_not_fill_the_square(rng):
    band = sp.dia_array((rng.normal(size=(8, 2000)), np.arange(-2, 6)), shape=(2000, 2000)).tolil()
    band[500:503] = rng.normal(size=(3, 2000))
    a = sp.csc_array(band + 5 * sp.eye_array(2000))
    lu = splu(a)
    assert lu.nnz < 4 * a.nnz < splu(a, "COLAMD").nnz / 5
    check_solves(rng, a, lu)


def test_operands_of_every_kind(rng):
    dense = np.array([[0, 2, 0], [4, 1, 0], [0, 3, 5]])
    repeated = nr.sparse.coo_array(([2, 1, 3, 1, 3, 5], ([0, 1, 1, 1, 2, 2], [1, 0, 0, 1, 1, 2])))
    for a in (dense, sp.csr_matrix(dense), sp.lil_array(dense), nr.sparse.csr_array(dense), repeated):
        lu = splu(a)
        assert (lu.dtype, lu.shape, lu.perm_r.dtype) == ("float64", (3, 3), "int32")
        np.testing.assert_allclose(factorized(a)([4, 6, 21]), [1, 2, 3])
    b = np.asfortranarray(gaussian(rng, (3, 8), "complex128"))[:, ::2]
    np.testing.assert_allclose(dense.T @ np.asarray(lu.solve(b, trans="H")), b)
    assert splu(dense.astype("float16")).dtype == "float32"


def test_later_edits_of_the_matrix_do_not_reach_the_factors(rng):
    a = FAMILIES["indefinite"](rng)
    shared = a.copy()
    lu = splu(shared)
    shared.data[:], shared.indices[:], lu.perm_r[:], lu.L.indices[:] = 0, -9, -9, -9
    check_solves(rng, a, lu)


def test_refactor_chooses_its_pivots_afresh(rng):
    for first, second in (
        (grid(20), systems.weak_diagonal(rng, 20)),
        (a := systems.scattered(rng, 200), in_dtype(rng, systems.with_random_values(rng, a), "complex64")),
    ):
        old = splu(first)
        new = old.refactor(second)
        assert contents(new) == contents(splu(second))
        check_solves(rng, second, new)
        check_solves(rng, first, old)
    with pytest.raises(ValueError, match="same stored entries"):
        old.refactor(a.T)
    with pytest.raises(ValueError, match="shape"):
        old.refactor(grid(3))


@pytest.mark.parametrize("permc_spec", [None, *ENGINES, "NATURAL"])
def test_a_singular_matrix_names_its_column(permc_spec):
    for side in (3, 12):
        keep = sp.diags_array(1.0 * (np.arange(side * side) != 5))
        for a in (grid(side) @ keep, grid(side).multiply(keep.diagonal())):
            with pytest.raises(nr.linalg.SingularMatrixError, match="singular: column 5 ") as caught:
                splu(a, permc_spec)
            assert caught.value.pivot == 5
        with pytest.raises(RuntimeError, match="row 5 is all zeros"):
            splu(keep @ grid(side), permc_spec)
    for a in (sp.csc_array((60, 60)), np.ones((60, 60)), [[3.0, 7.0], [3.0, 7.0]]):
        with pytest.raises(nr.linalg.SingularMatrixError):
            splu(a, permc_spec)


@pytest.mark.parametrize("permc_spec", ENGINES)
def test_rounding_does_not_hide_a_singular_pattern(rng, permc_spec):
    for _ in range(100):
        a = (systems.scattered(rng, 30) + sp.eye_array(30)).toarray()
        rows = rng.permutation(30)[:6]
        a[rows] = 0
        a[np.ix_(rows, rng.permutation(30)[:5])] = rng.normal(size=(6, 5))
        with pytest.raises(nr.linalg.SingularMatrixError):
            splu(a, permc_spec)


def test_the_matching_is_a_largest_one(rng):
    """It starts from arbitrary pivots, and stored zeros do not count."""
    factors = splu(np.eye(30))._factors
    for per_column in np.linspace(1, 7, 150):
        a = sp.random_array((30, 30), density=per_column / 30, rng=rng, format="csc")
        a.data[::9] = 0
        places = np.concatenate([rng.permutation(30), np.arange(30)], dtype="int32")
        pattern = launch.Pattern(a.indptr.astype("int64"), a.indices)
        column = launch.unmatched_column(pattern, a.data, factors._replace(places=places))
        a.eliminate_zeros()
        if column is None:
            assert structural_rank(a) == 30
        else:
            assert structural_rank(a[:, np.arange(30) != column]) == structural_rank(a)


def test_fill_that_cannot_fit_is_explained(monkeypatch):
    monkeypatch.setattr(launch, "ROOM_FOR_COLUMN", 2**56)
    with pytest.raises(MemoryError, match="splu: the factors fill in too much"):
        splu(grid(3))


@pytest.mark.parametrize("permc_spec", ENGINES)
@pytest.mark.parametrize("family", ["drift", "weak diagonal"])
def test_a_pickle_solves_and_refactors(rng, family, permc_spec):
    a = in_dtype(rng, FAMILIES[family](rng), "complex64")
    lu = splu(a, permc_spec)
    loaded = pickle.loads(pickle.dumps(lu))
    assert contents(loaded) == contents(loaded.refactor(a)) == contents(lu)


def test_pickles_of_format_1_still_load(rng):
    a, stored = grid(4, drift=0.5), pickle.loads((Path(__file__).parent / "lu_format_1.pickle").read_bytes())
    assert [lu._factors.upper_by_rows for lu in stored] == [False, True]
    for lu in stored:
        check_factors(a, lu)
        check_solves(rng, a, lu)
        check_solves(rng, 2 * a, lu.refactor(2 * a))


@pytest.mark.parametrize("field", ["indptr", "rows", "table", "indices", "perm_r", "perm_c", "scales"])
def test_a_damaged_pickle_is_refused(field):
    lu = splu(grid(4, drift=0.5))
    *head, fields = lu.__getstate__()
    for damaged in (fields[field][:-1], np.full_like(fields[field], -1)):
        with pytest.raises(ValueError, match="damaged"):
            object.__new__(type(lu)).__setstate__((*head, fields | {field: damaged}))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: splu(np.ones((2, 3))), ValueError, "must be square"),
        (lambda: splu(nr.sparse.coo_array((2**31, 2**31))), ValueError, "too large"),
        (lambda: splu([[1, 0], [np.nan, 1]]), ValueError, r"\[1, 0\] is nan"),
        (lambda: splu([[1, complex(0, np.inf)], [0, 1]]), ValueError, r"finite, but \[0, 1\]"),
        (lambda: splu([[1]], "METIS"), ValueError, "permc_spec"),
        (lambda: splu([[1]], diag_pivot_thresh=2), ValueError, "from 0 to 1"),
        (lambda: splu([[1]], diag_pivot_thresh=np.nan), ValueError, "from 0 to 1"),
        (lambda: splu([[1]], options={"Equal": True}), TypeError, "no option 'Equal'"),
        (lambda: splu([[1]]).solve([1], "C"), ValueError, "trans"),
        (lambda: splu([[1]]).solve([1, 2]), ValueError, "shape"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_threads_may_share_the_factors(rng):
    lu, b = splu(grid(30, drift=0.1)), rng.normal(size=(16, 900, 9))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(lu.solve, b)), [lu.solve(one) for one in b])


def test_results_return_to_the_matrixs_device():
    lu = splu(nr.sparse.csc_array(nr.asarray([[0, 2], [4, 1]], "float32", device="pretend")))
    x = lu.solve(nr.asarray([4, 6], "float32", device="pretend"))
    assert x.device == lu.L.device == lu.perm_c.device == "pretend"
    assert x.to_device("cpu").tolist() == [1, 2]


@pytest.mark.parametrize("permc_spec", ENGINES)
def test_ctrl_c_stops_it_at_any_stage(permc_spec):
    a = grid(11, 3, drift=0.1)
    old = splu(a, permc_spec)
    with tuned(SIGNAL_WORK=20_000):
        stops, new = stop_ever_later(lambda: old.refactor(a))
    assert stops > 0
    assert contents(new) == contents(old)
