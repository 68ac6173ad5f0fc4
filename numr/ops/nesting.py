"""Arrays from Python's numbers, and from nested sequences of numbers and arrays."""

from __future__ import annotations

import contextlib
import operator
import struct
from collections import UserList, deque
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np

from numr.contract import (
    ALL_DTYPES,
    DType,
    DTypeLike,
    Promotable,
    as_dtype,
    bool_,
    complex64,
    complex128,
    complex_dtype,
    float32,
    float64,
    int64,
    is_inexact,
    is_integer,
    is_narrow_float,
    promote,
)
from numr.core.array import Array, Scalar, wrap
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import raise_if_late
from numr.core.late import ops
from numr.core.shapes import MOST_DIMENSIONS, Shape
from numr.core.spec import Spec, spec_of

CPU = Device("cpu")
SEQUENCES = (list, tuple, range, deque, UserList)
NUMBERS = frozenset({bool, int, float, complex})
#: A spec for each dtype that NumPy has too.
NATIVE = {x.storage: spec_of((), x, CPU) for x in ALL_DTYPES if x.storage.kind == x.kind}

_EXACT_SEQUENCES = frozenset(SEQUENCES)
_UNTRACED = frozenset({Array, Scalar})
#: Up to this many elements, an item is copied sooner than a kernel is launched for it.
_LARGEST_GATHERED = 4096
#: `struct` reads numbers over twice as fast as NumPy does, but takes longer to start.
_SHORTEST_PACKED = 64
#: The numbers that NumPy reads into each dtype, or into none, just as the contract asks.
_READ_ALIKE: dict[DType | None, frozenset[type]] = {
    None: NUMBERS | {x.type for x in NATIVE},
    **{x: frozenset({bool, int}) for x in ALL_DTYPES if is_integer(x)},
    **dict.fromkeys((float32, float64), NUMBERS - {complex}),
    **dict.fromkeys((bool_, complex128), NUMBERS),
}
_SCALARS = _READ_ALIKE[None] | {Scalar}


def from_plain_list(source: Sequence[Any], dtype: DTypeLike | None) -> Array | None:
    """The commonest lists, written out: a few numbers, a few rows of them, or like arrays on the CPU."""
    first = source[0]
    if type(first) in _UNTRACED:
        return _from_like_arrays(source, first) if dtype is None else None
    items: Any = source
    count = len(source)
    if type(first) is list or type(first) is tuple:
        count *= len(first) or 1
        if count > _SHORTEST_PACKED or not _EXACT_SEQUENCES.issuperset(map(type, source)):
            return None
        items = chain.from_iterable(source)
    wanted = None if dtype is None else as_dtype(dtype)
    kinds = _READ_ALIKE.get(wanted)
    if count > _SHORTEST_PACKED or kinds is None or not kinds.issuperset(map(type, items)):
        return None
    try:
        values = _as_float32(source) if wanted is float32 else np.array(source, wanted and wanted.storage)
        like = NATIVE[values.dtype]
    except (KeyError, OverflowError, ValueError):  # `from_python` finds the words for these
        return None
    return wrap(values, like.kin.get(values.shape) or like.replace(values.shape))


def _from_like_arrays(source: Sequence[Any], first: Array) -> Array | None:
    kind, spec = type(first), first._spec
    if spec.device is not CPU or (spec.shape and spec.size > _LARGEST_GATHERED):
        return None
    memory = [x._storage for x in source if type(x) is kind and x._spec is spec]
    return _joined(memory, spec) if len(memory) == len(source) else None


@np.errstate(over="ignore")
def _as_float32(numbers: Sequence[Any]) -> HostArray:
    return np.array(numbers, np.float32)


def from_python(source: Any, dtype: DTypeLike | None, device: Device | None) -> tuple[Array, Device]:
    """Return a fresh array, which may still have to be cast and moved, and the device that it is for."""
    shape, items, kinds = ((), (source,), {type(source)}) if type(source) in NUMBERS else _flatten(source)
    if not kinds <= NUMBERS:
        return _from_items(shape, items, kinds, dtype, device)
    device = device or CPU
    default = device._backend.default_float
    wanted = None if dtype is None else as_dtype(dtype, default)
    if wanted is not None and is_integer(wanted) and float in kinds and int in kinds:
        return _gather(shape, items, wanted, device), device  # no integer may pass through a float
    values, found = _read_numbers(items, kinds, wanted)
    if wanted is None and found not in device._backend.dtypes and is_inexact(found):
        values, found = _read_numbers(items, kinds, complex_dtype(default) if found.kind == "c" else default)
    return wrap(values if len(shape) == 1 else values.reshape(shape), spec_of(shape, found, CPU)), device


