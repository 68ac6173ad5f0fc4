"""Turning a disagreement between ranks, or the mistake of one, into the same error on all."""

from __future__ import annotations

import contextlib
import hashlib
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np

from numr.distributed.pieces import cut
from numr.distributed.protocol import Communicator

DIGEST_BYTES = 8
_MOST_LISTED = 4


class Call(NamedTuple):
    """What a rank is about to do. Ranks compare digests, and see the rest only if those differ."""

    name: str
    #: What must be the same on every rank, in words.
    terms: Mapping[str, str]
    digest: bytes
    #: The type and the message of what stopped this rank.
    failure: tuple[type[Exception], str] | None = None


def describe(name: str, terms: Mapping[str, object] | None = None) -> Call:
    return _described(name, *[(what, str(value)) for what, value in (terms or {}).items()])


@lru_cache(maxsize=256)
def _described(name: str, *terms: tuple[str, str]) -> Call:
    digest = hashlib.blake2b(repr((name, sorted(terms))).encode(), digest_size=DIGEST_BYTES).digest()
    return Call(name, dict(terms), digest)


def failed(name: str, error: Exception) -> Call:
    """Ranks that all fail alike have the same digest, and so each may raise its own error."""
    kind = next(filter(_can_be_made_anywhere, type(error).__mro__))
    return describe(name, {kind.__name__: error})._replace(failure=(kind, str(error)))


def _can_be_made_anywhere(kind: type) -> bool:
    if kind.__module__.partition(".")[0] not in ("builtins", "numpy", "numr") or not issubclass(
        kind, Exception
    ):
        return False
    with contextlib.suppress(TypeError):
        return bool(kind("a message").args)
    return False


def raise_disagreement(calls: Sequence[Call]) -> NoReturn:
    """Raise what is wrong with these calls, one from each rank."""
    if failure := next((call.failure for call in calls if call.failure), None):
        kind, message = failure
        raise kind(f"{message} (on {in_words(r for r, call in enumerate(calls) if call.failure == failure)})")
    if len({call.name for call in calls}) > 1:
        raise RuntimeError(
            f"the ranks are in different calls: {_by_rank(call.name for call in calls)}. "
            "Every rank must make the same collective calls in the same order"
        )
    subjects = dict.fromkeys(what for call in calls for what in call.terms)
    what = next(what for what in subjects if len({call.terms.get(what) for call in calls}) > 1)
    values = (call.terms.get(what, "nothing") for call in calls)
    raise ValueError(f"{calls[0].name}: the ranks disagree on {what}: {_by_rank(values)}")


def _by_rank(values: Iterable[str]) -> str:
    holders: dict[str, list[int]] = {}
    for rank, value in enumerate(values):
        holders.setdefault(value, []).append(rank)
    listed = [f"{value} on {in_words(ranks)}" for value, ranks in holders.items()]
    return "; ".join(listed[:_MOST_LISTED] + ["and so on"] * (len(listed) > _MOST_LISTED))


def in_words(ranks: Iterable[int]) -> str:
    *first, last = map(str, ranks)
    if len(first) >= _MOST_LISTED:
        first, last = first[: _MOST_LISTED - 1], f"{len(first) - _MOST_LISTED + 2} others"
    return f"ranks {', '.join(first)} and {last}" if first else f"rank {last}"


@contextlib.contextmanager
def agreed(comm: Communicator, name: str) -> Iterator[dict[str, object]]:
    """Raise on every rank if the block raises on any, or if what it puts in the dictionary differs."""
    terms: dict[str, object] = {}
    try:
        yield terms
    except Exception as error:
        _compare(comm, failed(name, error))
        raise
    _compare(comm, describe(name, terms))


def _compare(comm: Communicator, call: Call) -> None:
    if comm.size == 1:
        return
    digest = int.from_bytes(call.digest, signed=True)
    greatest, inverted_least = comm.all_reduce([digest, ~digest], "max").tolist()
    if greatest != ~inverted_least:
        own = np.frombuffer(pickle.dumps(call), np.uint8)
        pickles = cut(comm.all_gather(own), comm.all_gather(len(own)).tolist())
        raise_disagreement([pickle.loads(each.tobytes()) for each in pickles])
