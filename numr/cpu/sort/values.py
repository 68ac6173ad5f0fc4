"""Sorting and selecting the values themselves: their codes are arranged in the memory of the result."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, shared, staged
from numr.cpu.simd import as_pointer, size_of
from numr.cpu.sort.counting import count_values
from numr.cpu.sort.keys import Order, bits_at, decode, encode, key_at, put_bits
from numr.cpu.sort.lines import Line, Needs, Request, entry, for_each_piece, read_request, sort_each_line
from numr.cpu.sort.quicksort import Job, arrange
from numr.cpu.threads.workspace import open_workspace


def sort_lines(code: DType) -> Entry:
    """Return the driver for the dtypes whose codes are of this type."""
    return entry(_sort_lines, code)


@kernel
def _sort_lines(scratch: Tensor, tuning: Tensor, words: Tensor, source: Tensor, target: Tensor) -> int:
    request = read_request(tuning, words, source, target)
    size, spare_bytes = request.order.size, 0
    if size < 4:
        spare_bytes = 8 << 8 * size if _is_counted(request) else 4 * request.length
    needs = Needs(size, spare_bytes, not _restores_ties(request))
    return sort_each_line(open_workspace(scratch), request, _sort_line, needs)


@inline
def _is_counted(request: Request) -> bool:
    return request.order.size <= 2 and request.length >= 1 << 8 * request.order.size


@inline
def _restores_ties(request: Request) -> bool:
    return request.stable and request.order.magnitude != 0


@kernel
def _sort_line(request: Request, line: Line) -> bool:
    order, length = request.order, request.length
    codes = as_pointer(line.target if order.size >= 4 else line.spare, request.target.data)
    if size_of(codes) == 4 and _is_counted(request):
        count_values(order, line, length)
    else:
        for_each_piece(request, line.threads, _encode_piece, order, line, codes)
        if arrange(Job(codes, request.ranks, request.tuning), 0, length, line.threads):
            return True
        if order.size < 4 or order.magnitude != 0 or order.flip != 0:
            for_each_piece(request, line.threads, _decode_piece, order, line, codes)
    if _restores_ties(request):
        _restore_ties(order, line, length, order.flip)
        _restore_ties(order, line, length, (order.largest + order.unit) ^ order.flip)
    return False


@staged
def _encode_piece(start: int, stop: int, seat: int, order: Order, line: Line, codes: Pointer) -> None:
    encode(order, line.source + start * order.size, codes + start, stop - start)


@staged
def _decode_piece(start: int, stop: int, seat: int, order: Order, line: Line, codes: Pointer) -> None:
    decode(order, codes + start, line.target + start * order.size, stop - start)


@kernel
def _count_below(order: Order, values: Pointer, length: int, key: int) -> int:
    low, high = 0, length
    while low < high:
        middle = (low + high) >> 1
        if key_at(order, values, middle) < key:
            low = middle + 1
        else:
            high = middle
    return low


@shared
def _restore_ties(order: Order, line: Line, length: int, key: int) -> None:
    """Rewrite the sorted floats that have this key in the order of the source.

    Only zeros and NaNs can tie and yet differ, so doing this for both makes the sort stable.
    """
    start = _count_below(order, line.target, length, key)
    if start == length or key_at(order, line.target, start) != key:
        return
    stop = _count_below(order, line.target, length, key + 1)
    if bits_at(order, line.target, start) == bits_at(order, line.target, stop - 1):
        return
    for at in range(length):
        if start < stop and key_at(order, line.source, at) == key:
            put_bits(order, line.target, start, bits_at(order, line.source, at))
            start += 1
