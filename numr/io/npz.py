"""Named arrays in NumPy's .npz format, which is a zip archive of .npy files."""

from __future__ import annotations

import contextlib
import errno
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Self

from numr.core.array import Array
from numr.core.device import Device
from numr.io import npy

#: How an archive begins: with its first member, or with its closing record if it has none.
MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
#: zipfile raises RuntimeError for what looks encrypted, or compressed by an unknown method.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)


class NpzFile(Mapping[str, Array]):
    """What `load` returns for an .npz file: a mapping that reads an array each time it is asked for one.

    `files` lists the names. Use it in a `with` block, or call `close`.

    >>> import io, numr as nr
    >>> file = io.BytesIO()
    >>> nr.savez(file, x=[1, 2])
    >>> with nr.load(io.BytesIO(file.getvalue())) as archive:
    ...     archive.files, archive["x"]
    (['x'], Array([1, 2]))
    """

    def __init__(self, file: str | IO[bytes], name: str, device: Device, max_header_size: int) -> None:
        self._name, self._device, self._max_header_size = name, device, max_header_size
        with self._reporting_damage():
            self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        self.files = [x.filename.removesuffix(".npy") for x in members]
        self._members = {x.filename: x for x in members} | dict(zip(self.files, members, strict=True))

    def __getitem__(self, key: str) -> Array:
        if key not in self._members:
            raise KeyError(f"{self._name} has no array {key!r}, but only {self.files}")
        if self._zip.fp is None:
            raise ValueError(f"load: {self._name} has been closed; read {key!r} inside the `with` block")
        member, where = self._members[key], f"load: {key!r} in {self._name}"
        with self._reporting_damage(), self._zip.open(member) as file:
            if npy.read_up_to(file, len(npy.MAGIC)) != npy.MAGIC:
                raise ValueError(f"{where} is not an array in the .npy format")
            header = npy.read_header(file, where, self._max_header_size)
            array = npy.read_values(file, header, where, member.file_size - file.tell())
            # The checksum is tested only on reaching the end.
            if file.read(1):
                raise ValueError(f"{where} is damaged: it is longer than its header claims")
        return array.to_device(self._device)

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"NpzFile({self._name!r}, files={self.files})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file, unless `load` was given it open. Arrays that were read stay valid."""
        self._zip.close()

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, OSError) as error:
            # A damaged offset makes a seek fail. Other failures of the system are not the file's fault.
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise ValueError(f"load: the archive {self._name} is cut short or damaged: {error}") from error


def write_archive(file: IO[bytes], arrays: Mapping[str, Array], compressed: bool) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED) as archive:
        for name, array in arrays.items():
            # A member's header is written before its size is known, so it leaves room for any size.
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array)
