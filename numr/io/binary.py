"""`load`, `save` and `savez`: NumPy's .npy and .npz files."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Mapping
from typing import IO, Any

from numr.core.array import Array, ArrayLike
from numr.core.device import Device, DeviceLike
from numr.io import npy, npz
from numr.io.atomic import FilePath, path_of, replacing
from numr.ops.conversion import CPU, as_operand


def load(
    file: FilePath | IO[bytes],
    mmap_mode: npy.MapMode | None = None,
    allow_pickle: bool = False,
    *,
    max_header_size: int = 10000,
    device: DeviceLike | None = None,
) -> Any:
    """Return the Array of an .npy file, or the `NpzFile` of an .npz file.

    A file that needs unpickling is refused, whatever `allow_pickle` allows. With `mmap_mode`, the array is
    the .npy file's own memory: read-only for "r", written back for "r+", and changed only in memory for "c".

    >>> file = io.BytesIO()
    >>> save(file, [1.5, 2.5])
    >>> load(io.BytesIO(file.getvalue()))
    Array([1.5, 2.5])
    """
    target = CPU if device is None else Device(device)
    path = None if hasattr(file, "read") else path_of("load", file)
    if mmap_mode is not None:
        _check_mapping(mmap_mode, path, target)
    name = path or str(getattr(file, "name", "the file"))
    where = f"load: {name}"
    with (
        _binary("load", file) if path is None else open(path, "r+b" if mmap_mode == "r+" else "rb") as stream
    ):
        start = npy.read_up_to(stream, len(npy.MAGIC))
        if start.startswith(npz.MAGICS):
            if mmap_mode is not None:
                raise ValueError(f"{where} is an .npz archive, which cannot be mapped; leave mmap_mode out")
            stream.seek(-len(start), os.SEEK_CUR)
            return npz.NpzFile(path or stream, name, target, max_header_size)
        if not start:
            raise EOFError(f"{where} has no data left")
        if start != npy.MAGIC:
            raise ValueError(
                f"{where} is not an .npy or .npz file: it begins with {start!r}. "
                "Read text with loadtxt; pickles are never read"
            )
        header = npy.read_header(stream, where, max_header_size)
        if mmap_mode is not None:
            return npy.map_values(stream, header, where, mmap_mode)
        return npy.read_values(stream, header, where).to_device(target)


def save(file: FilePath | IO[bytes], arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an array as an .npy file. A path gets that suffix if it lacks it, and is replaced atomically.

    No array of numbers needs a pickle, so none is written, whatever `allow_pickle` allows. bfloat16 and FP8
    load again with their dtype; NumPy loads them as opaque bytes, which `view` turns into ml_dtypes' types.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(pathlib.Path(folder, "x"), [1, 2])
    ...     load(pathlib.Path(folder, "x.npy"))
    Array([1, 2])
    """
    array = _as_saved("save", "the array", arr)
    with _output("save", file, ".npy") as stream:
        npy.write_array(stream, array)


def savez(file: FilePath | IO[bytes], *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """Write arrays as an .npz file, each as `save` does. Those without a keyword are arr_0, arr_1 and so on.

    >>> file = io.BytesIO()
    >>> savez(file, [1, 2], weights=[0.5])
    >>> dict(load(io.BytesIO(file.getvalue())))
    {'weights': Array([0.5]), 'arr_0': Array([1, 2])}
    """
    _save_archive("savez", file, args, kwds, compressed=False)


def savez_compressed(
    file: FilePath | IO[bytes], *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    """As `savez`, but compressed.

    >>> file = io.BytesIO()
    >>> savez_compressed(file, zeros=[0.0] * 10_000)
    >>> file.tell() < 1000
    True
    """
    _save_archive("savez_compressed", file, args, kwds, compressed=True)


def _save_archive(
    name: str, file: object, unnamed: tuple[ArrayLike, ...], named: Mapping[str, ArrayLike], compressed: bool
) -> None:
    numbered = {f"arr_{at}": value for at, value in enumerate(unnamed)}
    if clashes := sorted(numbered.keys() & named.keys()):
        raise ValueError(f"{name}: {clashes[0]} is both a keyword and the name of an array without one")
    arrays = {key: _as_saved(name, repr(key), value) for key, value in {**named, **numbered}.items()}
    with _output(name, file, ".npz") as stream:
        npz.write_archive(stream, arrays, compressed)


def _as_saved(name: str, what: str, value: ArrayLike) -> Array:
    try:
        return as_operand(value)
    except TypeError as error:
        raise TypeError(f"{name}: {what} cannot be saved: {error}") from None


def _output(name: str, file: object, suffix: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if hasattr(file, "write"):
        return _binary(name, file)
    return replacing(path_of(name, file).removesuffix(suffix) + suffix)


def _binary(name: str, file: Any) -> contextlib.AbstractContextManager[IO[bytes]]:
    """Return a block that leaves the caller's file open."""
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"{name}: the file is open as text; open it with a 'b' in its mode")
    return contextlib.nullcontext(file)


def _check_mapping(mode: object, path: str | None, device: Device) -> None:
    if mode not in ("r", "r+", "c"):
        raise ValueError(f"load: mmap_mode must be None, 'r', 'r+' or 'c', not {mode!r}")
    if path is None:
        raise ValueError("load: mmap_mode needs the file's path, not an open file")
    if device is not CPU:
        raise ValueError(f"load: a mapped file is on the CPU, not on {device}; move it with to_device()")