def _from_items(
    outer: Shape, items: Sequence[Any], kinds: set[type], dtype: DTypeLike | None, device: Device | None
) -> tuple[Array, Device]:
    """Join items of any types into sequences of the shape `outer`. Host values join the arrays' device."""
    if dtype is None and device is None and (numbers := _from_mixed_numbers(outer, items, kinds)) is not None:
        return numbers, CPU
    are_small_ndarrays = kinds == {np.ndarray} and items[0].size <= _LARGEST_GATHERED
    if are_small_ndarrays and len({(x.dtype, x.shape) for x in items}) == 1:
        return ops.asarray(np.array(items)).reshape((*outer, *items[0].shape)), device or CPU
    if containers := {kind for kind in kinds if _is_container(kind)}:
        _check_depth(items)
        away = device or next((x.device for x in items if isinstance(x, Array) and x.device is not CPU), None)
        items = [_opened(x, dtype, away) if type(x) in containers else x for x in items]
        kinds = set(map(type, items))
    has_arrays = any(issubclass(kind, Array) for kind in kinds)
    specs = {x._spec for x in items if isinstance(x, Array)} if has_arrays else set()
    device = device or _device_of({x.device for x in specs})
    wanted = None if dtype is None else as_dtype(dtype, device._backend.default_float)
    is_traced = any(issubclass(kind, Array) for kind in kinds - _UNTRACED)
    if is_traced or any(x.device is not CPU or x.size > _LARGEST_GATHERED for x in specs):
        return _stack(outer, items, wanted, device), device
    if len(specs) == 1 and kinds <= _UNTRACED:
        (spec,) = specs
        return _joined([x._storage for x in items], spec).reshape((*outer, *spec.shape)), device
    if len(kinds) == 1 and not has_arrays:
        return _read_leaves(items, wanted).reshape(outer), device
    return _gather(outer, items, wanted, device), device


def _from_mixed_numbers(outer: Shape, items: Sequence[Any], kinds: set[type]) -> Array | None:
    """NumPy reads scalars among other numbers, as in `[cos(t), 0, 1]`, if it has all their dtypes."""
    if len(kinds) == 1 or not kinds <= _SCALARS:
        return None
    specs = {x._spec for x in items if type(x) is Scalar}
    if any(x.device is not CPU or x.dtype.storage.kind != x.dtype.kind for x in specs):
        return None
    values = np.array([x._storage if type(x) is Scalar else x for x in items])
    like = NATIVE.get(values.dtype)
    return None if like is None else wrap(values.reshape(outer), like.replace(outer))


def _flatten(nested: Sequence[Any]) -> tuple[Shape, Sequence[Any], set[type]]:
    """Open the levels that hold only sequences. Return their shape, what the last holds, and its types."""
    shape: Shape = (len(nested),)
    items, kinds = nested, _types_of(nested)
    while kinds and kinds <= _EXACT_SEQUENCES:
        if len(shape) == 2:
            _check_depth(nested)
        lengths = set(map(len, items))
        if len(lengths) > 1:
            raise _ragged(shape, [(len(x),) for x in items])
        shape, items = (*shape, *lengths), reduce(operator.iadd, items, [])
        kinds = _types_of(items)
    return shape, items, kinds


def _types_of(items: Sequence[Any]) -> set[type]:
    types = list(map(type, items))
    # Most lists hold one type, and counting is much quicker than hashing.
    return {types[0]} if types and types.count(types[0]) == len(types) else set(types)


def _check_depth(nested: Any) -> None:
    """A list that holds itself would otherwise be opened for ever."""
    for _ in range(MOST_DIMENSIONS + 1):
        if not (isinstance(nested, SEQUENCES) and nested):
            return
        nested = nested[0]
    raise _too_deep()


def _too_deep() -> ValueError:
    return ValueError(f"asarray: the sequences nest more deeply than an array's {MOST_DIMENSIONS} dimensions")


def _ragged(outer: Shape, shapes: Sequence[Shape]) -> ValueError:
    at = next(at for at, shape in enumerate(shapes) if shape != shapes[0])
    first, other = ("".join(f"[{i}]" for i in np.unravel_index(x, outer)) for x in (0, at))
    return ValueError(
        f"asarray: the sequences are ragged, or inhomogeneous: item {first} has the shape {shapes[0]}, "
        f"but item {other} has {shapes[at]}; pad them to one shape, or join them with concatenate()"
    )


def _is_container(kind: type) -> bool:
    """Images and buffers need not look like sequences, so whatever is not like a number may be one."""
    if issubclass(kind, Array | np.generic | str | bytes | complex | NoneType):
        return False
    return hasattr(kind, "__array__") or not hasattr(kind, "__float__")


def _opened(container: Any, dtype: DTypeLike | None, device: Device | None) -> Array:
    if not isinstance(container, SEQUENCES):
        return ops.asarray(container)
    try:
        return from_python(container, dtype, device)[0]
    except RecursionError:
        raise _too_deep() from None


def _device_of(devices: set[Device]) -> Device:
    away = devices - {CPU}
    if len(away) > 1:
        listed = " and ".join(sorted(x.name for x in away))
        raise ValueError(f"asarray: the arrays are on the devices {listed}; choose one with device=")
    return away.pop() if away else CPU


def _on_host(values: HostArray, shape: Shape, dtype: DType) -> Array:
    return wrap(values.view(dtype.storage).reshape(shape), spec_of(shape, dtype, CPU))


