"""Store entries on disk: a private folder of checksummed files, each written atomically."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import stat
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from numr.store import upkeep

_CHECKSUM_BYTES = 32
#: How long to wait for another process's compile. It may be stopped, so the wait must end.
_PATIENCE_SECONDS = 60.0


@dataclass(frozen=True)
class Compiled:
    """Object code, and the keys of the stored kernels that it calls."""

    code: bytes
    needs: tuple[str, ...] = ()


@cache
def folder() -> Path | None:
    """Return the store's folder, or None if there is none that can be trusted."""
    upkeep.limit()  # a bad setting is refused at once, rather than after a compile
    try:
        path = _root() / "kernels"
        with contextlib.suppress(OSError):
            path.mkdir(mode=0o700, parents=True)
        status = path.stat()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home
        return None
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        warnings.warn(
            f"numr will not run kernels from {path}, because another user can write there, and compiles "
            "in memory instead. Make the folder private (chmod 700), or set NUMR_CACHE_DIR.",
            RuntimeWarning,
            stacklevel=1,
        )
        return None
    return path


def is_writable() -> bool:
    """Return whether compiled kernels can be kept."""
    path = folder()
    return path is not None and os.access(path, os.W_OK)


def read(key: str) -> Compiled | None:
    """Return the entry, or None if it is absent or damaged."""
    path = folder()
    if path is None:
        return None
    try:
        with open(path / key, "rb") as file:
            content = file.read()
            upkeep.note_use(file.fileno())
    except OSError:
        return None
    checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != _checksum(key, body):
        return None
    needs, _, code = body.partition(b"\n")
    return Compiled(code, tuple(json.loads(needs)))


def write(key: str, compiled: Compiled) -> None:
    """Keep the entry if the disk allows. It is only a cache, so failure is no error."""
    path = folder()
    if path is None:
        return
    body = json.dumps(compiled.needs).encode() + b"\n" + compiled.code
    draft = path / f"{key}.{os.urandom(8).hex()}.draft"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb") as file:
            file.write(_checksum(key, body) + body)
        draft.replace(path / key)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
    upkeep.note_write(path, _CHECKSUM_BYTES + len(body))


@contextlib.contextmanager
def claim(key: str) -> Iterator[None]:
    """Wait while another process compiles `key`. This only saves work: writing is safe without it."""
    path = folder()
    with contextlib.ExitStack() as stack:
        if path is not None:
            with contextlib.suppress(OSError):
                lock = path / f"{key}.lock"
                descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT, 0o600)
                stack.callback(os.close, descriptor)
                stack.callback(_remove, lock)
                _wait_for(descriptor)
        yield


def _wait_for(descriptor: int) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _root() -> Path:
    if chosen := os.environ.get("NUMR_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    if caches := os.environ.get("XDG_CACHE_HOME"):
        return Path(caches, "numr").absolute()
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "numr"


def _checksum(key: str, body: bytes) -> bytes:
    # With the key mixed in, a sound file under the wrong name is damaged too.
    return hashlib.sha256(key.encode() + body).digest()
