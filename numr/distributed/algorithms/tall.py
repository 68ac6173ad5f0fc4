"""QR and least squares of a tall matrix, by a binary tree over its blocks of rows.

This is the TSQR of Demmel, Grigori, Hoemmen and Langou. Only triangles travel, and it is as stable as one
Householder factorisation.
"""

from __future__ import annotations

from typing import Any, Literal, overload

from numr import linalg, ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import COMPOSED
from numr.core.errors import LinAlgError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.distributed.agreement import agreed
from numr.distributed.algorithms.arguments import as_communicator, check_untraced
from numr.distributed.protocol import Communicator
from numr.linalg.least_squares import checked_cutoff
from numr.linalg.operands import as_floating, as_floating_pair, override
from numr.linalg.orthogonal import QRResult
from numr.linalg.ranks import epsilon


def relatives(rank: int, size: int) -> tuple[int | None, list[int]]:
    """Return a rank's parent and its children in a binomial tree, which keeps the rows in order."""
    span = rank & -rank or size
    steps = (1 << level for level in range((span - 1).bit_length()))
    children = [rank + step for step in steps if rank + step < size]
    return rank - span if rank else None, children


def _check_rows(name: str, a: Array, terms: dict[str, object]) -> None:
    if a.ndim != 2:
        raise LinAlgError(
            f"{name}: needs this rank's rows of one matrix, but the shape is {a.shape}; "
            "a rank with no rows passes the shape (0, n)"
        )
    terms.update({"the number of columns": a.shape[1], "the dtype": a.dtype})


def _check_finite(name: str, what: str, *factors: Array) -> None:
    """NaN and infinity reach the triangle, which is quicker to read than the matrix is."""
    if not all(ops.isfinite(x).all() for x in factors):
        raise LinAlgError(f"{name}: {what} holds NaN or infinity, or has a column whose norm overflows")


@overload
def tsqr(a: ArrayLike, mode: Literal["reduced"] = ..., *, comm: Communicator | None = ...) -> QRResult: ...
@overload
def tsqr(a: ArrayLike, mode: Literal["r"], *, comm: Communicator | None = ...) -> Array: ...
def tsqr(a: ArrayLike, mode: str = "reduced", *, comm: Communicator | None = None) -> Any:
    """Return this rank's rows of `Q`, and all of `R`, for the matrix of which `a` is this rank's rows.

    `mode="r"` returns `R` alone. Its diagonal is not negative, so that a matrix of full rank has the same
    factors, but for rounding, however it is split. `comm` defaults to `init()`.

    >>> q, r = tsqr([[3.0], [4.0]])
    >>> q.round(12).tolist(), r.tolist()
    ([[0.6], [0.8]], [[5.0]])
    """
    comm = as_communicator("tsqr", comm)
    with agreed(comm, "tsqr") as terms:
        if not isinstance(mode, str) or mode not in ("reduced", "r"):
            raise ValueError(f"tsqr: the mode must be 'reduced' or 'r', not {mode!r}")
        a, terms["the mode"] = as_floating(a), mode
        check_untraced("tsqr", a)
        _check_rows("tsqr", a, terms)
        own_q, r = _factored(a, mode)
        _check_finite("tsqr", "the matrix", r)
    parent, children = relatives(comm.rank, comm.size)
    joins = []
    for child in children:
        kept = len(r)
        q, r = _factored(ops.concatenate([r, comm.recv(child).to_device(a.device)]), mode)
        joins.append((child, kept, q))
    if parent is None:
        signs = ops.where(r.diagonal().real < 0, -1, 1).astype(a.dtype)
        r = ops.triu(signs[:, None] * r)
    else:
        comm.send(r, parent)
    r = comm.broadcast(r if parent is None else None).to_device(a.device)
    _check_finite("tsqr", "the matrix", r)
    if mode == "r":
        return r
    # Q is the product of the factors on the path from the root, each cut to the rows that lead here.
    above = ops.diag(signs) if parent is None else comm.recv(parent).to_device(a.device)
    for child, kept, q in reversed(joins):
        comm.send(q[kept:] @ above, child)
        above = q[:kept] @ above
    return QRResult(own_q @ above, r)


