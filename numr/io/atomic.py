"""Writing a file so that a reader finds the old contents or the new, and never a part."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeAlias

FilePath: TypeAlias = str | bytes | os.PathLike[Any]


def path_of(name: str, file: object) -> str:
    """Return the path that `file` is, where it is known to be no open file."""
    if not isinstance(file, str | bytes | os.PathLike):
        raise TypeError(f"{name}: the file must be a path or an open file, not a {type(file).__name__}")
    return os.fsdecode(file)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """Give a new file, which takes the place of `path` only if the block ends without an error.

    A symbolic link is followed, and stays. The old file's permissions are kept, and its owner where that is
    allowed. A pipe or a device cannot be replaced, so it is written directly.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if not _is_replaceable(path, old):
        with open(path, "wb") as file:
            yield file
        return
    # Renaming needs no right to the file itself, so it would defeat write protection.
    if old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".numr-{os.urandom(8).hex()}.tmp")
    try:
        with _create(temporary, path, old) as file:
            if old:
                _inherit(file.fileno(), old)
            yield file
            if old:  # or a power cut could leave neither version
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def replace_by_name(path: str, write: Callable[[str], object]) -> None:
    """As `replacing`, for a library that takes a path, and may itself put another file there."""
    with replacing(path) as file:
        if file.name != path:
            write(file.name)
            with open(file.name, "rb") as written:
                _inherit(written.fileno(), os.fstat(file.fileno()))
                os.fsync(written.fileno())
            return
        with tempfile.TemporaryDirectory() as folder:
            write(name := os.path.join(folder, "whole"))
            with open(name, "rb") as written:
                shutil.copyfileobj(written, file)


def _is_replaceable(path: str, old: os.stat_result | None) -> bool:
    if old is None:
        return bool(os.path.basename(path))  # otherwise it names a folder, as `open` will say
    # /dev/stdout and /dev/fd/1 may lead to a regular file, which its opener goes on writing.
    folder = os.path.realpath(os.path.dirname(path))
    return stat.S_ISREG(old.st_mode) and folder not in ("/dev", "/dev/fd") and not folder.startswith("/proc/")


def _create(temporary: str, path: str, old: os.stat_result | None) -> IO[bytes]:
    mode = 0o600 if old else 0o666
    try:
        return open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode))
    except OSError as error:
        remedy = " for a temporary file in its folder; pass an open file to write in place" if old else ""
        raise OSError(error.errno, f"{error.strerror}{remedy}", path) from None


def _inherit(descriptor: int, old: os.stat_result) -> None:
    # A user may give a file to one of their groups, but only root to another user.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, owner, group)
    with contextlib.suppress(OSError):  # some file systems have no permissions
        os.fchmod(descriptor, old.st_mode & 0o777)
