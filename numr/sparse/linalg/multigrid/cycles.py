"""The V and W cycles. They take the CPU's fused sweeps, or on another device its primitives."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

from numr import ops
from numr.core.apply import prepared
from numr.core.array import Array
from numr.core.device import Device
from numr.core.spec import Spec
from numr.cpu.sparse.multigrid import launch
from numr.ops.conversion import CPU
from numr.sparse.compressed import csr_array
from numr.sparse.linalg.factorisation import from_host
from numr.sparse.linalg.multigrid.coarsening import Stage, Stages
from numr.sparse.linalg.multigrid.matrices import NAME, adjoint, on_device
from numr.sparse.linalg.operators import Applier
from numr.sparse.linalg.triangular import repeated_unit_solve
from numr.sparse.products_dense import SPARSE_PRODUCT, repeated_product
from numr.sparse.stored import made_of
from numr.sparse.structure.assembly import line_numbers

#: `(b, x, coarse)`. A descent sweeps from x = 0 and restricts the residual. An ascent corrects x and sweeps.
Half: TypeAlias = Callable[[Array, Array, Array], None]
#: A W cycle visits a level twice only while that level's work stays within this many times the finest's.
_MOST_REPEATED_WORK = 2


class _Uploaded(NamedTuple):
    """A stage on a device."""

    #: D⁻¹, and D⁻¹A.
    inverse: Array
    scaled: csr_array
    p: csr_array
    r: csr_array
    #: The products with A, P and R, and both sweeps, as last prepared. Each studies its matrix once.
    steps: dict[object, list[Applier]]


class Cycle:
    """What is kept between calls. It never changes, so threads may share it."""

    def __init__(self, stages: Stages, kind: str, device: Device) -> None:
        self._stages, self._kind, self._device = stages, kind, device
        self._matrices: dict[int, csr_array] = {}

    def matrix(self, level: int) -> csr_array:
        if level not in self._matrices:
            self._matrices[level] = on_device(self._stages.matrix(level), self._device)
        return self._matrices[level]

    @cached_property
    def _inverse(self) -> csr_array | None:
        return self._stages.solved and on_device(self._stages.solved[1], self._device)

    @cached_property
    def _uploaded(self) -> list[_Uploaded]:
        found = []
        for level, stage in enumerate(self._stages.smoothed):
            a, inverse = self.matrix(level), from_host(stage.parts.inverse, self._device)
            scaled = made_of("csr", a.shape, a._entries.holding(a.data * inverse[line_numbers(a._entries)]))
            p, r = on_device(stage.p, self._device), on_device(adjoint(stage.p), self._device)
            found.append(_Uploaded(inverse, scaled, p, r, {}))
        return found

    def applier(self, spec: Spec) -> Applier:
        """Return one cycle from zero, with scratch of its own. It is put together from the last level up."""
        stages, repeats = self._stages.smoothed, self._repeats()
        below = None if self._inverse is None else _times(self._inverse, spec)
        for level in reversed(range(len(stages))):
            if self._device is CPU:
                halves = _fused(stages[level], spec)
            else:
                halves = _composed(self.matrix(level), self._uploaded[level], spec)
            below = _visit(*halves, below, *_vectors(2, stages[level].p.width, spec))
            if level in repeats:
                below = _twice(below, self.matrix(level), spec)
        assert below is not None
        return below

    def _repeats(self) -> list[int]:
        """Return the levels that are visited twice for each visit of the one above."""
        stages, found = self._stages.smoothed, list[int]()
        for level in range(1, len(stages) if self._kind == "W" else 0):
            if 2 ** (len(found) + 1) * stages[level].parts.nnz <= _MOST_REPEATED_WORK * stages[0].parts.nnz:
                found.append(level)
        return found


def _vectors(count: int, length: int, spec: Spec) -> list[Array]:
    return [ops.empty(length, spec.dtype, device=spec.device) for _ in range(count)]


def _times(a: csr_array, spec: Spec) -> Applier:
    """Return the product with one of our own matrices, which can report nothing."""
    (indptr, indices, data, width), options = a._entries, (NAME, "csr", *a.shape, spec.dtype)
    run = prepared(SPARSE_PRODUCT, options, data, indices, indptr, *_vectors(1, width, spec))

    def write(x: Array, out: Array) -> None:
        run(data._storage, indices._storage, indptr._storage, x._storage, out._storage)

    return write


def _visit(descend: Half, ascend: Half, below: Applier | None, coarse_b: Array, coarse_x: Array) -> Applier:
    def visit(b: Array, x: Array) -> None:
        descend(b, x, coarse_b)
        if below:
            below(coarse_b, coarse_x)
        ascend(b, x, coarse_x)

    return visit


def _twice(visit: Applier, a: csr_array, spec: Spec) -> Applier:
    multiply, (residual, change) = _times(a, spec), _vectors(2, a.shape[0], spec)

    def twice(b: Array, x: Array) -> None:
        visit(b, x)
        multiply(x, residual)
        visit(ops.subtract(b, residual, out=residual), change)
        ops.add(x, change, out=x)

    return twice


def _fused(stage: Stage, spec: Spec) -> tuple[Half, Half]:
    scratch = ops.empty(stage.p.height, spec.dtype, device=CPU)._storage

    def half(run: Callable[..., int]) -> Half:
        def call(b: Array, x: Array, coarse: Array) -> None:
            run(b._storage, x._storage, scratch, coarse._storage)

        return call

    level = stage.parts, stage.p, spec.dtype
    return half(launch.descent(*level)), half(launch.ascent(*level))


def _composed(a: csr_array, stage: _Uploaded, spec: Spec) -> tuple[Half, Half]:
    residual, between, change = _vectors(3, a.shape[0], spec)
    key = spec, spec.device._backend  # a tally stands in for the backend
    if (steps := stage.steps.get(key)) is None:
        indptr, indices, data, _ = stage.scaled._entries
        stage.steps.clear()
        steps = stage.steps[key] = [
            *(repeated_product(NAME, matrix, spec) for matrix in (a, stage.p, stage.r)),
            *(repeated_unit_solve((data, indices, indptr), lower, change._spec) for lower in (True, False)),
        ]
    multiply, prolong, restrict, forward, backward = steps

    def sweep(b: Array, x: Array) -> None:
        forward(ops.multiply(stage.inverse, b, out=residual), between)
        backward(between, x)

    def find_residual(b: Array, x: Array) -> Array:
        multiply(x, residual)
        return ops.subtract(b, residual, out=residual)

    def descend(b: Array, x: Array, coarse: Array) -> None:
        sweep(b, x)
        restrict(find_residual(b, x), coarse)

    def ascend(b: Array, x: Array, coarse: Array) -> None:
        prolong(coarse, change)
        sweep(find_residual(b, ops.add(x, change, out=x)), change)
        ops.add(x, change, out=x)

    return descend, ascend
