"""Matrices and measures for the iterative solvers and eigensolvers."""

import numpy as np
import scipy.sparse as sp

import numr as nr
from tests.support.sparse_systems import grid

DTYPES = ["float64", "complex128", "float32", "complex64"]


def dominant(side, dtype="float64", hermitian=True):
    """A definite grid matrix, which every solver can take. A complex one has phases on its links."""
    a = sp.csr_array(grid(side, 2, 0.0 if hermitian else 0.4) + sp.diags_array(np.linspace(0.3, 1, side**2)))
    if np.dtype(dtype).kind == "c":
        a = sp.triu(a, 1) * np.exp(0.7j) + sp.tril(a, -1) * np.exp(-0.7j) + sp.diags_array(a.diagonal())
    return sp.csr_array(a, dtype=dtype)


def vector(length, dtype="float64", seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, length))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def with_spectrum(values, dtype="float64", seed=0):
    order = len(values)
    q = np.linalg.qr(
        vector(order * order, dtype, seed).reshape(order, order).astype(np.result_type(dtype, float))
    )[0]
    a = (q * values) @ q.conj().T
    return ((a + a.conj().T) / 2).astype(dtype)


def matrix_free(a):
    ours = nr.sparse.csr_array(a)
    adjoint = ours.T.conj()
    return nr.sparse.linalg.LinearOperator(a.shape, lambda x: ours @ x, lambda x: adjoint @ x, dtype=a.dtype)


def residual(a, x, b):
    return np.linalg.norm(b - a @ x.to_numpy().astype(np.result_type(x.dtype, float))) / np.linalg.norm(b)


def eps_of(dtype):
    return float(np.finfo(dtype).eps)
