"""Contractions, norms and matrices that are built from others."""

import numpy as np
import scipy.linalg

from tests.support.cases import COMPLEX, EVERY, INEXACT, INTEGERS, NUMERIC, Case, Values

#: Products of int8 widen, and unsigned ones may saturate, where NumPy's wrap.
SUMMED = (*INEXACT, "int16", "int32", "int64", "uint32", "uint64", "bool")
#: A norm of narrow floats is float32.
WIDE = ("float32", "float64", *COMPLEX, *INTEGERS, "bool")
MATRICES = (Values((3, 5), -2, 2), Values((5, 3), -2, 2))
STACKS = (Values((3, 4, 5), -2, 2), Values((5, 3, 2), -2, 2))
VECTORS = (Values((2, 4, 3)), Values((4, 3)))


def _summed(names, call, inputs=MATRICES):
    return Case(names, call, inputs, SUMMED, epsilons=8)


def _like_scipy(name):
    def call(xp, a, b):
        return getattr(scipy.linalg if xp is np else xp.linalg, name)(a, b)

    return Case(f"linalg.{name}", call, VECTORS, EVERY, epsilons=2)


def _einsums(xp, a, b):
    return [xp.einsum("ij,jk", a, b), xp.einsum("ij,ji->j", a, b), xp.einsum("ii,ij,jk->k", a[:, :3], a, b)]


def _vecdots(xp, a, b):
    return [xp.vecdot(a, b), xp.vecdot(a[0], b, axis=0, keepdims=True), xp.linalg.vecdot(a, b[0])]


def _norms(xp, a):
    return [xp.linalg.norm(a), xp.linalg.vector_norm(a, axis=0, ord=3), xp.linalg.matrix_norm(a, ord=1)]


CASES = [
    _summed("dot Array.dot", lambda xp, a, b: [xp.dot(a, b), a.dot(b[:, 0]), xp.dot(a[0, 0], b)]),
    _summed("vdot inner", lambda xp, a, b: [xp.vdot(a, b), xp.inner(a, b.T)]),
    _summed("matvec vecmat", lambda xp, a, b: [xp.matvec(a, b.T), xp.vecmat(a, b)]),
    _summed("vecdot linalg.vecdot", _vecdots, VECTORS),
    _summed(
        "tensordot linalg.tensordot",
        lambda xp, a, b: [xp.tensordot(a, b, ([0, 2], [1, 0])), xp.linalg.tensordot(a, b, axes=1)],
        STACKS,
    ),
    _summed("einsum", _einsums),
    _summed("linalg.multi_dot", lambda xp, a, b: xp.linalg.multi_dot([a, b, a[:, 0]])),
    _summed("linalg.matrix_power", lambda xp, a, _: [xp.linalg.matrix_power(a[:, :3], n) for n in (0, 3)]),
    Case("outer linalg.outer", lambda xp, a: [xp.outer(a, a[0]), xp.linalg.outer(a[0], a[1])], epsilons=2),
    Case("kron", lambda xp, a, b: xp.kron(a, b), VECTORS, epsilons=2),
    Case(
        "cross linalg.cross",
        lambda xp, a, b: [xp.cross(a, b, axisc=0), xp.linalg.cross(a[0].T, b.T, axis=0)],
        VECTORS,
        NUMERIC,
        epsilons=4,
    ),
    Case("linalg.diagonal", lambda xp, a, _: xp.linalg.diagonal(a, offset=-1), STACKS),
    Case("linalg.trace", lambda xp, a, _: xp.linalg.trace(a, offset=1), STACKS, INEXACT, epsilons=4),
    Case("linalg.norm linalg.vector_norm linalg.matrix_norm", _norms, dtypes=WIDE, epsilons=4),
    *map(_like_scipy, ("block_diag", "khatri_rao", "toeplitz")),
]