def _factored(a: Array, mode: str) -> tuple[Any, Array]:
    return (None, linalg.qr(a, "r")) if mode == "r" else linalg.qr(a)


def _triangular_rule(_: None, a: Spec, b: Spec) -> Specs:
    order, sides = a.shape[1], b.shape[1]
    return a.replace((order, order + sides)), a.replace((sides,), real_dtype(a.dtype))


def _by_forming_q(_: None, a: Array, b: Array) -> tuple[Array, Array]:
    q, r = linalg.qr(a)
    along = q.T.conj() @ b
    return ops.concatenate([r, along], axis=1), ops.sum(ops.abs(b - q @ along) ** 2, axis=0)


_TRIANGULARIZE = Op(
    "triangularize", _triangular_rule, override("triangularize"), composed=_by_forming_q, derivative=COMPOSED
)


def _shortened(a: Array, b: Array) -> tuple[Array, Array]:
    """Return `[a b]` of an equivalent problem that is not tall, and the squared residuals that it omits."""
    if len(a) <= a.shape[1]:
        return ops.concatenate([a, b], axis=1), ops.zeros(b.shape[1], real_dtype(a.dtype), device=a.device)
    return apply(_TRIANGULARIZE, None, a, b) if a.size else _by_forming_q(None, a, b)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, *, comm: Communicator | None = None
) -> tuple[Array, Array, Array, Array]:
    """Return on every rank what `numr.linalg.lstsq` would, given this rank's rows of `a` and of `b`.

    That is the shortest solution, its squared residuals, the rank and the singular values. NaN or infinity
    in `a` or `b` raises. `comm` defaults to `init()`.

    >>> x, residuals, rank, _ = lstsq([[1.0, 0.0], [0.0, 2.0], [0.0, 0.0]], [1.0, 4.0, 3.0])
    >>> x, residuals, int(rank)
    (Array([1., 2.]), Array([9.]), 2)
    """
    comm = as_communicator("lstsq", comm)
    with agreed(comm, "lstsq") as terms:
        a, b = as_floating_pair(a, b)
        check_untraced("lstsq", a, b)
        _check_rows("lstsq", a, terms)
        if b.ndim > 2 or b.shape[:1] != a.shape[:1]:
            raise LinAlgError(
                f"lstsq: a of shape {a.shape} needs b of shape ({len(a)},) or ({len(a)}, k), not {b.shape}"
            )
        terms["the shape of a row of b"] = b.shape[1:]
        terms["rcond"] = None if rcond is None else checked_cutoff(a, rcond, None)
        problem, squares = _shortened(a, b if b.ndim == 2 else b[:, None])
        _check_finite("lstsq", "a or b", problem)
    rows, columns = int(comm.all_reduce(len(a))), a.shape[1]
    parent, children = relatives(comm.rank, comm.size)
    for child in children:
        both = ops.concatenate([problem, comm.recv(child).to_device(a.device)])
        problem, more = _shortened(both[:, :columns], both[:, columns:])
        squares += more
    results: tuple[Array | None, ...] = (None,) * 3
    if parent is not None:
        comm.send(problem, parent)
    # One rank solves, since processors of two kinds might round differently, and even find different ranks.
    with agreed(comm, "lstsq"):
        if parent is None:
            _check_finite("lstsq", "a or b", problem)
            cutoff = max(rows, columns) * epsilon(a) if rcond is None else rcond
            x, _, rank, values = linalg.lstsq(problem[:, :columns], problem[:, columns:], cutoff)
            results = x if b.ndim == 2 else x[:, 0], rank, values
    x, rank, values = (comm.broadcast(each).to_device(a.device) for each in results)
    has_residuals = rows > columns == int(rank)
    return x, comm.all_reduce(squares) if has_residuals else squares[:0], rank[()], values
