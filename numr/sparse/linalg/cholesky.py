"""The sparse Cholesky factorisation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from numr import ops
from numr.contract import int32, int64
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import NotPositiveDefiniteError
from numr.cpu.sparse.cholesky import launch
from numr.cpu.sparse.cholesky.columns import BLOCK_FIELDS
from numr.cpu.sparse.cholesky.launch import Hermitian, Layout, Plan
from numr.cpu.sparse.orderings.launch import amd_order
from numr.cpu.sparse.symbolic.analysis import (
    NUMBER,
    POSITION,
    Graph,
    elimination_tree,
    is_permutation,
)
from numr.ops.conversion import CPU, as_operand
from numr.sparse.compressed import csc_array
from numr.sparse.diagonals import tril, triu
from numr.sparse.linalg.factorisation import Factorisation, Stored, from_host, public_result, too_much_fill
from numr.sparse.linalg.hermitian import NAME, checked, if_plausible, on_host, refuse_pivot
from numr.sparse.linalg.traced_factors import TracedFactors, is_traced, traced_solution
from numr.sparse.operands import canonical

__all__ = ["SparseCholesky", "cholesky"]


@public_result
class SparseCholesky(Factorisation):
    """A lower triangle `L` and an order `perm`, with `A[perm][:, perm] == L @ Lᴴ`."""

    _name, _pickle_version = NAME, 1
    _pattern: Graph
    _lower: bool | None
    #: The order that the user sees. The layout's own fills alike, and keeps supernodes together.
    _perm: HostArray
    _layout: Layout
    _values: HostArray
    _entries: int
    #: A pickle has no plan, so that it does not depend on how plans are made.
    _plan: Plan | None

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError("make a SparseCholesky with numr.sparse.linalg.cholesky()")

    @property
    def nnz(self) -> int:
        """The entries of `L`, with its diagonal and any that happen to be zero."""
        return self._entries

    @property
    def perm(self) -> Array:
        """The order of the rows and the columns."""
        return from_host(self._perm.copy(), self._device)

    @property
    def L(self) -> csc_array:
        """The nonzeros of the lower triangle, made afresh on each request."""
        arrays = launch.columns(self._dtype, self._layout, self._values, self._perm)
        index = int32 if len(arrays[0]) < 2**31 else int64
        data, indices, indptr = (from_host(values, self._device) for values in arrays)
        factor = csc_array((data, indices.astype(index, copy=False), indptr.astype(index)), shape=self._shape)
        return canonical(NAME, factor, "csc")

    def solve(self, b: ArrayLike) -> Array:
        """Return `x` with `A @ x == b`, for a vector or for each column of a matrix."""
        if is_traced(b):
            return traced_solution(self, b)
        return self._solve(b, partial(launch.solve, self._dtype, self._layout, self._values), *self._shape)

    def _solve_adjoint(self, b: Array) -> Array:
        return self.solve(b)

    def logdet(self) -> Array:
        """Return the logarithm of the determinant of `A`."""
        diagonal = from_host(launch.diagonal(self._dtype, self._layout, self._values))
        return (2 * ops.sum(ops.log(diagonal.real))).to_device(self._device)

    def refactor(self, a: object) -> SparseCholesky:
        """Return the factorisation of another matrix with the same stored entries. This one stays valid."""
        if is_traced(a):
            return _of_traced(a, self.refactor, self._lower)
        matrix, device = on_host(a)
        matrix = checked(matrix, self._lower)
        size = len(matrix.graph.indptr) - 1
        self._check_same_pattern((size, size), *zip(self._pattern, matrix.graph, strict=True))
        plan = self._plan
        if plan is None or matrix.dtype.itemsize != self._dtype.itemsize:
            plan = launch.make_plan(matrix.graph, elimination_tree(matrix.graph, self._perm), matrix.dtype)
        return _factored(matrix._replace(graph=self._pattern), plan, self._perm, self._lower, device)

    def _fields(self) -> dict[str, Any]:
        return {
            "indptr": self._pattern.indptr,
            "indices": self._pattern.indices,
            "triangle": {None: "both", True: "lower", False: "upper"}[self._lower],
            "perm": self._perm,
            "order": self._layout.order,
            "blocks": self._layout.table.reshape(-1),
            "rows": self._layout.rows,
            "values": self._values,
            "nnz": self._entries,
        }

    def _restore(self, stored: Stored) -> None:
        size, triangles = self._shape[0], {"both": None, "lower": True, "upper": False}
        stored.require(self._shape[1] == size, "shape")
        # The pattern is only ever compared with a checked one, and so needs no check of its own.
        self._pattern = Graph(stored.vector("indptr", POSITION, size + 1), stored.vector("indices", NUMBER))
        stored.require(stored.scalar("triangle", str) in triangles, "triangle")
        self._lower, self._entries = triangles[stored.scalar("triangle", str)], stored.scalar("nnz", int)
        self._perm, self._plan = stored.permutation("perm", size), None
        table = stored.vector("blocks", POSITION)
        stored.require(len(table) % len(BLOCK_FIELDS) == 0, "blocks")
        table = table.reshape(-1, len(BLOCK_FIELDS))
        self._layout = Layout(stored.permutation("order", size), table, stored.vector("rows", NUMBER))
        self._values = stored.vector("values", self._dtype.storage)
        stored.require(launch.is_valid(self._layout, self._values), "blocks")


def cholesky(
    a: object, ordering: Literal["amd", "natural"] | ArrayLike = "amd", *, lower: bool | None = None
) -> SparseCholesky:
    """Factor a sparse Hermitian positive definite matrix, to solve with it as often as you like.

    `a` must be Hermitian up to rounding, unless `lower=True` or `lower=False` says to read only that
    triangle. `ordering` is "amd", "natural", or a permutation.

    >>> from numr.sparse import csr_array
    >>> a = csr_array([[4.0, 0.0, 2.0], [0.0, 1.0, 0.0], [2.0, 0.0, 5.0]])
    >>> factor = cholesky(a, ordering="natural")
    >>> factor.solve([6.0, 1.0, 7.0])
    Array([1., 1., 1.])
    >>> factor.L.toarray()
    Array([[2., 0., 0.],
           [0., 1., 0.],
           [1., 0., 2.]])
    """
    if is_traced(a):
        return _of_traced(a, partial(cholesky, ordering=ordering, lower=lower), lower)
    matrix, device = on_host(a)
    return _analysed(checked(matrix, lower), ordering, None if lower is None else bool(lower), device)


def _of_traced(a: object, factor: Callable[[Any], SparseCholesky], lower: bool | None) -> Any:
    """If only one triangle is read, its entries stand for their mirror images too."""

    def mirrored(given: Any) -> Any:
        part, offset = (tril, -1) if lower else (triu, 1)
        return part(given) + part(given, offset).conj().T

    return TracedFactors(NAME, a, factor, effective=None if lower is None else mirrored)


def try_cholesky(a: object) -> SparseCholesky | None:
    """For `spsolve`: return the factorisation of a square matrix, or None if it has none.

    A matrix that is not Hermitian, finite and of positive diagonal costs at most one pass over its entries.
    """
    given, device = (a, CPU) if isinstance(a, Hermitian) else on_host(a)
    if (matrix := if_plausible(given)) is None:
        return None
    try:
        return _analysed(matrix, "amd", None, device)
    except NotPositiveDefiniteError:
        return None


def given_order(name: str, ordering: Any, size: int) -> HostArray:
    if isinstance(ordering, str) or ordering is None:
        if ordering != "natural":
            raise ValueError(f"{name}: ordering must be 'amd', 'natural' or a permutation, not {ordering!r}")
        return np.arange(size, dtype=NUMBER)
    given = as_operand(ordering).to_device(CPU)
    if given.shape == (size,) and (given.dtype.kind in "iu" or size == 0):
        order = given.astype(int64)._storage
        if is_permutation(order):
            return order.astype(NUMBER)
    raise ValueError(f"{name}: an ordering must be a vector that holds each integer of range({size}) once")


def _analysed(matrix: Hermitian, ordering: Any, lower: bool | None, device: Device) -> SparseCholesky:
    is_ours = isinstance(ordering, str) and ordering == "amd"
    order = amd_order(*matrix.graph) if is_ours else given_order(NAME, ordering, len(matrix.graph.indptr) - 1)
    plan = launch.make_plan(matrix.graph, elimination_tree(matrix.graph, order), matrix.dtype)
    return _factored(matrix, plan, plan.layout.order if is_ours else order, lower, device)


def _factored(
    matrix: Hermitian, plan: Plan, perm: HostArray, lower: bool | None, device: Device
) -> SparseCholesky:
    try:
        values, failed = launch.factor(matrix, plan)
    except MemoryError as error:
        raise too_much_fill(NAME, error) from None
    if failed >= 0:
        refuse_pivot(NAME, failed, "pivot")
    result = object.__new__(SparseCholesky)
    Factorisation.__init__(result, (len(perm), len(perm)), matrix.dtype, device)
    result._pattern, result._lower, result._perm, result._plan = matrix.graph, lower, perm, plan
    result._layout, result._values, result._entries = plan.layout, values, plan.entries
    return result
