import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.cpu.sparse.cholesky import launch
from numr.linalg import LinAlgError, NotPositiveDefiniteError
from numr.sparse.linalg import SparseCholesky, cholesky
from numr.sparse.linalg.cholesky import try_cholesky
from tests.support.alarms import stop_ever_later
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import (
    DTYPES,
    TINY_BLOCKS,
    cholesky_ratio,
    extreme_scales,
    gaussian,
    solve_ratio,
    tuned,
)
from tests.support.sparse_definite import definite, grid, patterns
from tests.support.strided import threads


@pytest.fixture(params=["usual", "tiny"])
def block_sizes(request, monkeypatch):
    """With tiny sizes, small matrices are sliced, go through GEMM, and are shared among threads in rounds."""
    if request.param == "tiny":
        monkeypatch.setattr(launch, "WIDEST", 7)
        monkeypatch.setattr(launch, "WIDEST_LIGHT", 2)
    with tuned(**(TINY_BLOCKS if request.param == "tiny" else {})):
        yield


def check(factor, a):
    dense, lower, perm = a.toarray(), np.asarray(factor.L.toarray()), np.asarray(factor.perm)
    assert factor.dtype == a.dtype
    assert not np.triu(lower, 1).any()
    assert np.count_nonzero(lower) == factor.L.nnz <= factor.nnz
    assert cholesky_ratio(dense[np.ix_(perm, perm)], lower) < 15
    b = (dense @ gaussian(np.random.default_rng(0), len(dense), a.dtype)) / 8
    assert solve_ratio(dense, factor.solve(b), b) < 15


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.usefixtures("block_sizes")
def test_the_backward_error_is_small(dtype):
    rng = np.random.default_rng(1)
    for number, pattern in enumerate(patterns(rng)):
        a = definite(rng, pattern, dtype).asformat(["csr", "csc", "coo"][number % 3])
        for ordering in "amd", "natural", rng.permutation(a.shape[0]):
            check(cholesky(a, ordering), a)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_supernodes_wider_than_a_block(dtype):
    rng = np.random.default_rng(2)
    a = definite(rng, scipy.sparse.random_array((900, 900), density=0.006, rng=rng), dtype)
    for count in 1, 3:
        with threads(count):
            check(cholesky(a, "natural"), a)


@pytest.mark.parametrize("dtype", DTYPES)
def test_scales_near_overflow_and_underflow(dtype):
    a = definite(np.random.default_rng(3), grid(5, 5), dtype)
    for scale in extreme_scales(dtype).values():
        scaled = (a * (scale / abs(a).max())).astype(dtype)
        check(cholesky(scaled), scaled)


def test_a_given_order_is_the_one_reported():
    rng = np.random.default_rng(4)
    a = definite(rng, scipy.sparse.random_array((60, 60), density=0.02, rng=rng), "float64")
    for ordering in "natural", rng.permutation(60), rng.permutation(60).tolist():
        factor, perm = cholesky(a, ordering), np.arange(60) if isinstance(ordering, str) else ordering
        expected = np.linalg.cholesky(a.toarray()[np.ix_(perm, perm)])
        assert factor.perm.tolist() == list(perm)
        assert factor.nnz == np.count_nonzero(expected)
        np.testing.assert_allclose(factor.L.toarray(), expected, atol=1e-14)


@pytest.mark.parametrize(
    "ordering",
    [
        "colamd",
        None,
        [0, 1],
        [0, 1, 1],
        [0, 1, 3],
        [0, 1, -1],
        [0.0, 1.0, 2.0],
        [[0, 1, 2]],
        [0, 1, 2**32 + 2],
    ],
)
def test_a_bad_ordering_is_refused(ordering):
    with pytest.raises(ValueError, match="ordering must be"):
        cholesky(np.eye(3), ordering)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.usefixtures("block_sizes")
