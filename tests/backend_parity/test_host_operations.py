"""What runs on the CPU whatever the device. Nothing joins this list lightly."""

import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.ops.host import HOST_OPERATIONS

CALLS = {
    "PCG64": lambda a: nr.random.PCG64(1).random_raw(3, device=a.device),
    "Xoshiro256": lambda a: nr.random.Xoshiro256(1).random_raw(3, device=a.device),
    "amd": lambda a: nr.sparse.linalg.amd(a),
    "amg": lambda a: nr.sparse.linalg.amg(a) @ a[0],
    "cho_update": lambda a: nr.linalg.cho_update((a, True), a[0]).c,
    "colamd": lambda a: nr.sparse.linalg.colamd(a),
    "count_eigenvalues": lambda a: nr.linalg.eigh_tridiagonal(a[0], a[0, 1:], True, "v", (-9, 9)),
    "eig": lambda a: nr.linalg.eig(a).eigenvectors,
    "eigh_tridiagonal": lambda a: nr.linalg.eigh_tridiagonal(a[0], a[0, 1:], True),
    "fractional_matrix_power": lambda a: nr.linalg.fractional_matrix_power(a, 0.3),
    "funm": lambda a: nr.linalg.funm(a, nr.exp),
    "hessenberg": lambda a: nr.linalg.hessenberg(a),
    "ichol": lambda a: nr.sparse.linalg.ichol(a).perm,
    "pencil_eig": lambda a: nr.linalg.eigvals(a, a),
    "logm": lambda a: nr.linalg.logm(a),
    "qr_pivoted": lambda a: nr.linalg.qr(a, pivoting=True).Q,
    "reorder_schur": lambda a: nr.linalg.schur(a, sort="lhp")[0],
    "rsf2csf": lambda a: nr.linalg.rsf2csf(a, a)[0],
    "schur": lambda a: nr.linalg.schur(a)[0],
    "schur_eigenvalues": lambda a: nr.linalg.schur(a, sort=lambda x: x > 0)[1],
    "qz": lambda a: nr.linalg.qz(a, a).Q,
    "signm": lambda a: nr.linalg.signm(a),
    "solve_banded": lambda a: nr.linalg.solve_banded((1, 1), a + 2, a[0]),
    "sparse cholesky": lambda a: nr.sparse.linalg.cholesky(a).perm,
    "sparse qr": lambda a: nr.sparse.linalg.qr(a).R,
    "spilu": lambda a: nr.sparse.linalg.spilu(a).perm_r,
    "splu": lambda a: nr.sparse.linalg.splu(a).perm_r,
    "spsolve": lambda a: nr.sparse.linalg.spsolve(a, a[0]),
    "sqrtm": lambda a: nr.linalg.sqrtm(a),
    "sylvester": lambda a: nr.linalg.solve_sylvester(a, a, a),
}


def test_nothing_else_falls_back():
    assert nr.linalg.__all__  # the package is loaded on first use
    assert nr.random.__all__
    assert nr.sparse.linalg.__all__
    assert sorted(HOST_OPERATIONS) == sorted(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_a_handover_is_counted_and_its_result_comes_back(name):
    a = nr.eye(3, dtype="float32", device="pretend")
    with nr.tally() as counts:
        result = CALLS[name](a)
    assert result.device == "pretend"
    assert counts.handovers["pretend", name] == 1
