"""The series from which tables of roots of unity are computed."""

from __future__ import annotations

from functools import partial

from numr.contract import DType, uint64
from numr.gpu.fft.roots import POINT, cosine_and_sine
from numr.scalar import Expression, record
from numr.scalar.language import Value, constant
from numr.scalar.wide import full_product


def fill_roots(_: DType) -> tuple[Expression, int]:
    return record(partial(cosine_and_sine, whole=partial(constant, uint64), times=_upper_word), uint64), POINT


fill_chirp = fill_roots


def _upper_word(a: Value, b: Value) -> Value:
    return full_product(a, b)[1]
