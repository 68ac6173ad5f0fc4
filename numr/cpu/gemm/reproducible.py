"""Float products whose bits no SIMD level changes, for `numerics("exact")`. Nothing here imports Numba.

Each sum takes its terms in order, by a multiply-add that is fused even where the processor has none.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from numr.contract import DType, real_dtype
from numr.core.launch import HostArray, Launch, Specs
from numr.core.spec import Spec
from numr.cpu.gemm.general.recipes import Recipe, casting, launch_of
from numr.cpu.gemm.thin import by_reduction
from numr.scalar import Expression, record
from numr.scalar.contractions import Contraction
from numr.scalar.elements import Complex
from numr.scalar.language import fma
from numr.scalar.replay import replay
from numr.store.loader import load_entry


def reproducible(contraction: Contraction, inputs: Specs, outputs: Specs, is_thin: bool) -> Launch:
    (dtype, _, epilogue), (a, b), result = contraction, inputs[:2], outputs[0]
    if is_thin and epilogue is None:
        return by_reduction(contraction, inputs, outputs)
    finish = epilogue or casting(dtype, result.dtype)
    if dtype.kind == "f":
        strip = "of_expression", record(fma, dtype, dtype, dtype), 0
        return launch_of(
            Recipe(dtype, strip, casting(a.dtype, dtype), casting(b.dtype, dtype), finish), inputs, outputs
        )
    real = real_dtype(dtype)
    halves, sums = tuple(x.replace(dtype=real) for x in (a, b)), result.replace(dtype=real)
    multiply = reproducible(Contraction(real), halves, (sums,), is_thin)
    join = load_entry("numr.cpu.map.kernel", "map_entry", _joining(finish, real))
    as_a, as_b = (_converter(x, dtype) for x in (a, b))

    def launch(x: HostArray, y: HostArray, *rest: HostArray) -> int:
        x, y, parts = as_a(x), as_b(y), [np.empty(sums.shape, real.storage) for _ in range(4)]
        for part, left, right in zip(
            parts, (x.real, x.imag) * 2, (y.real, y.imag, y.imag, y.real), strict=True
        ):
            multiply(left, right, part)
        return join(*parts, *rest)

    return launch


def _converter(operand: Spec, dtype: DType) -> Callable[[HostArray], HostArray]:
    if operand.dtype is dtype:
        return lambda x: x
    convert = load_entry("numr.cpu.map.kernel", "map_entry", casting(operand.dtype, dtype))

    def converted(x: HostArray) -> HostArray:
        convert(x, result := np.empty(x.shape, dtype.storage))
        return result

    return converted


@cache
def _joining(finish: Expression, real: DType) -> Expression:
    def join(reals: Any, imaginaries: Any, first: Any, second: Any, *extras: Any) -> Any:
        return replay(finish, Complex(reals - imaginaries, first + second), *extras)

    return record(join, *[real] * 4, *finish.inputs[1:])
