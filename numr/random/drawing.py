"""From words to draws, by one map. Draw `i` of a call is a function of its own words alone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

import numr.ops as ops
from numr.contract import DType, DTypeLike, complex128, uint64
from numr.core.apply import apply, apply_into, check_writable
from numr.core.array import Array, Scalar, wrap
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import RANDOM_DRAW
from numr.core.device import Device, DeviceLike
from numr.core.op import MOST_READY, Op, enrol
from numr.core.shapes import Shape, ShapeLike, as_shape
from numr.core.spec import Spec, spec_of
from numr.ops.conversion import CPU
from numr.ops.mapping import Out, as_target, written
from numr.ops.operands import from_number
from numr.random.arguments import as_number, device_of, dtype_of, read_all, shape_of
from numr.random.laws import Law
from numr.random.streams import BitGenerator
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.scalar.elements import Complex, Element
from numr.scalar.language import Value, bitcast
from numr.scalar.random.variates import Supply, fraction

#: A long draw goes in pieces of this many words, which stay in the cache and leave room for Ctrl-C.
PIECE_WORDS = 1 << 18
#: On a GPU, a piece is so many times longer, or the host could not keep up.
_DEVICE_PIECES = 128
#: A single draw that is repeated with the same parameters is made this many at a time.
_BATCH = 32
_EXACT_INTEGERS = 1 << 53

_new = object.__new__


def digits_of(dtype: DType) -> int:
    return 1 - round(math.log2(ops.finfo(dtype).eps))


@cache
def _expression(law: Law, inputs: tuple[DType, ...], result: DType, real: DType) -> Expression:
    def element(word: Any, *values: Value) -> Element:
        if isinstance(word, Complex):
            word, values = bitcast(word.real, uint64), (bitcast(word.imag, uint64), *values)
        if law.source == "supply":
            return cast(law.sample(Supply.seeded(word, values[0], real), *values[1:]), result, saturate=True)
        source = fraction(word, real, digits_of(result)) if law.source == "unit" else word
        return cast(law.sample(source, *values), result)

    return record(element, *inputs)


def _rule(options: tuple[Law, DType], words: Spec, *_: Spec) -> Spec:
    return words.replace(dtype=options[1])


def _prepare(backend: Backend, options: tuple[Law, DType], inputs: Specs, outputs: Specs) -> Launch:
    law, dtype = options
    expression = _expression(law, tuple(x.dtype for x in inputs), dtype, backend.default_float)
    return backend.map(expression, inputs, outputs)


#: The operands are one or two arrays of words in the result's shape, and then the parameters.
#: Where a device can, it reads a pair of words as one complex128, since a map is quickest without strides.
DRAW = Op("draw", _rule, _prepare, derivative=RANDOM_DRAW)


class _Shortcut:
    """A short draw on the CPU from plain numbers, for which Python's frames are most of the cost.

    A map's launch on the CPU serves any length, so one launch makes a single draw or a batch of them.
    """

    __slots__ = ("allocate", "batch", "count", "last", "launch", "law", "spec", "storages")

    def __init__(self, law: Law, spec: Spec) -> None:
        flat, dtypes = spec.replace((spec.size,)), _parameter_dtypes(law, CPU)
        kinds = {"supply": [complex128], "next": [uint64, uint64]}.get(law.source, [uint64])
        inputs = [flat.replace(dtype=x) for x in kinds] + [spec.replace((), x) for x in dtypes]
        self.launch = _prepare(CPU._backend, (law, spec.dtype), tuple(inputs), (flat,))
        self.allocate, self.storages = CPU._backend.allocator(flat), [dtype.storage for dtype in dtypes]
        self.law, self.spec, self.count = law, spec, spec.size * law.words
        #: The latest parameters and their arrays. Here and below, one tuple lets threads see all together.
        self.last: tuple[Any, Any] = None, None
        #: Parameters, words, some places among those, and the single draws that would start there.
        self.batch: tuple[Any, Any, range, Any] = None, None, range(0), None

    def run(self, bits: BitGenerator, name: str, values: tuple[Any, ...]) -> Array:
        (known, arrays), spec = self.last, self.spec
        if not (repeats := values == known):
            checked = values if self._is_plain(values) else read_all(name, self.law, values, spec.dtype, CPU)
            arrays = list(map(np.array, checked, self.storages))
            self.last = values, arrays
        with bits.lock:
            words, start = bits._take_on_host(self.count)
        if repeats and not spec.shape:
            given, source, starts, draws = self.batch
            if not (source is words and given is arrays and start in starts):
                starts = range(start, len(words) - self.count, self.count)[:_BATCH]
                draws = np.empty(len(starts), spec.dtype.storage)
                self._launch(words, start, starts[-1] + self.count, arrays, draws)
                self.batch = arrays, words, starts, draws
            data = draws[(start - starts.start) // self.count, ...]
        else:
            data = self.allocate()
            self._launch(words, start, start + self.count, arrays, data)
            data = data if len(spec.shape) == 1 else data.reshape(spec.shape)
        result = _new(Array if spec.shape else Scalar)
        result._storage, result._spec, result._owner = data, spec, None
        return result

    def _is_plain(self, values: tuple[Any, ...]) -> bool:
        """Return whether the values need no converting, and pass every check that there is."""
        law = self.law
        for (_, domain, dtype), value in zip(law.parameters, values):  # noqa: B905  (strict is slow)
            if type(value) is not (int if dtype else float) and (dtype or abs(value) > _EXACT_INTEGERS):
                return False
            if domain and not domain.holds(value):
                return False
        is_narrow = law.greatest and self.spec.dtype is not law.dtype
        return not is_narrow and (not law.relation or law.relation[1](*values))

    def _launch(self, words: Any, start: int, end: int, arrays: list[Any], data: Any) -> None:
        if self.law.source == "next":
            self.launch(words[start:end], words[start + 1 : end + 1], *arrays, data)
        elif self.law.source == "supply":
            self.launch(words[start:end].view(complex128.storage), *arrays, data)
        else:
            self.launch(words[start:end], *arrays, data)


_shortcuts: dict[tuple[Any, ...], _Shortcut] = {}
enrol(_shortcuts)


class Drawing:
    """The part of a `Generator` that the distributions stand on."""

    _bits: BitGenerator

    def _draw(
        self,
        name: str,
        law: Law,
        values: tuple[Any, ...],
        size: ShapeLike | None,
        dtype: DTypeLike | None,
        device: DeviceLike | None,
    ) -> Array:
        if size is not None and type(size) is not int:
            size = as_shape(name, size)  # as a key, a float would pass for an integer
        key = law, size, dtype, device
        try:
            shortcut = _shortcuts.get(key)
        except TypeError:  # a dtype or a device that is about to be refused
            shortcut = None
        for value in values:
            if type(value) is not float and type(value) is not int:
                numbers = tuple(map(as_number, values))
                values, shortcut = (values, None) if None in numbers else (numbers, shortcut)
                break
        if shortcut is not None:
            return shortcut.run(self._bits, name, values)
        target = device_of(device, *values)
        kind = dtype_of(name, dtype, target, law.dtype)
        checked = read_all(name, law, values, kind, target)
        shapes = [x.shape for x in checked if isinstance(x, Array)]
        spec = spec_of(shape_of(name, size, shapes), kind, target)
        if not shapes and target is CPU and 0 < spec.size * law.words <= PIECE_WORDS:
            if len(_shortcuts) >= MOST_READY:
                _shortcuts.clear()
            shortcut = _shortcuts[key] = _Shortcut(law, spec)
            return shortcut.run(self._bits, name, values)
        return self._sample(law, checked, spec)

    def _draw_into(
        self,
        name: str,
        law: Law,
        values: tuple[Any, ...],
        size: ShapeLike | None,
        dtype: DTypeLike | None,
        device: DeviceLike | None,
        out: Out,
    ) -> Array:
        target = as_target(name, out)
        check_writable(name, target)
        kind = dtype_of(name, target.dtype if dtype is None else dtype, target.device)
        if kind is not target.dtype:
            raise TypeError(f"{name}: out has the dtype {target.dtype}, but {kind} was asked for")
        if size is not None and shape_of(name, size) != target.shape:
            raise ValueError(f"{name}: out has the shape {target.shape}, but the size is {size}")
        if device_of(device, target) is not target.device:
            raise ValueError(f"{name}: out is on the device {target.device}, not on {device}")
        checked = read_all(name, law, values, kind, target.device)
        shape_of(name, target.shape, [x.shape for x in checked if isinstance(x, Array)])
        # An earlier piece must not overwrite the parameters of a later one.
        self._fill(law, [x.copy() if isinstance(x, Array) else x for x in checked], target)
        return written(out, target)

    def _sample(self, law: Law, values: Sequence[Any], spec: Spec) -> Array:
        """Draw from parameters that need no checking."""
        if spec.size * law.words > _piece_words(spec.device):
            result = wrap(spec.device._backend.allocator(spec)(), spec)
            self._fill(law, values, result)
            return result
        operands = _operands(law, values, spec.device)
        with self._bits.lock:
            words = self._words(law, spec.shape, spec.device)
        return apply(DRAW, (law, spec.dtype), *words, *operands)

    def _fill(self, law: Law, values: Sequence[Any], target: Array) -> None:
        operands = _operands(law, values, target.device)
        operands = [ops.broadcast_to(x, target.shape) if x.shape else x for x in operands]
        with self._bits.lock:
            for index in _pieces(target.shape, _piece_words(target.device) // law.words):
                piece, parts = target[index], (x[index] if x.shape else x for x in operands)
                apply_into(
                    DRAW, (law, piece.dtype), piece, *self._words(law, piece.shape, piece.device), *parts
                )

    def _words(self, law: Law, shape: Shape, device: Device) -> list[Array]:
        step, count = law.words, math.prod(shape) * law.words
        words = self._bits._take(count, device)
        if law.source == "supply" and complex128 in device._backend.dtypes:
            pairs = device._backend.reinterpret(words._storage[:count], complex128)
            return [wrap(pairs.reshape(shape, copy=False), spec_of(shape, complex128, device))]
        firsts = (0, 1) if law.source in ("next", "supply") else (0,)
        return [words[first : first + count : step].reshape(shape) for first in firsts]


def _parameter_dtypes(law: Law, device: Device) -> list[DType]:
    return [parameter.dtype or device._backend.default_float for parameter in law.parameters]


def _operands(law: Law, values: Sequence[Any], device: Device) -> list[Array]:
    pairs = zip(values, _parameter_dtypes(law, device), strict=True)
    return [x if isinstance(x, Array) else from_number(x, spec_of((), dtype, device)) for x, dtype in pairs]


def _piece_words(device: Device) -> int:
    return PIECE_WORDS if device is CPU else PIECE_WORDS * _DEVICE_PIECES


def _pieces(shape: Shape, most: int) -> Iterator[tuple[Any, ...]]:
    """Yield the indices of consecutive runs of at most so many elements, in row-major order."""
    if math.prod(shape) <= most:
        yield (...,)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    rows = most // math.prod(shape[axis + 1 :])
    for outer in itertools.product(*map(range, shape[:axis])):
        for start in range(0, shape[axis], rows):
            yield (*outer, slice(start, start + rows))
