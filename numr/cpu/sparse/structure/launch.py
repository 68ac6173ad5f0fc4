"""The CPU's overrides of the structural operations. Nothing that this module imports may import Numba.

Each launch takes contiguous arrays, and allocates its own results. See `numr.sparse.structure`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from numr.contract import DType, int32, int64
from numr.core.launch import HostArray, Specs
from numr.core.primitives.patterns import MOST_INT32
from numr.cpu.memory import SMALLEST_POOLED_BYTES, allocator, with_scratch, zeros
from numr.scalar.expression import Expression
from numr.store.loader import load_entry

Parts: TypeAlias = tuple[HostArray, HostArray, HostArray]
_Task: TypeAlias = Callable[..., Any]

_SUMMED = frozenset({"float32", "float64", "complex64", "complex128"})
_INT64 = int64.storage


class Structuring:
    """Part of the CPU backend."""

    def sparse_structure(self, task: str, option: Any, inputs: Specs, outputs: Specs) -> _Task | None:
        """Return the launch of a task for the inputs' dtypes and any sizes, or None if there is none."""
        dtypes = [x.dtype for x in inputs]
        return _TASKS[task](*dtypes) if option is None else _TASKS[task](*dtypes, option)


def _entry(module: str, name: str, *parameters: object) -> Callable[..., int]:
    return load_entry(f"numr.cpu.sparse.structure.{module}", name, *parameters)


def _new(length: int, dtype: np.dtype[Any]) -> HostArray:
    return np.empty(length, dtype) if length < SMALLEST_POOLED_BYTES // 16 else allocator((length,), dtype)()


def _new_lines(height: int, entries: int, index: DType, dtype: DType) -> Parts:
    return _new(height + 1, index.storage), _new(entries, index.storage), _new(entries, dtype.storage)


def _shortened(parts: Parts, entries: int) -> Parts:
    """A view would keep all the memory alive, so a much shorter result is copied."""
    indptr, indices, data = parts
    if 3 * entries < len(indices):
        return indptr, indices[:entries].copy(), data[:entries].copy()
    return indptr, indices[:entries], data[:entries]


def _line_numbers(index: DType) -> _Task:
    entry = _entry("grouping", "line_numbers", index)

    def launch(indptr: HostArray, entries: int) -> HostArray:
        out = _new(entries, index.storage)
        entry(indptr, out)
        return out

    return launch


def _grouping(name: str, index: DType, dtype: DType) -> _Task:
    entry = with_scratch(_entry("grouping", name, index, dtype.itemsize))

    def launch(first: HostArray, second: HostArray, data: HostArray, height: int) -> Parts:
        out = _new_lines(height, len(data), index, dtype)
        entry(first, second, data, *out)
        return out

    return launch


def _sum_duplicates(index: DType, dtype: DType) -> _Task | None:
    if dtype.name not in _SUMMED:
        return None
    entry = _entry("sums", "sum_duplicates", index, dtype)
    return lambda *parts: _shortened(parts, entry(*parts))


def _summing(name: str, index: DType, dtype: DType) -> _Task | None:
    """The launch returns the totals, or None if the pattern is bad."""
    if dtype.name not in _SUMMED:
        return None
    entry = _entry("sums", name, index, dtype)
    entry = with_scratch(entry) if name == "sum_by_index" else entry

    def launch(pattern: HostArray, data: HostArray, length: int) -> HostArray | None:
        out = _new(length, dtype.storage)
        return None if entry(pattern, data, out) else out

    return launch


def _merge(index: DType, _: DType, __: DType, expression: Expression) -> _Task:
    entry = _entry("combining", "merge", index, expression)

    def launch(*parts: HostArray) -> Parts:
        out = _new_lines(len(parts[0]) - 1, len(parts[1]) + len(parts[4]), index, expression.outputs[0])
        return _shortened(out, entry(*parts, *out))

    return launch


