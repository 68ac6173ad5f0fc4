"""Checkpoints: a model's arrays and its optimiser's, by name, in one safetensors file.

The library writes the file and vets its layout. The values are read here, by pieces, since the library would
copy each array whole and cannot give FP8 to NumPy.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from numr import ops
from numr.contract import as_dtype, complex128
from numr.core.array import Array
from numr.core.launch import HostArray
from numr.core.shapes import Shape
from numr.core.tracing import recordings, tapes
from numr.io.atomic import FilePath, replace_by_name
from numr.io.npy import Header, read_values
from numr.nn.module import Module
from numr.nn.structure import Members, check_entries
from numr.store.interrupts import uninterrupted

__all__ = ["load_checkpoint", "save_checkpoint"]

FORMAT_VERSION = 1
#: The keys of the file's own metadata.
_VERSION, _CHECKSUMS, _METADATA = "numr.version", "numr.checksums", "numr.metadata"
#: No attribute has such a name, so these entries are never a model's.
_OPTIMIZER = "optimizer/"
_PIECE_BYTES = 1 << 20
_DTYPE_NAMES = {
    **{f"{kind[0].upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BOOL": "bool",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "C64": "complex64",
}


class _Entry(NamedTuple):
    dtype: str
    shape: Shape
    #: Where its bytes lie in the file.
    start: int
    stop: int


def save_checkpoint(
    path: FilePath, model: Module, optimizer: Any = None, *, metadata: Mapping[str, Any] | None = None
) -> None:
    """Write the model's `state_dict()`, and the optimiser's state, to a safetensors file.

    `metadata` is anything that JSON holds, by name. An old file stays whole until the new one is complete.

    >>> import numr as nr, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.safetensors")
    ...     save_checkpoint(path, nr.nn.Linear(3, 2), metadata={"epoch": 7})
    ...     load_checkpoint(path, nr.nn.Linear(3, 2))
    {'epoch': 7}
    """
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    name = "save_checkpoint"
    path, text = _as_path(name, path), _as_json(name, {} if metadata is None else metadata)
    arrays = {key: _as_stored(x) for key, x in _state_of(name, model, optimizer).items()}
    checksums = {key: zlib.crc32(x.reshape(-1).view(np.uint8).data) for key, x in arrays.items()}
    checksums[_METADATA] = zlib.crc32(text.encode())
    notes = {_VERSION: str(FORMAT_VERSION), _CHECKSUMS: json.dumps(checksums), _METADATA: text}
    try:
        replace_by_name(path, lambda temporary: save_file(arrays, temporary, notes))
    except SafetensorError as error:
        raise OSError(f"{name}: {path} could not be written, and is as it was: {error}") from None


def load_checkpoint(path: FilePath, model: Module, optimizer: Any = None) -> dict[str, Any]:
    """Copy a checkpoint into the arrays of the model and of the optimiser, and return its metadata.

    Names, shapes and dtypes must all agree, and are checked with the whole file before anything changes.
    Only an optimiser's settings are converted, since their dtype is the device's choice.
    Without `optimizer`, any state of one is passed over. Another program's safetensors file loads too.

    >>> import numr as nr, pathlib, tempfile
    >>> trained, fresh = nr.nn.Linear(3, 2, rng=0), nr.nn.Linear(3, 2, rng=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_checkpoint(path := pathlib.Path(folder, "model.safetensors"), trained)
    ...     metadata = load_checkpoint(path, fresh)
    >>> nr.array_equal(fresh.weight, trained.weight)
    True
    """
    name = "load_checkpoint"
    path, targets = _as_path(name, path), _state_of(name, model, optimizer)
    where = f"{name}: {path}"
    with _vetted(where, path) as file:
        entries, notes = _read_header(file)
        metadata, checksums = _read_notes(where, notes)
        if optimizer is None:
            entries = {key: x for key, x in entries.items() if not key.startswith(_OPTIMIZER)}
        elif not any(key.startswith(_OPTIMIZER) for key in entries):
            raise ValueError(f"{where} holds no optimiser's state; load it into the model alone")
        members, stored = Members(model), entries
        entries = _by_first_names(where, file, stored, members)
        for key in members.spared(entries):
            targets.pop(key, None)
        _check_fit(where, targets, entries)
        modified = os.fstat(file.fileno()).st_mtime_ns
        # Reading twice, first only to check, spares a second copy of the weights.
        for key, entry in stored.items():
            found = _checksum(file, entry)
            if checksums is not None and checksums.get(key) != found:
                raise ValueError(f"{where} is damaged: the values of {key} are not those that were saved")
        try:
            _read_into(where, file, entries, targets)
            if os.fstat(file.fileno()).st_mtime_ns != modified:
                raise OSError("another program wrote to it")
        except (OSError, ValueError) as error:
            problem = f"{where} was checked, but then changed or could not be read ({error})"
            raise OSError(f"{problem}. The model may be partly loaded; load it anew") from error
    return metadata


def _as_path(name: str, path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{name}: the first argument must be a path, not a {type(path).__name__}")
    return os.fsdecode(path)


def _state_of(name: str, model: Module, optimizer: Any) -> dict[str, Array]:
    if recordings.count or tapes.count:
        raise TypeError(f"{name}: a function that is recorded or differentiated cannot use files")
    if not isinstance(model, Module):
        raise TypeError(f"{name}: the model must be an nn.Module, not a {type(model).__name__}")
    if optimizer is None:
        return model.state_dict()
    if not hasattr(optimizer, "named_state"):
        raise TypeError(f"{name}: the optimizer must come from nn.optim, but is a {type(optimizer).__name__}")
    return model.state_dict() | {_OPTIMIZER + key: x for key, x in optimizer.named_state(model).items()}


def _as_json(name: str, metadata: Mapping[str, Any]) -> str:
    if not isinstance(metadata, Mapping):
        raise TypeError(f"{name}: metadata must be a dict, not a {type(metadata).__name__}")

    def plain(value: Any, place: str) -> Any:
        if isinstance(value, Array | np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, Mapping):
            if others := [key for key in value if not isinstance(key, str)]:
                raise TypeError(f"{name}: the keys of {place} must be strings, but one is {others[0]!r}")
            return {key: plain(x, f"{place}[{key!r}]") for key, x in value.items()}
        if isinstance(value, list | tuple):
            return [plain(x, f"{place}[{at}]") for at, x in enumerate(value)]
        if not isinstance(value, str | int | float | None):
            raise TypeError(f"{name}: {place} is a {type(value).__name__}, which JSON cannot hold")
        return value

    return json.dumps(plain(metadata, "metadata"))


def _as_stored(x: Array) -> HostArray:
    """Return the values in row-major order, in the array's own memory if they lie so on the CPU."""
    values: HostArray = ops.asarray(x.to_device("cpu"), order="C")._storage
    if x.dtype is complex128:  # which safetensors lacks
        return values.reshape(-1).view(np.float64).reshape(*x.shape, 2)
    return values.view(x.dtype.dtype)


@contextlib.contextmanager
def _vetted(where: str, path: str) -> Iterator[IO[bytes]]:
    """Open a file whose header the library accepts, and whose entries fill it exactly."""
    from safetensors import SafetensorError, safe_open

    while True:
        with open(path, "rb") as file:
            if not file.seekable():
                raise ValueError(f"{where} is a stream, but must be read twice; copy it to a file")
            try:
                with safe_open(path, "numpy"):
                    pass
            except SafetensorError as error:
                raise ValueError(f"{where} is damaged, or is no safetensors file: {error}") from None
            # Otherwise a save has replaced it meanwhile, and the library saw another file.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield file
                return


def _read_header(file: IO[bytes]) -> tuple[dict[str, _Entry], dict[str, str]]:
    fields = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    notes, base, entries = fields.pop("__metadata__", None) or {}, file.tell(), {}
    for key, field in fields.items():
        (start, stop), dtype = field["data_offsets"], _DTYPE_NAMES.get(field["dtype"], field["dtype"])
        entries[key] = _Entry(dtype, tuple(field["shape"]), base + start, base + stop)
    return entries, notes


def _read_notes(where: str, notes: dict[str, str]) -> tuple[dict[str, Any], dict[str, int] | None]:
    """Return the user's metadata and the checksums. Another program's file has none."""
    if not notes.keys() & {_VERSION, _CHECKSUMS, _METADATA}:
        return notes, None
    version = notes.get(_VERSION, "")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise ValueError(f"{where} was saved in format {version}, by a later numr; upgrade to read it")
    with contextlib.suppress(KeyError, TypeError, ValueError):
        checksums, text = json.loads(notes[_CHECKSUMS]), notes[_METADATA]
        if int(version) > 0 and checksums[_METADATA] == zlib.crc32(text.encode()):
            return json.loads(text), checksums
    raise ValueError(f"{where} is damaged: its metadata are not those that were saved")


def _by_first_names(
    where: str, file: IO[bytes], entries: dict[str, _Entry], members: Members
) -> dict[str, _Entry]:
    """Another program may save a tied array under any of its names, or under all."""
    found: dict[str, _Entry] = {}
    for key, entry in entries.items():
        other = found.setdefault(first := members.first_name(key), entry)
        if other is not entry and len({(x.dtype, x.shape, _checksum(file, x)) for x in (other, entry)}) > 1:
            raise ValueError(
                f"{where} holds different values for {first} and the entries that are tied to it"
            )
    return found


def _check_fit(where: str, targets: dict[str, Array], entries: dict[str, _Entry]) -> None:
    entries = dict(entries)
    for key in entries.keys() & {key for key, x in targets.items() if x.dtype is complex128}:
        if (entry := entries[key]).dtype == "float64" and entry.shape[-1:] == (2,):
            entries[key] = entry._replace(dtype="complex128", shape=entry.shape[:-1])
    check_entries(where, targets, {key: x.shape for key, x in entries.items()})
    for key, target in targets.items():
        if (dtype := entries[key].dtype) != target.dtype.name and not _is_converted(key, dtype, target):
            raise TypeError(
                f"{where} holds {key} as {dtype}, not as {target.dtype}, so nothing was changed. Make the "
                "model with the file's dtype, and convert it with to() afterwards"
            )
        if not target._is_writable():
            raise ValueError(f"{where} cannot be loaded, since the array for {key} is read-only")


def _is_converted(key: str, dtype: str, target: Array) -> bool:
    """A setting, such as "optimizer/0.lr", is float64, but float32 on a device that lacks that."""
    is_setting = key.startswith(_OPTIMIZER) and key.count(".") == 1
    return is_setting and {dtype, target.dtype.name} == {"float32", "float64"}


def _checksum(file: IO[bytes], entry: _Entry) -> int:
    checksum = 0
    for start in range(file.seek(entry.start), entry.stop, _PIECE_BYTES):
        checksum = zlib.crc32(file.read(min(_PIECE_BYTES, entry.stop - start)), checksum)
    return checksum


@uninterrupted()
def _read_into(where: str, file: IO[bytes], entries: dict[str, _Entry], targets: dict[str, Array]) -> None:
    """Ctrl-C waits, so that it cannot leave a mixture of two models."""
    for key, entry in entries.items():
        file.seek(entry.start)
        target = targets[key]
        stored = as_dtype(entry.dtype) if _is_converted(key, entry.dtype, target) else target.dtype
        for piece in _pieces(target):
            values = read_values(file, Header(piece.shape, False, stored, False), where)
            piece[...] = values.astype(piece.dtype, copy=False).to_device(piece.device)


def _pieces(x: Array) -> Iterator[Array]:
    """Give small views that cover the array in row-major order."""
    if x.nbytes <= _PIECE_BYTES:
        yield x
    elif rows := _PIECE_BYTES // (x.nbytes // len(x)):
        yield from (x[start : start + rows] for start in range(0, len(x), rows))
    else:
        for row in range(len(x)):
            yield from _pieces(x[row])
