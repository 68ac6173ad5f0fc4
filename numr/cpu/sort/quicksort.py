"""Quicksort and quickselect in one: a part of the keys that holds no wanted rank is left as it is.

A pivot comes from a sample. After a poor split, the next is instead the middle of the keys' range, which
halves that range. So no key meets more poor splits than it has bits, and on any input sorting takes
O(n log n) and selecting O(n). What happens to a segment depends on it alone, and never on the threads.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, kernel, record, shared, staged
from numr.cpu.simd import lanes_of, size_of, stack_array
from numr.cpu.sort.network import LEAF_VECTORS, sort_leaf
from numr.cpu.sort.partition import partition
from numr.cpu.sort.ranks import Ranks
from numr.cpu.sort.scans import find_pair, greater, lesser, survey
from numr.cpu.sort.tuning import BALANCE, LONG, PIECE
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import interrupted

#: From this many keys on, a sorted sample gives the pivot, and not the median of three medians.
_SAMPLED_FROM = 2048
_SAMPLE_VECTORS, _SAMPLE_ROOM = 8, 128
_GOLDEN_FRACTION = 40503  # of 2 ** 16

_PIECES_PER_THREAD, _MOST_PIECES = 8, 128
_SEGMENT_WORDS = 5
_LISTED_SEGMENTS = 4 * _MOST_PIECES
_LIST_WORDS = _SEGMENT_WORDS * _LISTED_SEGMENTS


@record
class Job:
    keys: Pointer
    ranks: Ranks
    tuning: Pointer


@record
class Segment:
    """The keys from `start` up to `stop`, which lie from `low` to `high`."""

    start: int
    stop: int
    low: int
    high: int
    split_poorly: int


@staged
def _length(segment: Segment) -> Any:
    return segment.stop - segment.start


@staged
def _get(listed: Pointer, index: int) -> Any:
    return Segment(*(listed[index * _SEGMENT_WORDS + word] for word in range(_SEGMENT_WORDS)))


@staged
def _put(listed: Pointer, index: int, segment: Segment) -> None:
    for word, field in enumerate(vars(segment).values()):
        listed[index * _SEGMENT_WORDS + word] = field


@staged
def _median_of_medians(keys: Pointer, count: int) -> int:
    def median(a: Any, b: Any, c: Any) -> Any:
        return greater(lesser(a, b), lesser(greater(a, b), c))

    step = count // 9
    return median(
        *(median(*(keys[(row + 3 * at) * step + step // 2] for at in range(3))) for row in range(3))
    )


@inline
def _sampled_pivot(job: Job, segment: Segment) -> tuple[int, bool]:
    """Return the median of a sample or a key just beyond the wanted ranks, and if the sample is constant."""
    count, size = _length(segment), _SAMPLE_VECTORS * lanes_of(job.keys)
    sample, step = stack_array(job.keys, _SAMPLE_ROOM), count // size
    for at in range(size):
        # Uneven steps cannot fall in with a period of the data.
        sample[at] = job.keys[segment.start + at * step + ((at * _GOLDEN_FRACTION & 0xFFFF) * step >> 16)]
    sort_leaf(sample, size, segment.low, segment.high)
    first, last = job.ranks.extent(segment.start, segment.stop)
    margin = 1 + size // 16
    below, above = (first - segment.start) * size // count, (last - segment.start) * size // count
    chosen = max(min(size // 2, above + margin), below - margin)
    return int(sample[chosen]), sample[0] == sample[size - 1]


@inline
def _part(job: Job, start: int, stop: int, low: int, high: int, fair: int) -> Segment:
    """Return a segment, which is made empty if it needs no more work."""
    is_open = low < high and job.ranks.meets(start, stop)
    return Segment(start, stop if is_open else start, low, high, int(stop - start > fair))


@kernel
def _split(job: Job, segment: Segment) -> tuple[Segment, Segment]:
    keys, count, low, high = job.keys + segment.start, _length(segment), segment.low, segment.high
    pivot, looks_constant = _median_of_medians(keys, count), False
    if count >= _SAMPLED_FROM:
        pivot, looks_constant = _sampled_pivot(job, segment)
    fair = count - (count >> job.tuning[BALANCE])
    if looks_constant or segment.split_poorly:
        low, high, _ = survey(keys, count, 0)
        if low == high:
            return Segment(0, 0, 0, 0, 0), Segment(0, 0, 0, 0, 0)
    if segment.split_poorly:
        pivot, fair = (low >> 1) + (high >> 1) + 1, count
    # If the pivot is the least key, this splits off all its copies, and they are finished.
    pivot = max(pivot, low + 1)
    middle = segment.start + partition(keys, count, pivot)
    left = _part(job, segment.start, middle, low, pivot - 1, fair)
    return left, _part(job, middle, segment.stop, pivot, high, fair)


@kernel
def _finish(job: Job, segment: Segment) -> None:
    while _length(segment) > LEAF_VECTORS * lanes_of(job.keys):
        shorter, segment = _split(job, segment)
        if _length(shorter) > _length(segment):
            shorter, segment = segment, shorter
        _finish(job, shorter)
    sort_leaf(job.keys + segment.start, _length(segment), segment.low, segment.high)


@kernel
def _split_task(index: int, seat: int, job: Job, listed: Pointer, count: int, piece: int) -> None:
    left, right = _get(listed, index), Segment(0, 0, 0, 0, 0)
    if _length(left) > piece:
        left, right = _split(job, left)
    _put(listed, index, left)
    _put(listed, count + index, right)


@kernel
def _finish_task(index: int, seat: int, job: Job, listed: Pointer) -> None:
    if _length(_get(listed, index)) <= job.tuning[LONG]:
        _finish(job, _get(listed, index))


@inline
def _drop_finished(listed: Pointer, count: int) -> tuple[int, int]:
    """Return how many segments are left, and the length of the longest."""
    kept, longest = 0, 0
    for index in range(count):
        segment = _get(listed, index)
        _put(listed, kept, segment)
        kept, longest = kept + int(_length(segment) > 0), max(longest, _length(segment))
    return kept, longest


@kernel
def _share(job: Job, whole: Segment, threads: int) -> bool:
    """Split all the segments in rounds until they are pieces for the threads. Return whether interrupted."""
    listed, is_long = stack_array(whole.start, _LIST_WORDS), _length(whole) > job.tuning[LONG]
    piece = max(_length(whole) // min(_PIECES_PER_THREAD * threads, _MOST_PIECES), job.tuning[PIECE])
    _put(listed, 0, whole)
    count, longest = 1, _length(whole)
    while longest > piece and 2 * count <= _LISTED_SEGMENTS:
        parallel_for(count, threads, _split_task, job, listed, count, piece)
        count, longest = _drop_finished(listed, 2 * count)
        if is_long and interrupted():
            return True
    stretch = _PIECES_PER_THREAD * threads if is_long else _LISTED_SEGMENTS
    for first in range(0, count, stretch):
        parallel_for(min(stretch, count - first), threads, _finish_task, job, listed + first * _SEGMENT_WORDS)
        if is_long and interrupted():
            return True
    for index in range(count):
        if _length(_get(listed, index)) > job.tuning[LONG] and _share(job, _get(listed, index), threads):
            return True
    return False


@shared
def arrange(job: Job, start: int, stop: int, threads: int) -> bool:
    """Put the keys of the wanted ranks from `start` up to `stop` in place, and return whether interrupted.

    More than `tuning[LONG]` keys look for Ctrl-C, so no worker may be given that many.
    """
    if find_pair(job.keys, start, stop, "falls") >= stop - 1:
        return False
    low = -1 << (8 * size_of(job.keys) - 1)
    whole = _part(job, start, stop, low, ~low, stop - start)
    if _length(whole) > (2 * job.tuning[PIECE] if threads > 1 else job.tuning[LONG]):
        return _share(job, whole, threads)
    _finish(job, whole)
    return False