def test_threads_change_no_bit(dtype):
    rng = np.random.default_rng(5)
    a, b, results = definite(rng, grid(10, 11, 12), dtype), gaussian(rng, (1320, 37), dtype), set()
    for count in 1, 2, 3, 7:
        with threads(count):
            factor = cholesky(a)
            results.add((factor.L.data.tobytes(), factor.solve(b).tobytes()))
    assert len(results) == 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_column_is_solved_alike_among_any_others(dtype):
    rng = np.random.default_rng(6)
    factor, b = cholesky(definite(rng, grid(9, 9), dtype)), gaussian(rng, (81, 70), dtype)
    alone = np.column_stack([factor.solve(column) for column in b.T])
    for count in 1, 2, 7, 8, 9, 17, 33, 70:
        np.testing.assert_array_equal(
            factor.solve(beside_unreadable_pages(b[:, :count], True)), alone[:, :count]
        )


def test_right_hand_sides_of_any_layout_and_dtype():
    rng = np.random.default_rng(7)
    a, b = definite(rng, grid(4, 5), "float64"), gaussian(rng, (20, 6), "complex128")
    factor = cholesky(a)
    for given in (
        b,
        b[:, 0],
        b.real,
        np.asfortranarray(b),
        b.real[::-1, ::2],
        np.arange(20),
        [1.5] * 20,
        b[:, :0],
    ):
        expected = np.linalg.solve(a.toarray(), given)
        np.testing.assert_allclose(factor.solve(given), expected, rtol=1e-11, strict=True)
    for shape in (), (19,), (20, 2, 2), (2, 20):
        with pytest.raises(ValueError, match=r"shape \(20,\) or \(20, k\)"):
            factor.solve(np.ones(shape))


def test_a_single_precision_factor_solves_beyond_its_range():
    a, b = np.array([[4, 2], [2, 5]], "float32"), np.array([[6e-200, 6e200, 0], [7e-200, 7e200, 0]])
    for given in b, 1j * b:
        np.testing.assert_allclose(
            cholesky(a).solve(given), given[:1].repeat(2, 0) / 6, rtol=1e-6, strict=True
        )


def test_threads_may_solve_at_once():
    rng = np.random.default_rng(8)
    factor, b = cholesky(definite(rng, grid(40, 40), "float64")), rng.normal(size=(64, 1600))
    with ThreadPoolExecutor(4) as pool:
        assert [x.tobytes() for x in pool.map(factor.solve, b)] == [factor.solve(x).tobytes() for x in b]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_logdet(dtype):
    a = definite(np.random.default_rng(9), grid(20, 20), dtype) * 1e10
    found = cholesky(a).logdet()
    assert found.dtype == a.real.dtype
    assert float(found) == pytest.approx(
        np.linalg.slogdet(a.toarray().astype(complex))[1], rel=20 * float(np.finfo(dtype).eps)
    )
    assert cholesky(np.zeros((0, 0))).logdet() == 0


def test_other_dtypes_and_duplicates():
    a = scipy.sparse.coo_array(([3, 1, 2, 2, 5], ([0, 0, 0, 1, 1], [0, 0, 1, 0, 1])))
    assert cholesky(a).dtype == "float64"
    assert cholesky(a).solve([6, 7]).tolist() == pytest.approx([1, 1])
    assert cholesky(np.eye(2, dtype="float16")).dtype == "float32"


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_one_triangle_is_read_only_on_request(form):
    rng = np.random.default_rng(10)
    a = definite(rng, grid(4, 4), "complex128")
    for lower, kept, other in (True, np.tril, np.triu), (False, np.triu, np.tril):
        triangle = kept(a.toarray())
        for given in triangle, triangle + other(np.full(a.shape, np.nan), 1 if lower else -1):
            given = scipy.sparse.coo_array(given).asformat(form)
            check(cholesky(given, lower=lower), a)
            check(pickle.loads(pickle.dumps(cholesky(given, lower=lower))).refactor(given * 2), a * 2)
        with pytest.raises(LinAlgError, match=r"not Hermitian: entry .* lower=True"):
            cholesky(scipy.sparse.coo_array(triangle).asformat(form))
    with pytest.raises(TypeError, match="lower must be"):
        cholesky(a, lower="U")


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_any_asymmetry_beyond_rounding_is_named(form):
    a = definite(np.random.default_rng(11), grid(2, 3), "float64").toarray()
    a[0] *= 1e8
    a[:, 0] *= 1e8  # a large part must not hide a small one's asymmetry
    for row, column in zip(*np.nonzero(1 - np.eye(6)), strict=True):
        changed, scale = a.copy(), np.sqrt(a[row, row] * a[column, column])
        changed[row, column] += 1e-15 * scale
        check(cholesky(form(changed)), form(a))
        changed[row, column] += 1e-12 * scale
        with pytest.raises(
            LinAlgError, match=rf"not symmetric.* \[{row}, {column}\] is {changed[row, column]}"
        ):
            cholesky(form(changed))
        assert try_cholesky(form(changed)) is None


