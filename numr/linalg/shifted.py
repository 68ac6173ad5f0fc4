"""Solving `(beta * A - alpha * B) x = r` from a Schur form, with its own shift for each column."""

from __future__ import annotations

import numr.ops as ops
from numr.core.array import Array
from numr.linalg.norms import vector_norm


def times(a: Array, x: Array) -> Array:
    """Return `a @ x` for complex, row-major columns. A real matrix sees their parts as separate columns."""
    return a @ x if a.dtype.kind == "c" else (a @ x.view(a.dtype)).view(x.dtype)


class ShiftedForm:
    """A is Q S Zᴴ and B is Q T Zᴴ, or the identity if `t` is None. S may have blocks of order 2."""

    def __init__(self, s: Array, t: Array | None, q: Array, z: Array) -> None:
        self._s, self._t, self._q, self._z = s, t, q, z

    def solve(self, alpha: Array, beta: Array, r: Array, deflates: bool) -> Array:
        """With `deflates`, the one direction of each column that would be magnified most is left out.

        Near an ill-conditioned eigenvalue that direction swamps the rest. It is a left singular vector.
        """
        r = ops.conj(times(self._q.T, ops.conj(r)))
        forward = _Substitution(self._s, self._t, alpha, beta)
        if deflates:
            # In reverse order, the transpose is triangular in the same way.
            s, t = _mirrored(self._s), None if self._t is None else _mirrored(self._t)
            worst = _turned(_Substitution(s, t, alpha, beta).solve(_turned(forward.solve(r))))
            r = r - worst * ops.vecdot(worst, r, axis=0)
        return times(self._z, forward.solve(r))


def _mirrored(a: Array) -> Array:
    return a.T[::-1, ::-1]


def _turned(x: Array) -> Array:
    """Return the conjugates of the columns, with length 1 and in reverse order."""
    return ops.conj(x / vector_norm(x, axis=0))[::-1]


class _Substitution:
    """Halving the rows puts all but the diagonal blocks in products."""

    def __init__(self, s: Array, t: Array | None, alpha: Array, beta: Array) -> None:
        self._s, self._t, self._alpha, self._beta = s, t, alpha, beta
        self._below = s.diagonal(-1).tolist()
        self._pivots = self._shifted_diagonal(0)
        if any(self._below):
            self._upper, self._lower = self._shifted_diagonal(1), self._shifted_diagonal(-1)

    def _shifted_diagonal(self, offset: int) -> Array:
        of_t = int(offset == 0) if self._t is None else self._t.diagonal(offset)[:, None]
        return self._s.diagonal(offset)[:, None] * self._beta - of_t * self._alpha

    def solve(self, r: Array) -> Array:
        x = r.copy(order="C")
        self._solve_rows(x, 0, len(x))
        return x

    def _solve_rows(self, x: Array, start: int, stop: int) -> None:
        if stop - start == 1:
            x[start] /= self._pivots[start]
        elif stop - start == 2 and self._below[start]:
            self._solve_pair(x, start)
        else:
            middle = (start + stop) // 2
            middle += self._below[middle - 1] != 0
            self._solve_rows(x, middle, stop)
            x[start:middle] -= times(self._s[start:middle, middle:stop], x[middle:stop]) * self._beta
            if self._t is not None:
                x[start:middle] += times(self._t[start:middle, middle:stop], x[middle:stop]) * self._alpha
            self._solve_rows(x, start, middle)

    def _solve_pair(self, x: Array, at: int) -> None:
        a, b, c, d = self._pivots[at], self._upper[at], self._lower[at], self._pivots[at + 1]
        determinant, upper, lower = a * d - b * c, x[at], x[at + 1]
        x[at], x[at + 1] = (d * upper - b * lower) / determinant, (a * lower - c * upper) / determinant
