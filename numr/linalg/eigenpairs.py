"""Keeping the residuals of eigenpairs small at any order.

Rounding in a Schur form grows with the root of the order. That shows in the eigenvectors of a matrix whose
1-norm is not far above its 2-norm, such as a sparse or a unitary one. So the residuals are measured, and the
pairs that have large ones take Newton's steps, in which the Schur form only has to solve for a correction.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numr.ops as ops
from numr.contract import bool_, complex128, float64, real_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR
from numr.core.op import Op
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.linalg.norms import matrix_norm, vector_norm
from numr.linalg.operands import override
from numr.linalg.pencils import qz
from numr.linalg.ranks import epsilon
from numr.linalg.schur_forms import schur_form
from numr.linalg.shifted import ShiftedForm, times
from numr.ops.seeds import Bits, uniform
from numr.scalar.eigenpairs import GREATEST_RATIO

#: Pairs that are improved at once.
_PANEL = 256
#: For each of Newton's steps, the power of epsilon by which the eigenvalue is missed, and whether to deflate.
_STEPS = ((0.5, False), (0.5, True), (0.7, True))
#: The power of epsilon by which the matrix is blurred.
_BLUR = 0.75
#: A matrix is scaled only if its size is more than so many octaves from 1.
_SAFE_OCTAVES = 20


def _ratios_rule(_: Any, a: Spec, b: Spec, values: Spec, vectors: Spec) -> Specs:
    return a.replace(vectors.shape[:-1], float64), a.replace((), bool_)


_RATIOS = Op(
    "eigenpair_ratios",
    _ratios_rule,
    override("eigenpair_ratios", lambda options: options),
    derivative=BUILT_ON_SCHUR,
)


def refine_eigenpairs(matrices: list[Array], values: Array, sides: dict[bool, Array]) -> set[Shape]:
    """Improve the eigenpairs of `[a]` or of `[a, b]` in place, on the CPU.

    `sides` has the vectors by whether they are the left ones. The eigenvalues follow the first of them.
    Return the places in the stack where some residual is still too large.
    """
    unmended = set()
    for turn, (is_left, vectors) in enumerate(sides.items()):
        operands = matrices[0], matrices[-1], values, vectors
        ratios, is_any_rough = apply(_RATIOS, (len(matrices) == 2, is_left), *operands)
        if not is_any_rough:
            continue
        is_rough = ratios > GREATEST_RATIO
        for index in map(tuple, ops.argwhere(is_rough.any(axis=-1, keepdims=True))[:, :-1].tolist()):
            problem = _Problem([ops.broadcast_to(x, vectors.shape)[index] for x in matrices], is_left)
            if not problem.refine(values[index], vectors[index], ops.flatnonzero(is_rough[index]), turn == 0):
                unmended.add(index)
    return unmended


class _Pairs(NamedTuple):
    """Each residual is `beta * A x - alpha * B x`, where A and B have norm 1."""

    alpha: Array
    beta: Array
    x: Array
    residuals: Array
    sizes: Array

    def part(self, chosen: Array) -> _Pairs:
        return _Pairs(*(ops.ascontiguousarray(x[..., chosen]) for x in self))


class _Problem:
    """One matrix or pencil. Its left vectors are the conjugates of the right ones of its transpose."""

    def __init__(self, matrices: list[Array], is_left: bool) -> None:
        self._scales = [_safe_scale(x) for x in matrices]
        scaled = [x if scale == 1 else x * scale for x, scale in zip(matrices, self._scales, strict=True)]
        self._matrices = [x.T if is_left else x for x in scaled]
        self._norms = [float(matrix_norm(x, ord=1)) or 1.0 for x in self._matrices]
        self._is_left, self._is_pencil = is_left, len(matrices) == 2
        self._is_real, self._epsilon = matrices[0].dtype.kind != "c", epsilon(matrices[0])
        if not self._is_pencil:
            self._scales, self._norms = [*self._scales, 1.0], [*self._norms, 1.0]

    @cached_property
    def _form(self) -> ShiftedForm:
        """The problem is slightly blurred, so that no eigenvalue is hopelessly ill-conditioned."""
        a = self._matrices[0]
        blurred = uniform(Bits(0, a.device), a.size, a.dtype).reshape(a.shape)
        blurred -= 0.5
        blurred *= self._epsilon**_BLUR * self._norms[0] / math.sqrt(len(a))
        blurred += a
        if self._is_pencil:
            s, t, q, z = qz(blurred, self._matrices[1])
            t /= self._norms[1]
        else:
            s, z = schur_form("eig", blurred)
            t, q = None, z
        s /= self._norms[0]
        return ShiftedForm(s, t, q, z)

    def refine(self, values: Array, vectors: Array, rough: Array, moves_values: bool) -> bool:
        """Improve the `rough` columns, and return whether that sufficed. A pair has only its first there."""
        is_mended, numerators = True, values if values.ndim == 1 else values[0]
        longest = max(float(_sizes(vectors[:, at : at + _PANEL]).max()) for at in _panels(len(vectors)))
        bound = GREATEST_RATIO * self._epsilon * longest
        for start in _panels(len(rough)):
            columns = rough[start : start + _PANEL]
            alpha, beta, unit = self._normalised(values[..., columns])
            x = ops.ascontiguousarray(vectors[:, columns])
            pairs = self._improved(alpha, beta, ops.conj(x) if self._is_left else x, bound, moves_values)
            change = ((pairs.alpha - alpha) * unit / self._scales[0]).astype(values.dtype)
            numerators[columns] += ops.where(pairs.alpha == alpha, 0, change)
            vectors[:, columns] = ops.conj(pairs.x) if self._is_left else pairs.x
            if self._is_real:
                upper = columns[numerators[columns].imag > 0]
                numerators[upper + 1] = ops.conj(numerators[upper])
                vectors[:, upper + 1] = ops.conj(vectors[:, upper])
            is_mended &= not ops.any(pairs.sizes > bound)
        return is_mended

    def _normalised(self, values: Array) -> tuple[Array, Array, Array]:
        """Return α and β, of which the greater is about 1, and what α was divided by. Nothing is rounded."""
        wide = values.astype(complex128)
        alpha, beta = (wide, ops.ones_like(wide.real)) if values.ndim == 1 else (wide[0], wide[1].real)
        is_infinite = ops.isinf(alpha)
        alpha = ops.where(is_infinite, 1, alpha * self._scales[0])
        beta = ops.where(is_infinite, 0, beta * self._scales[1])
        unit = ops.exp2(ops.round(ops.log2(ops.maximum(abs(alpha) / self._norms[0], beta / self._norms[1]))))
        return (alpha / unit).astype(values.dtype), (beta / unit).astype(real_dtype(values.dtype)), unit

    def _improved(self, alpha: Array, beta: Array, x: Array, bound: float, moves_values: bool) -> _Pairs:
        """Each step is taken only where it is needed, and kept only where it helps."""
        pairs = self._measured(alpha, beta, x, None)
        steps: list[Callable[[_Pairs], Array]] = [lambda some: some.x] * moves_values
        steps += [partial(self._corrected, self._epsilon**power, deflates) for power, deflates in _STEPS]
        for step in steps:
            # Aiming lower leaves room for the rounding of the residuals themselves.
            rough = ops.flatnonzero(pairs.sizes > 0.75 * bound)
            if len(rough) == 0:
                break
            old = pairs.part(rough)
            new = self._measured(old.alpha, old.beta, step(old), old.sizes if moves_values else None)
            is_better = new.sizes < old.sizes
            for whole, part in zip(pairs, new.part(is_better), strict=True):
                whole[..., rough[is_better]] = part
        return pairs

    def _measured(self, alpha: Array, beta: Array, x: Array, leeway: Array | None) -> _Pairs:
        """Each eigenvalue first becomes its Rayleigh quotient, unless that is far beyond `leeway`."""
        with_b = times(self._matrices[1], x) if self._is_pencil else x
        with_a = times(self._matrices[0], x) * beta
        size = ops.maximum(abs(alpha) * self._norms[1], beta * self._norms[0])
        if leeway is not None:
            alpha = self._rayleigh_quotients(alpha, with_a - with_b * alpha, with_b, 2 * leeway * size)
        residuals = (with_a - with_b * alpha) / size
        return _Pairs(alpha.copy(), beta, x, residuals, _sizes(residuals))

    def _rayleigh_quotients(self, alpha: Array, residuals: Array, with_b: Array, leeway: Array) -> Array:
        """An eigenvalue stays on its side of the real axis, and one that is nearly infinite stays put."""
        squares = ops.vecdot(with_b, with_b, axis=0).real
        change = ops.vecdot(with_b, residuals, axis=0) / squares
        is_safe = (squares > self._epsilon * self._norms[1] ** 2) & (abs(change) * _sizes(with_b) <= leeway)
        if self._is_real:
            is_safe &= ops.sign((alpha + change).imag) == ops.sign(alpha.imag)
        return ops.where(is_safe, alpha + change, alpha)

    def _corrected(self, miss: float, deflates: bool, pairs: _Pairs) -> Array:
        """Missing the eigenvalue a little keeps the correction small, even within a cluster."""
        alpha, beta = pairs.alpha * self._norms[1], pairs.beta * self._norms[0]
        size = ops.maximum(abs(alpha), beta)
        alpha, beta = (alpha + miss * beta) / size, (beta - miss * ops.conj(alpha)) / size
        x = pairs.x - self._form.solve(alpha, beta, pairs.residuals, deflates)
        if self._is_real:
            x = ops.where(pairs.alpha.imag == 0, x.real, x)
        places = abs(x).argmax(axis=0), ops.arange(x.shape[1], device=x.device)
        head = x[places]
        turn = ops.sign(head) * (ops.copysign(1, head.real) if self._is_real else 1)
        x *= ops.conj(turn) / vector_norm(x, axis=0)
        x[places] = x[places].real
        return x


def _panels(count: int) -> range:
    return range(0, count, _PANEL)


def _sizes(columns: Array) -> Array:
    return ops.sum(abs(columns), axis=0)


def _safe_scale(a: Array) -> float:
    largest = max(float(abs(a[at : at + _PANEL]).max()) for at in _panels(len(a)))
    most = ops.finfo(a.dtype).maxexp - 2
    octaves = min(max(math.frexp(largest)[1], -most), most)
    return 1.0 if abs(octaves) <= _SAFE_OCTAVES else 2.0**-octaves
