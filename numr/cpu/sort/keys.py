"""Elements of every dtype as signed integers in the same order, so that one sort serves them all.

A *code* keeps every bit, and can be turned back into its element. A *key* is the same for elements that
tie: both zeros have one, and so have all NaNs. The dtype is run-time data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from numba import types

from numr.cpu.jit import Pointer, Variable, loop, record, shared, staged, when
from numr.cpu.simd import as_pointer, cast, lanes_of, load, select, shuffle, size_of, store

_INTEGERS = {1: types.int8, 2: types.int16, 4: types.int32, 8: types.int64}


@record
class Order:
    """A dtype and a direction. The bit patterns stand at the top of 64 bits, as do elements when read."""

    #: The bytes in a real element, or in each part of a complex one.
    size: int
    parts: int
    #: The bits to invert last: the sign of an unsigned type, and all of them to descend.
    flip: int
    #: A float's bits but for its sign, its greatest that is not NaN, and its lowest bit. Integers have 0.
    magnitude: int
    largest: int
    unit: int


def each_size(size: Any, sizes: tuple[int, ...] = (1, 2, 4, 8)) -> Iterator[Any]:
    """Stage a loop's body once for each integer type; the one with `size` bytes runs. For staged code."""
    for candidate in sizes:
        with when(size == candidate):
            yield _INTEGERS[candidate]


def fill(target: Pointer, count: Any, lanes: int, compute: Callable[[Any, int], Any]) -> None:
    """Stage a loop that stores the vectors `compute(index, lanes)`, which may read the target there."""
    with when(count >= lanes):
        last = compute(count - lanes, lanes)
        with loop(0, count - lanes, lanes) as index:
            store(target + index, compute(index, lanes))
        store(target + count - lanes, last)
    with when(count < lanes), loop(0, count) as index:
        store(target + index, compute(index, 1))


def _raised(items: Any, like: Any) -> Any:
    wide = cast(items, like)
    return wide << 8 * (size_of(wide) - size_of(items))


def _constants(order: Order, like: Pointer) -> list[Any]:
    fields = order.magnitude, order.magnitude - order.largest, order.flip
    return [cast(field >> 64 - 8 * size_of(like), like) for field in fields]


def _mirror(bits: Any, magnitude: Any) -> Any:
    """Make negative floats count upwards, as negative integers do. It is its own inverse."""
    return select(bits < 0, bits ^ magnitude, bits)


def _sizes_coded_as(codes: Pointer) -> tuple[int, ...]:
    return (8,) if size_of(codes) == 8 else (1, 2, 4)


@staged
def encode(order: Order, source: Pointer, codes: Pointer, count: int) -> None:
    """Write the codes of real elements. Subtracting wraps the negative NaNs round to the top."""
    magnitude, nans, flip = _constants(order, codes)
    for kind in each_size(order.size, _sizes_coded_as(codes)):

        def step(at: Any, lanes: int, kind: Any = kind) -> Any:
            bits = _raised(load(as_pointer(source, kind) + at, lanes), codes)
            return (_mirror(bits, magnitude) - nans) ^ flip

        fill(codes, count, lanes_of(codes), step)


@staged
def decode(order: Order, codes: Pointer, target: Pointer, count: int) -> None:
    magnitude, nans, flip = _constants(order, codes)
    for kind in each_size(order.size, _sizes_coded_as(codes)):

        def step(at: Any, lanes: int, kind: Any = kind) -> Any:
            bits = _mirror((load(codes + at, lanes) ^ flip) + nans, magnitude)
            return cast(bits >> 8 * size_of(codes) - kind.bitwidth, kind)

        fill(as_pointer(target, kind), count, lanes_of(codes), step)


def _is_nan(order: Order, bits: Any) -> Any:
    return (bits & order.magnitude) > order.largest


def _unflipped_key(order: Order, bits: Any) -> Any:
    number = select(bits < 0, (bits ^ order.magnitude) + order.unit, bits)
    return select(_is_nan(order, bits), order.largest + order.unit, number)


def _complex_keys(order: Order, real: Any, imag: Any) -> tuple[Any, Any]:
    """Return the first key and the one that breaks its ties. Each way to hold a NaN has one first key."""
    lost_real, lost_imag = _is_nan(order, real), _is_nan(order, imag)
    beyond = select(lost_real, 2 * order.unit, 0) + select(lost_imag, order.unit, 0)
    first = select(lost_real | lost_imag, order.largest + beyond, _unflipped_key(order, real))
    return first, _unflipped_key(order, select(lost_imag, real, imag))


@staged
def bits_at(order: Order, source: Pointer, index: int) -> Any:
    """Return a real element at the top of 64 bits."""
    bits = Variable(0)
    for kind in each_size(order.size):
        bits.value = _raised(as_pointer(source, kind)[index], types.int64)
    return bits.value


@staged
def put_bits(order: Order, target: Pointer, index: int, bits: int) -> None:
    for kind in each_size(order.size):
        as_pointer(target, kind)[index] = bits >> 64 - kind.bitwidth


@staged
def key_at(order: Order, source: Pointer, index: int) -> Any:
    """Return a real element's key."""
    return _unflipped_key(order, bits_at(order, source, index)) ^ order.flip


@staged
def _read_keys(order: Order, source: Pointer, keys: Pointer, count: int, part: int) -> None:
    for kind in each_size(select(order.parts == 1, order.size, 0)):

        def read_reals(at: Any, lanes: int, kind: Any = kind) -> Any:
            bits = _raised(load(as_pointer(source, kind) + at, lanes), keys)
            return _unflipped_key(order, bits) ^ order.flip

        fill(keys, count, lanes_of(keys), read_reals)
    for kind in each_size(select(order.parts == 2, order.size, 0), (4, 8)):

        def read_pairs(at: Any, lanes: int, kind: Any = kind) -> Any:
            pairs = load(as_pointer(source, kind) + 2 * at, 2 * lanes)
            real, imag = (_raised(shuffle(pairs, pairs, range(x, 2 * lanes, 2)), keys) for x in (0, 1))
            return select(part == 0, *_complex_keys(order, real, imag)) ^ order.flip

        fill(keys, count, lanes_of(keys), read_pairs)


@shared
def read_keys(order: Order, source: Pointer, keys: Pointer, count: int, part: int = 0) -> None:
    """Write the int64 keys of consecutive elements. A complex one has a second key, which is `part` 1."""
    _read_keys(order, source, keys, count, part)
