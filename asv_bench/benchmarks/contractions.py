"""Contractions, norms and built matrices, beside NumPy's or SciPy's."""

import math

import numpy as np
import scipy.linalg

from ._table import _Table

SQUARE, POINTS, LONG = (500, 500), (100_000, 3), (1_000_000,)


def _einsum(subscripts, *shapes, dtype="float64", optimize=True):
    return lambda xp, *operands: xp.einsum(subscripts, *operands, optimize=optimize), dtype, *shapes


def _of(name, *shapes):
    return lambda xp, *operands: getattr(xp, name)(*operands), "float64", *shapes


def _of_scipy(name, *shapes):
    return lambda xp, *x: getattr(scipy.linalg if xp is np else xp.linalg, name)(*x), "float64", *shapes


class Einsum(_Table):
    cases = {
        "tiny product": _einsum("ij,jk->ik", (3, 3), (3, 3), optimize=False),
        "column dots": _einsum("ij,ij->j", SQUARE, SQUARE, optimize=False),
        "short row dots": _einsum("ij,ij->i", POINTS, POINTS, optimize=False),
        "int64 row dots": _einsum("ij,ij->i", SQUARE, SQUARE, dtype="int64", optimize=False),
        "outer": _einsum("i,j->ij", (500,), (500,), optimize=False),
        "batched chain": _einsum("bij,bjk,bk->bi", (200, 30, 30), (200, 30, 30), (200, 30)),
        "quadratic forms": _einsum("ni,ij,nj->n", (5000, 20), (20, 20), (5000, 20)),
        "mode product": _einsum("ijk,jl->ilk", (60, 60, 60), (60, 60)),
        "attention scores": _einsum("bqhd,bkhd->bhqk", (4, 128, 4, 32), (4, 128, 4, 32)),
    }


class Products(_Table):
    cases = {
        "tiny dot": _of("dot", (3, 3), (3, 3)),
        "dot of stacks": _of("dot", (30, 20, 40), (10, 40, 30)),
        "vdot": _of("vdot", LONG, LONG),
        "inner": _of("inner", SQUARE, SQUARE),
        "tensordot": _of("tensordot", (60, 60, 60), (60, 60, 60)),
        "tensordot across": (lambda xp, a: xp.tensordot(a, a, ([0, 2], [1, 0])), "float64", (40, 40, 40)),
        "vecdot": _of("vecdot", POINTS, POINTS),
        "vecdot of rows": _of("vecdot", SQUARE, SQUARE),
        "vecdot of columns": (lambda xp, a, b: xp.vecdot(a, b, axis=0), "float64", SQUARE, SQUARE),
        "matvec": _of("matvec", (100, 100), (1000, 100)),
        "vecmat": _of("vecmat", POINTS, (100_000, 3, 3)),
        "outer": _of("outer", (500,), (500,)),
        "kron": _of("kron", (200, 200), (3, 3)),
        "cross": _of("cross", POINTS, POINTS),
        "matrix_power": (lambda xp, a: xp.linalg.matrix_power(a, 13), "float64", (100, 100)),
        "multi_dot": (lambda xp, a, b: xp.linalg.multi_dot([a, a, b]), "float64", SQUARE, (500, 20)),
        "block_diag": _of_scipy("block_diag", SQUARE, SQUARE),
        "toeplitz": _of_scipy("toeplitz", (1000,)),
        "khatri_rao": _of_scipy("khatri_rao", (100, 10), (200, 10)),
    }


class Norms(_Table):
    cases = {
        "tiny": (lambda xp, a: xp.linalg.norm(a), "float64", (3,)),
        "whole": (lambda xp, a: xp.linalg.norm(a), "float64", LONG),
        "whole float32": (lambda xp, a: xp.linalg.norm(a), "float32", LONG),
        "short rows": (lambda xp, a: xp.linalg.norm(a, axis=1), "float64", POINTS),
        "columns": (lambda xp, a: xp.linalg.vector_norm(a, axis=0), "float64", SQUARE),
        "ord 3": (lambda xp, a: xp.linalg.vector_norm(a, ord=3), "float64", LONG),
        "matrix ord inf": (lambda xp, a: xp.linalg.matrix_norm(a, ord=math.inf), "float64", SQUARE),
    }
