"""Sharing a node's cores among its ranks."""

from __future__ import annotations

import collections
import os
from collections.abc import Collection, Sequence
from fractions import Fraction

from numr.cpu.threads.state import cgroup_limit, default_thread_count, get_num_threads, set_num_threads

_share: int | None = None


def own_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def share_of(own: Collection[int], every_ranks: Sequence[Collection[int]], quota: int) -> int:
    """Return a rank's threads: an equal part of each core that it may use, and of the node's quota."""
    users = collections.Counter(core for cores in every_ranks for core in cores)
    return max(1, min(int(sum(Fraction(1, users[core]) for core in own)), quota // len(every_ranks)))


def take_share(every_ranks: Sequence[Collection[int]]) -> None:
    """Leave alone a count that the user chose. A later communicator may know of more ranks on the node."""
    global _share
    is_chosen = any(os.environ.get(name, "").strip() for name in ("NUMR_NUM_THREADS", "OMP_NUM_THREADS"))
    if not is_chosen and (threads := get_num_threads()) == (_share or default_thread_count()):
        _share = min(threads, share_of(own_cores(), every_ranks, cgroup_limit()))
        set_num_threads(_share)
