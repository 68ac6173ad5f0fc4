"""The few instructions that a call adds to a user's function, as `frames.py` specifies them.

They hold no address and name only CPython's symbols, so Numba can cache them, and they outlive our kernels.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from numr.njit.frames import TEXT_BYTES, Failure, Form, Site
from numr.njit.layout import DONE, RAISED

#: How the name of each site's word begins.
SITE_PREFIX = "numr_site"
_WORD = ir.IntType(64)
_RUN = ir.FunctionType(_WORD, [_WORD, _WORD.as_pointer()]).as_pointer()


def emit_call(context: Any, builder: Any, signature: Any, values: Any, description: tuple[Any, ...]) -> Any:
    site, packer = Site(repr(description)), _Packer(context, builder)
    for (_, form), kind, value in zip(site.arguments, signature.args, values, strict=True):
        packer.add(form, kind, value)
    frame = cgutils.alloca_once(builder, _WORD, site.words)
    for at, word in enumerate((packer.misalignment, *packer.key, *packer.data)):
        builder.store(word, builder.gep(frame, [_WORD(at)]))
    address = _site_address(context, builder, repr(description))
    status = builder.call(builder.load(builder.inttoptr(address, _RUN.as_pointer())), [address, frame])
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, _WORD(DONE))):
        with builder.if_then(builder.icmp_signed("==", status, _WORD(RAISED))):
            context.call_conv.return_exc(builder)
        context.call_conv.return_user_exc(builder, Failure)
    whole = signature.return_type
    kinds = whole.types if isinstance(whole, types.BaseTuple) else (whole,)
    results = [
        _result(context, builder, kind, builder.gep(frame, [_WORD(place)]))
        for kind, place in zip(kinds, site.result_places, strict=True)
    ]
    return context.make_tuple(builder, whole, results) if isinstance(whole, types.BaseTuple) else results[0]


def call_python(api: Any, function: Any, *arguments: Any) -> Any:
    """Call a Python function, which cached code finds again by its name."""
    callee = api.unserialize(api.serialize_object(function))
    result = api.call_function_objargs(callee, arguments)
    api.decref(callee)
    return result


def _site_address(context: Any, builder: Any, description: str) -> Any:
    """Threads may race to open the site, and each then writes an address that will do."""
    word = cgutils.add_global_variable(builder.module, _WORD, SITE_PREFIX)
    word.linkage, word.initializer = "internal", _WORD(0)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load_atomic(word, "acquire", 8))):
        api = context.get_python_api(builder)
        held = api.gil_ensure()
        module = api.import_module(context.insert_const_string(builder.module, "numr.njit.sites"))
        with cgutils.if_likely(builder, cgutils.is_not_null(builder, module)):
            text = api.string_from_string(context.insert_const_string(builder.module, description))
            opened = api.call_method(module, "open_site", [text])
            with cgutils.if_likely(builder, cgutils.is_not_null(builder, opened)):
                builder.store_atomic(api.long_as_longlong(opened), word, "release", 8)
            for python in (opened, text, module):
                api.decref(python)
        failed = cgutils.is_not_null(builder, api.err_occurred())
        api.gil_release(held)
        with cgutils.if_unlikely(builder, failed):
            context.call_conv.return_exc(builder)
    return builder.load_atomic(word, "acquire", 8)


class _Packer:
    """Gathers the words of a frame."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        self.misalignment = _WORD(0)
        self.key: list[Any] = []
        self.data: list[Any] = []

    def add(self, form: Form, kind: Any, value: Any) -> None:
        context, builder = self._context, self._builder
        match form:
            case "array", *_:
                (self._add_array if isinstance(kind, types.Array) else self._add_number)(kind, value)
            case "tuple", *members:
                self._add_members(members, kind.types, value)
            case "sparse", _, *members:
                self._add_members(members, kind.members.values(), value)
            case ("int" | "bool",):
                self.key.append(context.cast(builder, value, kind, types.int64))
            case ("float",):
                self.key.append(builder.bitcast(context.cast(builder, value, kind, types.float64), _WORD))
            case ("text",):
                self._add_text(context.make_helper(builder, kind, value))

    def _add_members(self, forms: list[Form], kinds: Any, value: Any) -> None:
        for at, (form, kind) in enumerate(zip(forms, kinds, strict=True)):
            self.add(form, kind, self._builder.extract_value(value, at))

    def _add_array(self, kind: Any, value: Any) -> None:
        builder = self._builder
        array = self._context.make_array(kind)(self._context, builder, value)
        self.key += [
            *cgutils.unpack_tuple(builder, array.shape),
            *cgutils.unpack_tuple(builder, array.strides),
        ]
        self.data.append(builder.ptrtoint(array.data, _WORD))
        alignment = self._context.get_abi_alignment(self._context.get_data_type(kind.dtype))
        self.misalignment = builder.or_(self.misalignment, builder.and_(self.data[-1], _WORD(alignment - 1)))

    def _add_number(self, kind: Any, value: Any) -> None:
        stored = self._context.get_value_as_data(self._builder, kind, value)
        self.data.append(self._builder.ptrtoint(cgutils.alloca_once_value(self._builder, stored), _WORD))

    def _add_text(self, text: Any) -> None:
        builder, words = self._builder, ir.ArrayType(_WORD, TEXT_BYTES // 8)
        start, width = cgutils.alloca_once_value(builder, words(None)), builder.sext(text.kind, _WORD)
        size = builder.mul(text.length, width)
        size = builder.select(builder.icmp_signed("<", size, _WORD(TEXT_BYTES)), size, _WORD(TEXT_BYTES))
        cgutils.raw_memcpy(builder, start, text.data, size, 1)
        self.key += [text.length, width, *cgutils.unpack_tuple(builder, builder.load(start))]


def _result(context: Any, builder: Any, kind: Any, words: Any) -> Any:
    if not isinstance(kind, types.Array):
        return context.unpack_value(
            builder, kind, builder.bitcast(words, context.get_data_type(kind).as_pointer())
        )
    memory, data, *shape = (builder.load(builder.gep(words, [_WORD(at)])) for at in range(2 + kind.ndim))
    array, itemsize = (
        context.make_array(kind)(context, builder),
        _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype))),
    )
    strides = [itemsize]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data, memory = builder.inttoptr(data, array.data.type), builder.inttoptr(memory, array.meminfo.type)
    populate_array(array, data, shape, strides, itemsize, memory)
    return array._getvalue()
