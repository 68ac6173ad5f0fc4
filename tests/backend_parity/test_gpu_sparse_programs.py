"""Sparse arrays and their solvers, which run on a GPU unchanged."""

import contextlib

import numpy as np
import pytest
import scipy.sparse

import numr as nr
from numr import sparse
from numr.sparse import linalg
from tests.support.gpu.devices import default_float, is_metal

FULL = pytest.mark.full


def host(x):
    return np.asarray(x.to_device("cpu"))


@contextlib.contextmanager
def all_on(gpu):
    with nr.tally() as counts:
        yield
    assert {device for device, _ in counts.kernels} == {gpu}


def epsilon(gpu):
    return float(np.finfo(default_float(gpu)).eps)


def residual_goal(gpu):
    return 1e-5 if is_metal(gpu) else 1e-9


def normal(shape, gpu):
    return np.random.default_rng(0).normal(size=shape).astype(default_float(gpu))


def scattered(seed, gpu):
    return scipy.sparse.random_array((30, 30), density=0.15, format="csr", rng=seed).astype(
        default_float(gpu)
    )


def laplacian(side, gpu):
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_array(scipy.sparse.kronsum(line, 1.5 * line), dtype=default_float(gpu))


OPERATIONS = {
    "sparse times sparse": lambda a, b: a @ b,
    "sum": lambda a, b: 2 * a - b.T,
    "product": lambda a, b: a * b,
    "to columns": lambda a, b: a.tocsc().tocoo().tocsr(),
    "rows": lambda a, b: a[[5, 2, 5]][:, 3:20],
    "comparison": lambda a, b: a > b,
    "sums of rows": lambda a, b: a.sum(axis=1),
    "sums of columns": lambda a, b: a.sum(axis=0),
    "greatest of rows": lambda a, b: a.max(axis=1),
    "diagonal": lambda a, b: a.diagonal(),
    "dense times sparse": lambda a, b: a.toarray() @ b,
}


@FULL
@pytest.mark.parametrize("name", OPERATIONS)
def test_operations(name, gpu):
    theirs = scattered(0, gpu), scattered(1, gpu)
    ours = [sparse.csr_array(x).to_device(gpu) for x in theirs]
    with all_on(gpu):
        result = OPERATIONS[name](*ours)
        result = result.toarray() if sparse.issparse(result) else result
    expected = OPERATIONS[name](*theirs)
    np.testing.assert_allclose(
        host(result), expected.toarray() if scipy.sparse.issparse(expected) else expected, 45 * epsilon(gpu)
    )


@FULL
def test_construction(gpu):
    rng = np.random.default_rng(0)
    data, row, col = rng.integers(-3, 4, 500).astype(default_float(gpu)), *rng.integers(0, 20, (2, 500))
    expected = scipy.sparse.coo_array((data, (row, col)), (20, 20)).toarray()
    data, row, col, dense = (nr.asarray(x, device=gpu) for x in (data, row, col, expected))
    with all_on(gpu):
        results = [
            sparse.csr_array((data, (row, col)), (20, 20)).toarray(),
            sparse.csc_array(dense).toarray(),
        ]
    for result in results:
        np.testing.assert_array_equal(host(result), expected)


PRECONDITIONERS = {
    "none": lambda a: None,
    "ichol": linalg.ichol,
    "spilu": linalg.spilu,
    "multigrid": lambda a: linalg.amg(a, max_coarse=10),
    "W cycle": lambda a: linalg.amg(a, max_coarse=4, cycle="W"),
}


@FULL
@pytest.mark.parametrize(
    ("solver", "preconditioner"),
    [
        *((x, "none") for x in ("cg", "gmres", "bicgstab", "minres", "sor")),
        *(("cg", x) for x in ("ichol", "multigrid", "W cycle")),
        *((x, "spilu") for x in ("gmres", "bicgstab")),
    ],
)
def test_iterative_solvers_take_the_steps_of_the_cpu(solver, preconditioner, gpu):
    matrix, results = laplacian(4 if solver == "sor" else 9, gpu), []
    b, goal = normal(matrix.shape[0], gpu), residual_goal(gpu)
    for device in (gpu, "cpu") if preconditioner != "none" else (gpu,):
        a = sparse.csr_array(matrix).to_device(device)
        inverse = PRECONDITIONERS[preconditioner](a)
        results.append(getattr(linalg, solver)(a, nr.asarray(b, device=device), rtol=goal, M=inverse))
    assert results[0].x.device == gpu
    assert results[0].iterations == results[-1].iterations
    assert np.linalg.norm(matrix @ host(results[0].x) - b) <= goal * np.linalg.norm(b)


@FULL
def test_a_preconditioner_takes_matrices_after_vectors(gpu):
    a, b = sparse.csr_array(laplacian(5, gpu)), normal((25, 3), gpu)
    ours, cpus = linalg.spilu(a.to_device(gpu)), linalg.spilu(a)
    for right in (b[:, 0], b, b[:, 1]):
        np.testing.assert_allclose(
            host(ours.solve(nr.asarray(right, device=gpu))), host(cpus.solve(right)), atol=45 * epsilon(gpu)
        )


@FULL
def test_eigsh(gpu):
    matrix = laplacian(7, gpu)
    values, vectors = linalg.eigsh(sparse.csr_array(matrix).to_device(gpu), 2)
    assert vectors.device == gpu
    of_values, of_vectors = (16 * epsilon(gpu), 100 * epsilon(gpu)) if is_metal(gpu) else (1e-12, 1e-10)
    np.testing.assert_allclose(
        host(values), np.linalg.eigvalsh(matrix.toarray().astype("f8"))[-2:], of_values
    )
    np.testing.assert_allclose(matrix @ host(vectors), host(vectors) * host(values), atol=of_vectors)


def test_a_solver_on_a_matrix_with_a_long_row(gpu):
    matrix = scipy.sparse.lil_array(scipy.sparse.eye_array(3000, dtype=default_float(gpu)) * 100)
    matrix[7, 8:] = matrix[8:, [7]] = 0.5
    b, goal = normal(3000, gpu), residual_goal(gpu)
    x = linalg.cg(sparse.csr_array(matrix.tocsr()).to_device(gpu), nr.asarray(b, device=gpu), rtol=goal).x
    assert np.linalg.norm(matrix @ host(x) - b) <= goal * np.linalg.norm(b)


@FULL
def test_damage_during_a_solve(gpu):
    a = sparse.csr_array(laplacian(9, gpu)).to_device(gpu)

    def damage(_):
        a.indices[3] = -1

    with pytest.raises(ValueError, match="out of range"):
        linalg.cg(a, nr.ones(81, device=gpu), callback=damage)
