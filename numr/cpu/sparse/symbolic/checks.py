"""Checks of the index vectors that come from a user or a pickle. Each returns 1 for yes."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.threads.workspace import open_workspace


def all_below(dtype: DType) -> Entry:
    return Entry(_all_below, Scratch, int, dtype)


def never_falls(dtype: DType) -> Entry:
    return Entry(_never_falls, Scratch, dtype)


def is_permutation(dtype: DType) -> Entry:
    return Entry(_is_permutation, Scratch, dtype)


@kernel
def _all_below(scratch: Tensor, limit: int, numbers: Tensor) -> int:
    for at in range(numbers.shape[0]):
        if not 0 <= numbers.data[at] < limit:
            return 0
    return 1


@kernel
def _never_falls(scratch: Tensor, numbers: Tensor) -> int:
    for at in range(1, numbers.shape[0]):
        if numbers.data[at] < numbers.data[at - 1]:
            return 0
    return 1


@kernel
def _is_permutation(scratch: Tensor, numbers: Tensor) -> int:
    size = numbers.shape[0]
    seen, space = open_workspace(scratch).take(scratch.data, size)
    if space.is_short:
        return space.request
    for at in range(size):
        seen[at] = 0
    for at in range(size):
        number = numbers.data[at]
        if not 0 <= number < size or seen[number] != 0:
            return 0
        seen[number] = 1
    return 1
