"""Python's values and text have no dtype, so they never call for float64, nor blur large integers."""

import io
import operator

import numpy as np
import pytest

import numr as nr
from numr.sparse import csr_array
from numr.sparse import linalg as solvers
from tests.backend_parity import pretend  # noqa: F401
from tests.support.cases import NARROWED, leaves

#: It has Metal's dtypes and the CPU's kernels, which is quicker where only the front end is in question.
DEVICE = "pretend"
LARGE = [2**24 - 1, 2**24, 2**24 + 1, 2**24 + 3]


def square(x):
    return nr.diag(x) + 1


def added_at(x):
    nr.add.at(x, [0, 0], [1, 2])
    return x


BESIDE = {
    "multiply": lambda x, y: [x * y, y * x, nr.multiply.outer(x, y), nr.clip(x, y, 9)],
    "power": lambda x, y: x**y,
    "compare": lambda x, y: [x < y, nr.isclose(x, y), nr.array_equal(x, y)],
    "choose": lambda x, y: [nr.where([1, 0, 1], x, y), nr.select([x > 2], [x], y), nr.choose(x > 2, [x, y])],
    "join": lambda x, y: [nr.append(x, y[0]), nr.vstack([x, y]), nr.c_[x, y], nr.block([x, y[0]])],
    "contract": lambda x, y: [x @ y, nr.dot(x, y[0]), nr.cross(x, y), nr.einsum("i,i", x, y)],
    "convolve": lambda x, y: [nr.convolve(x, y), nr.signal.correlate(x, y)],
    "search": lambda x, y: [nr.digitize(x, y), nr.isin(x, y), nr.union1d(x, y), nr.setdiff1d(x, y)],
    "weigh": lambda x, y: [nr.average(x, weights=y), nr.special.logsumexp(x, b=y[0])],
    "calculus": lambda x, y: [nr.trapezoid(x, y), nr.diff(x, prepend=y)],
    "structured": lambda x, y: [nr.linalg.toeplitz(x, y), nr.linalg.block_diag(x, y)],
    "sparse": lambda x, y: [csr_array(square(x)) @ y, (csr_array(square(x)) * y).toarray()],
    "blocks": lambda x, y: nr.sparse.vstack([csr_array(square(x)), [y]]).toarray(),
    "diagonals": lambda x, y: nr.sparse.diags_array([x, y[:2]], offsets=[0, 1]).toarray(),
    "solve": lambda x, y: [solvers.splu(csr_array(square(x))).solve(y), solvers.cg(square(x), y)[0]],
}


def assert_as_on_the_cpu(call, values, dtype):
    results = [leaves(call(nr.asarray(values, dtype, device=on))) for on in (DEVICE, "cpu")]
    for ours, cpus in zip(*results, strict=True):
        if isinstance(cpus, nr.Array):
            assert (ours.device, ours.dtype) == (DEVICE, NARROWED.get(cpus.dtype, cpus.dtype))
            np.testing.assert_allclose(ours.to_numpy(), cpus.to_numpy(), rtol=1e-4)
        else:
            assert ours == cpus


@pytest.mark.parametrize(("dtype", "other"), [("float32", [1, 2, 4]), ("int64", [1.5, 2.0, 4.5])])
@pytest.mark.parametrize("name", BESIDE)
def test_a_list_beside_an_array_gives_float32(name, dtype, other):
    assert_as_on_the_cpu(lambda x: BESIDE[name](x, other), [2, 3, 5], dtype)


def test_a_list_of_integers_serves_as_terms_and_as_an_operators_vector():
    assert_as_on_the_cpu(added_at, [2, 3], "float32")
    assert_as_on_the_cpu(lambda x: solvers.aslinearoperator(square(x)) @ [1, 2], [2, 3], "float32")


def test_arrays_of_both_kinds_are_still_refused(metal_gpu):
    x, whole = nr.ones(2, device=metal_gpu), nr.arange(2, device=metal_gpu)
    with pytest.raises(TypeError, match=r"divide of float32 and int64 works in float64, but .* use float32"):
        x / whole.sum()
    for call in (lambda: nr.vstack([x, whole, [1, 2]]), lambda: x * [whole[0], 1], lambda: x @ np.arange(2)):
        with pytest.raises(TypeError, match="has no float64"):
            call()


def test_a_join_into_integers_keeps_them_exact():
    x = nr.asarray(LARGE, device=DEVICE)
    assert nr.concatenate([x, []], dtype=int, casting="unsafe").tolist() == LARGE


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_integers_compare_exactly_with_a_python_float(name):
    compare, x = getattr(operator, name), nr.asarray([3, *LARGE], device=DEVICE)
    for number in (3.00000001, 2**24 + 0.5, 2**24 + 1.0, -1e30, np.inf, np.nan):
        assert compare(x, number).tolist() == [compare(y, number) for y in x.tolist()]
        assert compare(number, x).tolist() == [compare(number, y) for y in x.tolist()]


def test_large_integers_are_searched_exactly_or_not_at_all(metal_gpu):
    x = nr.asarray(LARGE, device=metal_gpu)
    assert nr.searchsorted(x, 2**24 + 1.0).item() == 2
    assert (x == [2**24 + 1.0]).tolist() == [False, False, True, False]
    with pytest.raises(TypeError, match=r"digitize: .* pass integers"):
        nr.digitize(x, [2**24 + 0.5])


def test_linspace_of_integers_is_exact(metal_gpu):
    assert nr.linspace(0, 2**24 + 3, 3, dtype=int, device=metal_gpu).tolist() == [0, 2**23 + 1, 2**24 + 3]
    assert nr.linspace(9.0, -1, 3, False, dtype=int, device=metal_gpu).tolist() == [9, 5, 2]
    ramp = nr.pad(nr.asarray(LARGE, device=metal_gpu), (0, 2), "linear_ramp", end_values=2**24 + 7)
    assert ramp.tolist() == [*LARGE, 2**24 + 5, 2**24 + 7]


@pytest.mark.parametrize("form", [nr.asarray, csr_array])
def test_eigensolvers_take_matrices_of_integers(form):
    def spectra(x):
        a = form(square(x))
        return solvers.eigsh(a, 2)[0], solvers.eigs(a, 2)[0], solvers.svds(a, 2)[1]

    assert_as_on_the_cpu(spectra, [1, 3, 5, 8, 12], "int64")


@pytest.mark.parametrize(
    ("field", "entry", "dtype"),
    [("real", "1.5", "float32"), ("complex", "1 2", "complex64"), ("pattern", "", "float32")],
)
def test_matrix_market_text_is_read_as_the_default_float(metal_gpu, field, entry, dtype):
    text = f"%%MatrixMarket matrix coordinate {field} general\n2 2 1\n2 1 {entry}\n"
    ours, cpus = (nr.io.mmread(io.StringIO(text), device=on) for on in (metal_gpu, "cpu"))
    assert (ours.dtype, ours.data.tolist()) == (dtype, cpus.data.tolist())