def _filling(entry: Callable[..., int], dtype: DType) -> _Task:
    """The launch takes the length of a result, which starts as zeros, and then the entry's inputs."""

    def launch(length: int, *inputs: Any) -> HostArray:
        out = zeros((length,), dtype.storage)
        entry(*inputs, out)
        return out

    return launch


def _folding(name: str, index: DType, dtype: DType, expression: Expression) -> _Task:
    return _filling(_entry("combining", name, index, expression), dtype)


def _reading(name: str, index: DType, dtype: DType) -> _Task:
    return _filling(_entry("selecting", name, index, dtype.itemsize), dtype)


def _take(index: DType, dtype: DType) -> _Task:
    """The launch returns None if a pointer is bad, or if the result needs wider indices."""
    measure, take = _entry("selecting", "measure", index), _entry("selecting", "take", index, dtype.itemsize)

    def launch(indptr: HostArray, indices: HostArray, data: HostArray, chosen: HostArray) -> Parts | None:
        starts, bounds = _new(len(chosen), _INT64), _new(len(chosen) + 1, _INT64)
        entries = measure(indptr, len(indices), chosen, starts, bounds)
        if entries < 0 or (entries > MOST_INT32 and index is int32):
            return None
        out = _new_lines(len(chosen), entries, index, dtype)
        take(starts, bounds, indices, data, *out)
        return out

    return launch


def _new_marks(count: int) -> HostArray:
    return _new(2 * (count // 64 + 1), _INT64)


def _keep(index: DType, dtype: DType) -> _Task:
    mark, keep = _entry("filtering", "mark_true"), _entry("filtering", "keep", index, dtype.itemsize)

    def launch(indptr: HostArray, indices: HostArray, data: HostArray, mask: HostArray) -> Parts | None:
        """Return None if all are kept."""
        marks = _new_marks(len(mask))
        if (entries := mark(mask, marks)) == len(mask):
            return None
        out = _new_lines(len(indptr) - 1, entries, index, dtype)
        keep(marks, indptr, indices, data, 0, *out)
        return out

    return launch


def _keep_between(index: DType, dtype: DType) -> _Task:
    mark = _entry("filtering", "mark_between", index)
    keep = _entry("filtering", "keep", index, dtype.itemsize)

    def launch(indptr: HostArray, indices: HostArray, data: HostArray, low: int, high: int) -> Parts:
        marks = _new_marks(len(indices))
        out = _new_lines(len(indptr) - 1, mark(indices, low, high, marks), index, dtype)
        keep(marks, indptr, indices, data, low, *out)
        return out

    return launch


def _keep_dense(dtype: DType) -> _Task:
    mark = _entry("filtering", "mark_true")

    def launch(matrix: HostArray, mask: HostArray) -> Parts:
        marks = _new_marks(len(mask))
        entries = mark(mask, marks)
        index = int32 if max(entries, *matrix.shape) <= MOST_INT32 else int64
        out = _new_lines(len(matrix), entries, index, dtype)
        _entry("filtering", "keep_dense", index, dtype.itemsize)(marks, matrix, *out)
        return out

    return launch


_TASKS: dict[str, Callable[..., _Task | None]] = {
    **{name: partial(_entry, "checking", name) for name in ("survey", "survey_triplets", "span")},
    **{name: partial(_grouping, name) for name in ("group", "transpose")},
    **{name: partial(_summing, name) for name in ("sum_lines", "sum_by_index")},
    **{name: partial(_folding, name) for name in ("fold_lines", "fold_across")},
    **{name: partial(_reading, name) for name in ("look_up", "diagonal")},
    "line_numbers": _line_numbers,
    "sort": lambda index, dtype: with_scratch(_entry("sorting", "sort", index, dtype.itemsize)),
    "spread": lambda index, dtype: _entry("selecting", "spread", index, dtype.itemsize),
    "sum_duplicates": _sum_duplicates,
    "merge": _merge,
    "take": _take,
    "keep": _keep,
    "keep_between": _keep_between,
    "keep_dense": _keep_dense,
}
