"""What a user's compiled code and numr agree on. That code may be cached, so all of this is kept for ever.

A *site* is one call in the user's code. It holds a description, which is a Python literal: `(VERSION, the
function's public name, ((keyword or None, form), ...), ((dtype, ndim), ...) of the results)`. It hands that
to `numr.njit.sites.open_site` once, and gets the address of the address of `int64 run(site, frame)`.

A *frame* is words on the caller's stack: the key, the address of each array's data, and the results. The key
is the bits by which any array is misaligned, and then these:

| form | words in the key |
|---|---|
| `("array", dtype, ndim)` | the shape, then the strides. A number is an array with no axes |
| `("int",)`, `("bool",)`, `("float",)` | the value, or its bits |
| `("text",)` | the length, the bytes in a character, and the first `TEXT_BYTES` bytes |
| `("tuple", *forms)`, `("sparse", format, indptr, indices, data, shape)` | those of the members |
| `("constant", value)`, `("dtype", name)` | none |

A result is two words if it is a scalar, and otherwise Numba's record of its memory, its address and shape.
"""

from __future__ import annotations

import ast
import ctypes
import importlib
import itertools
import struct
import threading
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from numr.contract import DType, as_dtype
from numr.core.array import Array
from numr.core.launch import HostArray

VERSION = 1
TEXT_BYTES = 32

Form: TypeAlias = tuple[Any, ...]
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}
#: The exception of each thread's last failed call.
_failures: dict[int, BaseException] = {}


def hold(error: BaseException) -> None:
    """Keep the exception for `Failure`, on this thread."""
    _failures[threading.get_ident()] = error


class Failure(Exception):
    """Compiled code raises only classes that it was compiled with. Making this one raises the real error."""

    def __new__(cls) -> Failure:
        raise _failures.pop(threading.get_ident())


def leaves(form: Form) -> Iterator[Form]:
    if form[0] in ("tuple", "sparse"):
        for member in form[1 + (form[0] == "sparse") :]:
            yield from leaves(member)
    else:
        yield form


def _key_words(leaf: Form) -> int:
    if leaf[0] == "array":
        return 2 * leaf[2]
    return {"constant": 0, "dtype": 0, "text": 2 + TEXT_BYTES // 8}.get(leaf[0], 1)


class Site:
    """A description, and where it puts things in a frame."""

    #: Of its words, once it is open.
    address = 0

    def __init__(self, description: str) -> None:
        version, self.name, self.arguments, results = ast.literal_eval(description)
        if version > VERSION:
            raise RuntimeError(f"{self.name}: a later numr compiled this cached function; delete its cache")
        self.results = [(as_dtype(dtype), ndim) for dtype, ndim in results]
        every = [leaf for _, form in self.arguments for leaf in leaves(form)]
        self.key_words = 1 + sum(map(_key_words, every))
        self.data_places = range(self.key_words, self.key_words + sum(leaf[0] == "array" for leaf in every))
        sizes = (2 + ndim for _, ndim in results)
        *self.result_places, self.words = itertools.accumulate(sizes, initial=self.data_places.stop)


class Frame:
    """One call at a site. Its arrays are the caller's memory, and must not outlive it."""

    def __init__(self, site: Site, address: int) -> None:
        self.site, self.address = site, address
        self.words = (ctypes.c_int64 * site.words).from_address(address)
        self.key: list[int] = self.words[: site.key_words]

    def call(self, function: Callable[..., Any], convert: Callable[[HostArray, DType], Array]) -> Any:
        """Call `function` on the arguments, with each array converted."""
        key, data = iter(self.key[1:]), (self.words[place] for place in self.site.data_places)

        def take(count: int) -> tuple[int, ...]:
            return tuple(itertools.islice(key, count))

        def value_of(form: Form) -> Any:
            match form:
                case "array", name, ndim:
                    dtype = as_dtype(name)
                    return convert(_borrowed(next(data), take(ndim), take(ndim), dtype), dtype)
                case "tuple", *members:
                    return tuple(map(value_of, members))
                case "sparse", format, *members:
                    return _sparse(format, *map(value_of, members))
                case "constant" | "dtype", value:
                    return value
            return _option(form[0], take(_key_words(form)))

        values = [(keyword, value_of(form)) for keyword, form in self.site.arguments]
        return function(*(x for name, x in values if not name), **{name: x for name, x in values if name})


def _option(kind: str, words: tuple[int, ...]) -> Any:
    data = struct.pack(f"{len(words)}q", *words)
    if kind == "text":
        text = data[16 : 16 + words[0] * words[1]].decode(_ENCODINGS[words[1]], "replace")
        return text if len(text) == words[0] else f"{text}..."
    return struct.unpack("d", data)[0] if kind == "float" else bool(words[0]) if kind == "bool" else words[0]


def _borrowed(address: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType) -> HostArray:
    if 0 in shape:
        return np.empty(shape, dtype.storage)
    interface = {"data": (address, True), "shape": shape, "strides": strides, "typestr": dtype.storage.str}
    return np.asarray(SimpleNamespace(__array_interface__={**interface, "version": 3}))


def _sparse(format: str, indptr: Array, indices: Array, data: Array, shape: tuple[int, int]) -> Any:
    sparse = importlib.import_module("numr.sparse")
    lines = sparse.structure.records.Lines(indptr, indices, data, shape[format == "csr"])
    return sparse.stored.made_of(format, shape, lines)