def _read_numbers(
    items: Sequence[Any], kinds: Collection[type], wanted: DType | None
) -> tuple[HostArray, DType]:
    """Read Python's numbers into `wanted`, or into float64 where numr's own cast has to finish the job."""
    if wanted is None:
        dtype = complex128 if complex in kinds else float64 if float in kinds or not kinds else int64
        dtype = bool_ if dtype is int64 and int not in kinds else dtype
    elif complex in kinds and wanted.kind not in "bc":
        raise TypeError(f"asarray: a Python complex cannot become {wanted}; take its real part first")
    else:
        dtype = float64 if is_narrow_float(wanted) or (is_integer(wanted) and float in kinds) else wanted
    try:
        return _packed(items, dtype), dtype
    except OverflowError as error:
        raise_if_late()
        if wanted is not None or dtype is not int64:
            raise OverflowError(
                f"asarray: a Python integer does not fit {wanted or dtype}: {error}"
            ) from None
    values = np.array(items)  # NumPy finds whether uint64 or float64 is called for
    if values.dtype == object:
        raise OverflowError("asarray: a Python integer does not fit 64 bits; pass dtype=float")
    return values, as_dtype(values.dtype)


def _packed(numbers: Sequence[Any], dtype: DType) -> HostArray:
    count = len(numbers)
    if count > _SHORTEST_PACKED and (dtype is float64 or is_integer(dtype)):
        values = np.empty(count, dtype.storage)
        with contextlib.suppress(struct.error):  # a number does not fit, and NumPy will say which
            struct.pack_into(f"{count}{dtype.char}", values.data, 0, *numbers)
            return values
    if dtype is float32 or dtype is complex64:
        with np.errstate(over="ignore"):
            return np.fromiter(numbers, dtype.storage, count)
    return np.fromiter(numbers, dtype.storage, count)


def _read_leaves(items: Sequence[Any], wanted: DType | None) -> Array:
    """Return a vector of items of one type. What only stands for a number, as text does, needs a dtype."""
    kind = type(items[0])
    if kind in NUMBERS:
        values, dtype = _read_numbers(items, {kind}, wanted)
        return _on_host(values, values.shape, dtype)
    if wanted is None or (issubclass(kind, np.generic | int | float) and not issubclass(kind, str)):
        values = np.array(items, kind if issubclass(kind, np.number) else None)
        if values.dtype == object:
            raise TypeError(
                f"asarray: a {kind.__name__} would need the dtype object, which numr lacks; "
                "pass dtype=float to read it as a number"
            )
    else:
        with np.errstate(over="ignore"):
            values = np.array(items, (float64 if is_narrow_float(wanted) else wanted).storage)
    return _on_host(values, values.shape, as_dtype(values.dtype))


def _joined(memory: list[HostArray], spec: Spec) -> Array:
    """Stack the memory of arrays on the host, which all have this spec."""
    values = np.array(memory) if spec.shape else np.fromiter(memory, spec.dtype.storage, len(memory))
    return wrap(values, spec.replace(values.shape))


def _gather(outer: Shape, items: Sequence[Any], wanted: DType | None, device: Device) -> Array:
    """Join small items that are all on the host. Those that are alike are copied, and cast, together."""
    groups: dict[Any, list[int]] = {}
    for position, item in enumerate(items):
        groups.setdefault(item._spec if isinstance(item, Array) else type(item), []).append(position)
    parts = []
    for key, positions in groups.items():
        alike = [items[at] for at in positions]
        is_leaf = isinstance(key, type)
        parts.append(_read_leaves(alike, wanted) if is_leaf else _joined([x._storage for x in alike], key))
    inner = parts[0].shape[1:]
    if any(x.shape[1:] != inner for x in parts):
        raise _ragged(outer, [getattr(x, "shape", ()) for x in items])
    wanted = wanted or _common_dtype(parts, [items[at[0]] for at in groups.values()], device)
    joined = np.empty((len(items), *inner), wanted.storage)
    for part, positions in zip(parts, groups.values(), strict=True):
        joined[positions] = part.astype(wanted, copy=False)._storage
    return _on_host(joined, (*outer, *inner), wanted)


def _stack(outer: Shape, items: Sequence[Any], wanted: DType | None, device: Device) -> Array:
    parts = [x if isinstance(x, Array) else _read_leaves([x], wanted).reshape(()) for x in items]
    if any(x.shape != parts[0].shape for x in parts):
        raise _ragged(outer, [x.shape for x in parts])
    wanted = wanted or _common_dtype(parts, items, device)
    stacked = ops.stack([ops.asarray(x, wanted, device=device) for x in parts])
    return stacked.reshape((*outer, *parts[0].shape))


def _common_dtype(parts: Sequence[Array], sources: Sequence[Any], device: Device) -> DType:
    """Python's numbers count as int64 and float64, as in NumPy, unless the device lacks what that gives."""
    common = promote(*{x.dtype for x in parts})
    if common in device._backend.dtypes:
        return common
    weak: list[Promotable] = [
        type(source) if type(source) in NUMBERS else x.dtype for x, source in zip(parts, sources, strict=True)
    ]
    return promote(*weak, default_float=device._backend.default_float)