def test_a_complex_matrix_must_be_hermitian():
    with pytest.raises(LinAlgError, match=r"not Hermitian: entry \[1, 0\] is 1j, but entry \[0, 1\] is 1j"):
        cholesky([[2, 1j], [1j, 2]])
    with pytest.raises(LinAlgError, match=r"entry \[1, 1\] is \(2\+1j\), which is not real"):
        cholesky([[2, 0], [0, 2 + 1j]], lower=True)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, complex(1, np.inf)])
def test_nan_and_infinity_are_refused(value):
    for places in ([0], [0]), ([2], [2]), ([0], [2]), ([2], [0]), ([0, 2], [2, 0]):
        a = np.eye(3, dtype=type(value))
        a[places] = value
        with pytest.raises(ValueError, match="NaN or infinity"):
            cholesky(a)
        assert try_cholesky(a) is None


@pytest.mark.parametrize("shape", [(2, 3), (3,), (0, 1)])
def test_the_matrix_must_be_square(shape):
    with pytest.raises(LinAlgError, match="must be square"):
        cholesky(np.ones(shape))


@pytest.mark.usefixtures("block_sizes")
def test_an_indefinite_matrix_names_its_column():
    a = definite(np.random.default_rng(12), grid(8, 8, 8), "float64")
    for column in range(0, 512, 37):
        for value, what in (1e-9, "pivot"), (0, "diagonal entry"), (-1, "diagonal entry"):
            changed = a.copy()
            changed[column, column] = value
            # In this order the column comes after one of its neighbours, and so is the first to fail.
            order = np.append(np.delete(np.arange(512), column), column)
            with pytest.raises(NotPositiveDefiniteError, match=f"{what} of column {column} ") as caught:
                cholesky(changed, order)
            assert caught.value.pivot == column
    assert try_cholesky([[1, 2], [2, 1]]) is None
    assert try_cholesky([[2, 1], [1, 2]]).solve([3, 3]).tolist() == pytest.approx([1, 1])


@pytest.mark.usefixtures("block_sizes")
def test_the_earliest_failure_is_reported_at_any_thread_count():
    pattern = grid(9, 9, 9)
    for shift in 0.3, 0.6, 1.0, 2.0, 4.0:
        a = scipy.sparse.csc_array((6 - shift) * scipy.sparse.eye_array(729) - pattern)
        perm = np.asarray(cholesky(a + 9 * scipy.sparse.eye_array(729)).perm)
        expected = perm[scipy.linalg.lapack.dpotrf(a.toarray()[np.ix_(perm, perm)])[1] - 1]
        for count in 1, 2, 5:
            with threads(count), pytest.raises(NotPositiveDefiniteError) as caught:
                cholesky(a)
            assert caught.value.pivot == expected


def test_refactor_returns_a_new_factorisation():
    rng = np.random.default_rng(13)
    first = definite(rng, grid(6, 7), "float64")
    given = nr.sparse.csc_array(first.copy())
    factor = cholesky(given)
    given.data[...], given.indices[...] = 0, 0
    for dtype in DTYPES:
        second = definite(rng, grid(6, 7), dtype).tocsr()
        check(factor.refactor(second), second)
    check(factor, first)
    with pytest.raises(ValueError, match="same stored entries"):
        factor.refactor(definite(rng, grid(7, 6), "float64"))
    with pytest.raises(ValueError, match=r"shape \(42, 42\)"):
        factor.refactor(np.eye(3))
    with pytest.raises(NotPositiveDefiniteError):
        factor.refactor(-first)


