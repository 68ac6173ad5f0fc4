"""The eigenvalues of a Krylov decomposition's small matrix, and its invariant subspaces."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from numr import linalg, ops
from numr.core.array import Array
from numr.core.backend import HostArray
from numr.linalg.schur_forms import reorder_schur, schur_eigenvalues, schur_form


class Ritz(Protocol):
    """Values are known by their places in `values`."""

    values: list[Any]

    def whole(self, places: list[int]) -> list[int]:
        """Return the places, each beside any other that cannot be parted from it."""

    def subspace(self, leading: list[int], others: list[int]) -> tuple[Array, HostArray]:
        """Return an orthonormal basis for some `whole` values, and the matrix in that basis.

        Its first columns are for the `leading` values, in their order.
        """

    def separable(self, leading: list[int], are_good: list[bool]) -> list[int]:
        """Return those of the good `leading` values whose columns span an invariant subspace."""


class HermitianRitz:
    def __init__(self, matrix: Array) -> None:
        values, self._vectors = linalg.eigh(matrix)
        self.values = values.tolist()

    def whole(self, places: list[int]) -> list[int]:
        return places

    def subspace(self, leading: list[int], others: list[int]) -> tuple[Array, HostArray]:
        places = ops.asarray(leading + others, device=self._vectors.device)
        return ops.take(self._vectors, places, axis=1), np.diag([self.values[at] for at in leading + others])

    def separable(self, leading: list[int], are_good: list[bool]) -> list[int]:
        return [at for at, is_good in zip(leading, are_good, strict=True) if is_good]


class SchurRitz:
    """Stewart's Krylov-Schur form. A real matrix keeps its complex pairs together, and stays real."""

    def __init__(self, name: str, matrix: Array) -> None:
        self._name, self._is_real = name, matrix.dtype.kind != "c"
        self._form, self._vectors = schur_form(name, matrix)
        self.values = schur_eigenvalues(self._form).tolist()

    def whole(self, places: list[int]) -> list[int]:
        return list(dict.fromkeys(partner for at in places for partner in self._block(at)))

    def _block(self, at: int) -> tuple[int, ...]:
        if not (self._is_real and self.values[at].imag):
            return (at,)
        return (at, at + 1) if self.values[at].imag > 0 else (at - 1, at)

    def subspace(self, leading: list[int], others: list[int]) -> tuple[Array, HostArray]:
        count = len(leading) + len(others)
        ranks = {**dict.fromkeys(others, len(leading)), **{at: rank for rank, at in enumerate(leading)}}
        keys = ops.asarray([ranks.get(at, count) for at in range(len(self.values))], device=self._form.device)
        form, vectors = reorder_schur(self._name, self._form, self._vectors, keys)
        return vectors[:, :count], form[:count, :count].to_numpy()

    def separable(self, leading: list[int], are_good: list[bool]) -> list[int]:
        good = leading[: [*are_good, False].index(False)]
        return good if self.whole(good) == good else good[:-1]
