"""Keeping the store's folder within its limit, by dropping what has gone unused for longest."""

from __future__ import annotations

import contextlib
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

DEFAULT_LIMIT = 1 << 30
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
#: Only files with such names are ever removed, whatever folder the user has chosen.
_OURS = re.compile(r"[0-9a-f]{32}(\.lock|\.[0-9a-f]{16}\.draft)?")
#: An entry's time is renewed no more often, and a draft or a lock that is older was left by a killed process.
_STALE_SECONDS = 3600
#: Listing the folder takes as long as a compile, so it waits until this share of the limit has been written.
_SHARE_BETWEEN_CHECKS = 1 / 16


class File(NamedTuple):
    last_use: float
    size: int
    path: Path

    @property
    def is_entry(self) -> bool:
        return not self.path.suffix


def limit() -> int:
    """Return the most bytes that the entries may take."""
    text = os.environ.get("NUMR_CACHE_LIMIT", "").strip()
    if not text:
        return DEFAULT_LIMIT
    if not (found := re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?([KMGT]?)(?:I?B)?", text.upper())):
        raise ValueError(f"NUMR_CACHE_LIMIT must be a size such as 500M or 2G, not {text!r}")
    return int(float(found[1]) * _UNITS[found[2]])


def files_in(folder: Path) -> list[File]:
    files = []
    with contextlib.suppress(OSError), os.scandir(folder) as listing:
        for item in listing:
            with contextlib.suppress(OSError):  # another process may have removed it
                if _OURS.fullmatch(item.name):
                    status = item.stat(follow_symlinks=False)
                    files.append(File(status.st_mtime, status.st_size, Path(item.path)))
    return files


def note_use(descriptor: int) -> None:
    with contextlib.suppress(OSError):  # the store may be read-only
        if os.fstat(descriptor).st_mtime < time.time() - _STALE_SECONDS:
            os.utime(descriptor)


def note_write(folder: Path, size: int) -> None:
    """Trim the store now and then. Chance decides when, so that many short processes need share no count."""
    most = limit()
    if int.from_bytes(os.urandom(4)) * most * _SHARE_BETWEEN_CHECKS <= size << 32:
        trim(folder, int(most * (1 - 2 * _SHARE_BETWEEN_CHECKS)))


def trim(folder: Path, most: int) -> list[File]:
    """Remove stale leftovers, and the oldest entries until the rest fit. Return the entries that went."""
    files, removed = sorted(files_in(folder)), []
    excess, stale = sum(x.size for x in files if x.is_entry) - most, time.time() - _STALE_SECONDS
    for file in files:
        if (excess > 0 or not most) if file.is_entry else file.last_use < stale:
            with contextlib.suppress(OSError):
                file.path.unlink()
                removed += [file] * file.is_entry
            excess -= file.size * file.is_entry
    return removed