def test_another_device_gets_its_results_back():
    a = nr.asarray([[4.0, 2.0], [2.0, 5.0]], "float32", device="pretend")
    factor = pickle.loads(pickle.dumps(cholesky(a)))
    results = factor.solve([6, 7]), factor.solve(a), factor.L, factor.perm, factor.logdet()
    assert {x.device.name for x in results} == {"pretend"}
    assert results[0].tolist() == pytest.approx([1, 1])


def test_ctrl_c_stops_a_factorisation_at_any_stage():
    a = definite(np.random.default_rng(14), grid(14, 14, 14), "float64")
    factor = cholesky(a)
    with tuned(SIGNAL_WORK=20_000):
        stops, again = stop_ever_later(lambda: factor.refactor(a))
    assert stops > 0
    assert again.L.data.tobytes() == factor.L.data.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_pickle_solves_and_refactors(dtype):
    a = definite(np.random.default_rng(15), grid(7, 8), dtype)
    loaded = pickle.loads(pickle.dumps(cholesky(a, "natural")))
    check(loaded, a)
    check(loaded.refactor(a + a), a + a)
    assert loaded.refactor(a).perm.tolist() == list(range(56))


PICKLED = bytes.fromhex(
    "80049501030000000000008c126e756d722e7370617273652e6c696e616c67948c0e53706172736543686f6c65736b7994939429"
    "8194284b014b024b0286948c07666c6f61743634948c03637075947d94288c06696e64707472948c166e756d70792e5f636f7265"
    "2e6d756c74696172726179948c0c5f7265636f6e7374727563749493948c056e756d7079948c076e6461727261799493944b0085"
    "944301629487945294284b014b038594680c8c0564747970659493948c02693894898887945294284b038c013c944e4e4e4affff"
    "ffff4affffffff4b00749462894318000000000000000002000000000000000400000000000000947494628c07696e6469636573"
    "94680b680e4b008594681087945294284b014b04859468158c02693494898887945294284b0368194e4e4e4affffffff4affffff"
    "ff4b0074946289431000000000010000000000000001000000947494628c08747269616e676c65948c04626f7468948c04706572"
    "6d94680b680e4b008594681087945294284b014b02859468248943080000000001000000947494628c056f7264657294680b680e"
    "4b008594681087945294284b014b02859468248943080000000001000000947494628c06626c6f636b7394680b680e4b00859468"
    "1087945294284b014b04859468188943200200000000000000020000000000000002000000000000000000000000000000947494"
    "628c04726f777394680b680e4b008594681087945294284b014b02859468248943080000000001000000947494628c0676616c75"
    "657394680b680e4b008594681087945294284b014b10859468158c02663894898887945294284b0368194e4e4e4affffffff4aff"
    "ffffff4b007494628943800000000000000840000000000000000000000000000000000000000000000000000000000000000000"
    "0000000000000000000000000000000000000000000000000000000000f03f000000000000004000000000000000000000000000"
    "0000000000000000000000000000000000000000000000000000000000000000000000947494628c036e6e7a944b03757494622e"
)


def test_a_pickle_of_format_1_still_loads():
    factor = pickle.loads(PICKLED)
    assert type(factor) is SparseCholesky
    assert factor.L.toarray().tolist() == [[2, 0], [1, 3]]
    assert factor.refactor([[4, 2], [2, 5]]).solve([6, 7]).tolist() == [1, 1]


def loaded_from(state):
    factor = SparseCholesky.__new__(SparseCholesky)
    factor.__setstate__(state)
    return factor


def test_a_damaged_pickle_is_refused():
    *head, fields = cholesky(definite(np.random.default_rng(16), grid(5, 6), "float64")).__getstate__()
    with pytest.raises(ValueError, match="format 2"):
        loaded_from((2, *head[1:], fields))
    damaged = [{name: None} for name in fields]
    for name in "perm", "order", "blocks", "rows", "values":
        damaged += [{name: fields[name][:-1]}, {name: fields[name].astype("float32")}]
        for at in range(0 if name == "values" else len(fields[name])):
            for wrong in -1, 2**31 - 1:
                damaged.append({name: fields[name].copy()})
                damaged[-1][name][at] = wrong
    for change in damaged:
        with pytest.raises(ValueError, match="damaged"):
            loaded_from((*head, fields | change))
