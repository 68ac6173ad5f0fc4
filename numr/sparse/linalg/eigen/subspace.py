"""The search space of LOBPCG: its eigenvectors, what their last step adds to them, and new directions."""

from __future__ import annotations

from numr import linalg, ops
from numr.core.array import Array
from numr.core.errors import LinAlgError, raise_if_late
from numr.sparse.linalg.eigen.blocks import Block, Multiply, inner_products
from numr.sparse.linalg.iterative.space import Space


class Subspace:
    """An orthonormal basis with its products. The first `count` rows are Ritz vectors, for the `values`."""

    def __init__(self, space: Space, multiply: Multiply, count: int, largest: bool, is_weighed: bool) -> None:
        self._multiply, self._count, self._largest = multiply, count, largest
        # The vectors, their images under A, and perhaps under B. Each step moves them to the spare rows.
        self._rows, self._spare = ([space.rows(3 * count) for _ in range(2 + is_weighed)] for _ in range(2))
        self._size = 0

    def _block(self, size: int) -> Block:
        vectors = self._rows[0][:size]
        return Block(vectors, self._rows[2][:size] if len(self._rows) == 3 else vectors)

    @property
    def basis(self) -> Block:
        return self._block(self._size)

    @property
    def eigenvectors(self) -> Block:
        return self._block(self._count)

    @property
    def images(self) -> Array:
        return self._rows[1][: self._count]

    def restart(self, basis: Block) -> None:
        """Take a new basis, of up to twice `count` vectors, and its products afresh."""
        self._size = 0
        values, vectors = self._ritz_pairs(self._append(basis))
        self._adopt(vectors, values, ops.diag(values).astype(vectors.dtype))

    def step(self, new: Block, active: Array | slice) -> None:
        """Take the best vectors that new directions allow, and keep the old `active` ones in the span."""
        count, old, columns = self._count, self._size, self._append(new)
        projection = ops.zeros((self._size,) * 2, columns.dtype, device=columns.device)
        projection[:old, :old], projection[:, old:] = self._projection, columns
        values, vectors = self._ritz_pairs(projection)
        # Orthonormal weights make the next basis orthonormal, with no pass over the long vectors.
        rest = vectors[:, count:]
        turn = linalg.qr(rest[active].T.conj()).Q
        following = ops.diag(values[: count + turn.shape[1]]).astype(turn.dtype, copy=False)
        following[count:, count:] = turn.T.conj() @ (values[count:, None] * turn)
        self._adopt(ops.concatenate((vectors[:, :count], rest @ turn), axis=1), values, following)

    def _append(self, new: Block) -> Array:
        """Return the new columns of A in this basis."""
        images, start = self._multiply(new.vectors), self._size
        self._size += len(images)
        for rows, added in zip(self._rows, (new.vectors, images, new.weighed), strict=False):
            rows[start : self._size] = added
        return inner_products(self._rows[0][: self._size], self._rows[1][start : self._size])

    def _ritz_pairs(self, projection: Array) -> tuple[Array, Array]:
        try:
            values, vectors = linalg.eigh(projection, UPLO="U")
        except LinAlgError:
            raise_if_late()
            raise LinAlgError("lobpcg: a product with A holds NaN or infinity") from None
        return (values[::-1], vectors[:, ::-1]) if self._largest else (values, vectors)

    def _adopt(self, weights: Array, values: Array, projection: Array) -> None:
        mixing = weights.T
        for rows, spare in zip(self._rows, self._spare, strict=True):
            ops.matmul(mixing, rows[: self._size], out=spare[: len(mixing)])
        self._rows, self._spare, self._size = self._spare, self._rows, len(mixing)
        self.values, self._projection = values[: self._count], projection
