"""Runs a CUDA kernel on the CPU, from the very IR that numba-cuda hands to NVVM.

It checks bounds, alignment, and that barriers and warp instructions are reached by all. It says nothing
about the order of memory between blocks, or about speed.
"""

import ctypes
import itertools
import re
from functools import cache
from unittest import mock

from numr.cuda import cubins
from numr.store.target import host_target, llvm
from tests.support.gpu import native

_SAME_IN_LLVM = {"fma.rn": "fma", "sqrt.rn": "sqrt", "floor": "floor", "fabs": "fabs"}
_CALL = re.compile(
    r'(?m)call (?P<result>.+?) (?:@"llvm\.nvvm\.(?P<intrinsic>[\w.]+)"|'
    r'asm[ a-z]*"(?P<ptx>[^"]*)", "[^"]*") *\((?P<operands>.*)\)[ a-z]*$'
)
_engines = []


class KernelFault(AssertionError):
    """A kernel did what would fault or hang on a GPU."""


@cache
def _models():
    models = native.library("cuda_models.c")
    models.run_grid.restype = ctypes.c_char_p
    models.run_grid.argtypes = (
        ctypes.c_void_p,
        ctypes.c_char_p,
        ctypes.c_uint32,
        ctypes.c_uint32,
        ctypes.c_int,
    )
    return models


def build(request, capability):
    """Stands in for `cubins.build`, with object code for this CPU."""
    from numr.cuda.jit.memory import Pointer

    modules = []

    def keep(texts, **_):
        modules.extend(texts)
        return b""

    with (
        mock.patch("numba.cuda.cudadrv.nvvm.compile_ir", keep),
        mock.patch.object(Pointer, "access", _checking(Pointer.access)),
    ):
        _, shared_bytes = cubins.ptx_of(request, capability)
    (text,) = modules
    module = llvm().parse_assembly(_retargeted(text, len(request.kinds)))
    module.triple = host_target().triple
    module.verify()
    return cubins.Cubin(_machine().emit_object(module), "run_kernel", shared_bytes)


@cache
def _machine():
    target = llvm().Target.from_triple(host_target().triple)
    return target.create_target_machine(host_target().cpu, host_target().features, opt=0, jit=True)


def _checking(access):
    from numr.cuda.jit.emitter import I64, VOID, builder, call_symbol

    def checked(pointer, llvm_type, size, alignment):
        place, (start, length) = access(pointer, llvm_type, size, alignment), pointer.region
        origin, address = (builder().ptrtoint(x, I64) for x in (start, place))
        call_symbol(
            "check_access",
            VOID,
            origin,
            I64(-1 if length is None else length),
            address,
            I64(size),
            I64(alignment),
        )
        return place

    return checked


def _retargeted(text, words):
    (entry,) = re.findall(r'(?m)^define (?!internal).*?(@"[^"]+")\(', text)
    for name, plain in _SAME_IN_LLVM.items():
        text = text.replace(f'llvm.nvvm.{name}.f"', f'llvm.{plain}.f32"').replace(
            f'llvm.nvvm.{name}.d"', f'llvm.{plain}.f64"'
        )
    text = re.sub(r'call (\w+) @"llvm\.nvvm\.mul\.rn\.\w"\((.*), \1 (.*)\)', r"fmul \2, \3", text)
    adapters, sites = {}, itertools.count(1)

    def adapted(call):
        operands = call["operands"]
        kinds = tuple(re.findall(r"(?:^|, )(i\d+|float|double) ", operands))
        opcode, *rest = (call["intrinsic"] or call["ptx"]).rstrip(";").split()
        immediates = tuple(re.findall(r"(?<![\w$.])\d+", " ".join(rest)))
        name = adapters.setdefault((opcode, call["result"], kinds, immediates), f"@adapter{len(adapters)}")
        return f"call {call['result']} {name}({operands}{', ' if operands else ''}i64 {next(sites)})"

    text = _CALL.sub(adapted, text)
    assert " asm " not in text
    text = re.sub(r'(?m)^(target |!nvvm|declare .*llvm\.nvvm|@"llvm\.used"|@"_ZN08NumbaEnv).*$', "", text)
    loads = "".join(
        f"%p{at} = getelementptr i64, ptr %words, i32 {at}\n%w{at} = load i64, ptr %p{at}\n"
        for at in range(words)
    )
    passed = ", ".join(f"i64 %w{at}" for at in range(words))
    return "\n".join(
        [
            re.sub(r" ?addrspace\(\d\)", "", text),
            *(_adapter(name, *key) for key, name in adapters.items()),
            *{f"declare void @{_model(opcode)}(ptr, ptr, i64)" for opcode, *_ in adapters},
            f"define void @run_kernel(ptr %words) {{\n{loads}call void {entry}({passed})\nret void\n}}",
        ]
    )


def _model(opcode):
    name = "model_" + re.sub(r"\W", "_", opcode)
    if not hasattr(_models(), name):
        raise NotImplementedError(f"the executor has no model of {opcode}")
    return name


def _adapter(name, opcode, result, kinds, immediates):
    """Return a function that puts its operands in words, calls the model, and gathers its results."""
    operands = [*(f"{kind} %a{at}" for at, kind in enumerate(kinds)), *(f"i64 {x}" for x in immediates)]
    lines = ["%in = alloca i64, i32 32", "%out = alloca i64, i32 16"]
    for at, operand in enumerate(operands):
        lines += (
            f"%i{at} = getelementptr i64, ptr %in, i32 {at}",
            f"store i64 0, ptr %i{at}",
            f"store {operand}, ptr %i{at}",
        )
    lines.append(f"call void @{_model(opcode)}(ptr %in, ptr %out, i64 %site)")
    returned = "" if result == "void" else "undef"
    for at, kind in enumerate(re.findall(r"\w+", result) if returned else ()):
        lines += f"%o{at} = getelementptr i64, ptr %out, i32 {at}", f"%r{at} = load {kind}, ptr %o{at}"
        if result.startswith("{"):
            lines.append(f"%s{at} = insertvalue {result} {returned}, {kind} %r{at}, {at}")
        returned = f"%s{at}" if result.startswith("{") else f"%r{at}"
    parameters = ", ".join([*operands[: len(kinds)], "i64 %site"])
    return "\n".join(
        [f"define internal {result} {name}({parameters}) {{", *lines, f"ret {result} {returned}", "}"]
    )


def load(code):
    """Return the address of a built kernel."""
    from numr.store.symbols import undefined_symbols

    for name in undefined_symbols(code):
        if name.startswith("model_") or name in ("check_access", "shared_memory"):
            llvm().add_symbol(name, ctypes.cast(getattr(_models(), name), ctypes.c_void_p).value)
    engine = llvm().create_mcjit_compiler(llvm().parse_assembly(""), _machine.__wrapped__())
    engine.add_object_file(llvm().ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return engine.get_function_address("run_kernel")


def run(address, words, blocks, threads, shared_bytes, extents, backwards):
    """`extents` has the first, lowest and after-highest address of each view that the kernel may touch."""
    flat = (ctypes.c_uint64 * (3 * len(extents)))(*itertools.chain(*extents))
    _models().describe_launch(shared_bytes, flat, len(extents))
    if failure := _models().run_grid(address, words, blocks, threads, backwards):
        raise KernelFault(failure.decode())
