"""The Python side of a cosine or sine transform. Numba is not imported here."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numr.contract import DType, real_dtype
from numr.core.launch import HostArray, Launch, Specs
from numr.core.primitives.fourier import Cosines
from numr.core.shapes import Shape
from numr.cpu.fft.cosines.methods import EVEN_FOURTH, ODD_FOURTH, fourier_problem, root_series
from numr.cpu.fft.launch import Problem, cache, make_plan, problem_of, table_memory
from numr.cpu.memory import with_scratch
from numr.store.loader import load_entry

_DRIVERS = "numr.cpu.fft.cosines.entry"


@dataclass(frozen=True, slots=True)
class _Tables:
    """One entry of the plan cache, so that neither part can evict the other."""

    plan: HostArray
    roots: HostArray

    def __len__(self) -> int:
        return self.plan.nbytes + self.roots.nbytes


def _make_tables(problem: Problem, series: tuple[int, ...], real: DType) -> _Tables:
    plan = cache.plans.get(problem)
    roots = table_memory((2, series[0]), real.storage)
    load_entry(_DRIVERS, "roots", real)(roots, *series[1:])
    return _Tables(make_plan(problem, real) if plan is None else plan, roots)


def _prepare_axis(transform: Cosines, axis: int, scale: float, shape: Shape, real: DType) -> Launch:
    length, is_sine, plans = shape[axis], transform.is_sine, cache.plans
    method = ODD_FOURTH if transform.type == EVEN_FOURTH and length % 2 else transform.type
    key = (
        problem_of(real, *fourier_problem(method, length, is_sine), axis, shape),
        root_series(method, length),
    )
    end_factor = math.sqrt(2) if transform.orthogonalize else 1.0
    run = with_scratch(load_entry(_DRIVERS, "transform", real), axis, method, is_sine, end_factor, scale)

    def launch(source: HostArray, target: HostArray) -> int:
        tables = plans.get(key)
        if tables is None:
            tables = cache.keep(key, _make_tables(*key, real))
        return run(tables.plan, tables.roots, source, target)

    return launch


class CosineTransforming:
    """The CPU's cosine and sine transforms."""

    def dctn(self, transform: Cosines, inputs: Specs, outputs: Specs) -> Launch | None:
        """`x -> y`, of one dtype. The innermost axis goes first, and the others follow in place."""
        (source,), (target,) = inputs, outputs
        if target.size == 0:
            return lambda source, target: 0
        if len(transform.axes) > 1 and source.shape != target.shape:
            return None
        real, is_complex = real_dtype(target.dtype), target.dtype.kind == "c"
        shape, axes = (*target.shape, 2) if is_complex else target.shape, sorted(transform.axes, reverse=True)
        steps = [
            _prepare_axis(transform, x, transform.scale if x == axes[-1] else 1.0, shape, real) for x in axes
        ]

        def launch(source: HostArray, target: HostArray) -> int:
            if is_complex:
                source, target = source[..., None].view(real.storage), target[..., None].view(real.storage)
            for step in steps:
                step(source, target)
                source = target
            return 0

        return launch if is_complex or len(steps) > 1 else steps[0]
