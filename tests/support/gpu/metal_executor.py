"""Compiles Metal source, unchanged, for the CPU, and runs each thread as a fiber.

It checks address spaces, bounds, alignment, signed overflow, that barriers and SIMD-group functions are
reached by all, and that no thread reads device memory whose write it has no right to see. It says nothing
about speed, or about what Apple's compiler would accept.
"""

import ctypes
import hashlib
import itertools
import re
import subprocess
from functools import cache
from pathlib import Path

import ziglang

from numr.store import disk
from numr.store.symbols import undefined_symbols
from numr.store.target import host_target, llvm
from tests.support.gpu import native
from tests.support.gpu.cuda_executor import KernelFault

_FRONT_END = (
    *("-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "-cl-single-precision-constant"),
    *("-Xclang", "-cl-ext=-all,+cl_khr_fp16,+__opencl_c_generic_address_space"),
    *("-Xclang", "-ffake-address-space-map", f"-I{native.HERE / 'metal_include'}"),
    *("-Werror", "-Wno-unknown-attributes", "-Wconversion", "-Wno-sign-conversion", "-Wuninitialized"),
    *("-Wno-shorten-64-to-32", "-Wno-implicit-int-conversion", "-Wunsequenced", "-Wno-tautological-compare"),
)
_CHECKS = "array-bounds,integer-divide-by-zero,signed-integer-overflow,return"
_TO_IR = (
    *("-O0", "-Xclang", "-disable-O0-optnone", "-fno-stack-protector", "-S", "-emit-llvm", "-o-"),
    *("-Xclang", f"-fsanitize={_CHECKS}", "-Xclang", f"-fsanitize-trap={_CHECKS}"),
)
_PLACES = "threadgroup_position_in_grid", "simdgroup_index_in_threadgroup", "thread_index_in_simdgroup"
_KERNEL = re.compile(r"kernel void (\w+)\((.*?)\) \{", re.DOTALL)
_POINTER = r"ptr addrspace\((?P<space>[134])\) (?P<place>%[\w.]+|@.*?|getelementptr .*\)|addrspacecast .*\))"
_ACCESS = re.compile(
    r"(?m)^  (?:%[\w.]+ = load|(?P<writes>store)) (?P<type><.*?>|\S+?)[, ].*?"
    rf"{_POINTER}, align (?P<align>\d+).*$"
)
_COPY = re.compile(
    r"(?m)^  call void @llvm\.mem(?:cpy|set|move)\S*\((?P<operands>.*), i64 (?P<size>\S+), i1 false\).*$"
)
_NESTED = r"\((?:[^()]|" * 6 + r"\(\d\)" + r")*\)" * 6
_COPIED = re.compile(rf"ptr addrspace\(([134])\) (?:align (\d+) )?(%[\w.]+|@[\w.$]+|[\w ]+{_NESTED})")
_SHARED = re.compile(r"(?m)^(@\S+) = internal addrspace\(3\) global (.*) (?:undef|poison)")
_BYTES = {"half": 2, "float": 4, "ptr": 8}


class CompileError(Exception):
    """The source is not Metal, or not the part of it that the pack keeps to."""


def clang(source, family, *options):
    zig = Path(ziglang.__file__).with_name("zig")
    command = zig, "clang", *_FRONT_END, f"-DSTAND_IN_FAMILY={family}", *options, "-"
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        raise CompileError(done.stderr[:6000])
    return done


def _entry_point(source):
    """C++ cannot see Metal's attributes, so the call that they describe is written here."""
    ((name, parameters),), arguments = _KERNEL.findall(source), []
    for parameter in parameters.split(","):
        kind, attribute, place = re.fullmatch(r"\s*(.*?) \w+ \[\[(\w+)(?:\((\d+)\))?\]\]", parameter).groups()
        if attribute == "buffer" and int(place) > 30:
            raise CompileError(f"there is no buffer({place})")
        arguments.append(f"({kind})buffers[{place}]" if place else f"model_place({_PLACES.index(attribute)})")
    return f'extern "C" void run_kernel(thread ulong* buffers) {{ {name}({", ".join(arguments)}); }}\n'


def key_of(source, family, purpose):
    """The family matters only to a source that uses simdgroup matrices."""
    tools = native.digest("metal_executor.py", "metal_audit.py", "metal_include/*"), host_target()
    text = repr((purpose, tools, "simdgroup_float8x8" in source and family, source))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def build(source, family):
    """Return object code for this CPU. The kernel store keeps it."""
    key = key_of(source, family, "code")
    if (stored := disk.read(key)) is None:
        with disk.claim(key):
            if (stored := disk.read(key)) is None:
                text = clang(source + _entry_point(source), family, *_TO_IR).stdout
                disk.write(
                    key, stored := disk.Compiled(_machine().emit_object(_instrumented(_inlined(text))))
                )
    return stored.code


@cache
def _machine():
    target = llvm().Target.from_triple(host_target().triple)
    return target.create_target_machine(host_target().cpu, host_target().features, opt=0, jit=True)


def _inlined(text):
    """Only inlining and putting variables in registers, so that no access is optimised away unchecked."""
    text = re.sub(r"(?m)^(attributes #\d+ = ).*noinline.*$", r"\1{ alwaysinline }", text)
    text = text.replace("define linkonce_odr dso_local ", "define internal ").replace(" spir_kernel ", " ")
    text = re.sub(r"(?m)^(define )(?:dso_local )?(?!internal|.*@run_kernel)", r"\1internal ", text)
    module = llvm().parse_assembly(re.sub(r"(?m)^\$.* = comdat any$|,? comdat\b", "", text))
    builder = llvm().create_pass_builder(_machine(), llvm().create_pipeline_tuning_options(speed_level=0))
    passes = llvm().create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    if len(defined := [x.name for x in module.functions if not x.is_declaration]) > 1:
        raise CompileError(f"Metal has no recursion: {defined}")
    return str(module)


def _check(space, place, size, alignment, writes):
    where = f"i32 {space}, ptr addrspace({space}) {place}"
    return f"  call void @check_access({where}, i64 {size}, i64 {alignment}, i32 {writes:d})\n"


def _checked_access(access):
    *lanes, kind = access["type"].strip("<>").split(" x ")
    size = int(*lanes or "1") * (_BYTES.get(kind) or -(-int(kind[1:]) // 8))
    return _check(access["space"], access["place"], size, access["align"], bool(access["writes"])) + access[0]


def _checked_copy(copy):
    checks = [
        _check(x[1], x[3], copy["size"], x[2] or 1, x.start() == 0)
        for x in _COPIED.finditer(copy["operands"])
    ]
    return "".join(reversed(checks)) + copy[0]


def _instrumented(text):
    sites = itertools.count(1)
    text = re.sub(r"(call .*@meet_\w+\(.*i64 noundef )0\)", lambda call: f"{call[1]}{next(sites)})", text)
    text = _COPY.sub(_checked_copy, _ACCESS.sub(_checked_access, text))
    text = text.replace("call void @llvm.ubsantrap(i8", "call void @undefined_behaviour(i32")
    name, kind = (_SHARED.findall(text) or [("null", "i8")])[0]
    size = f"ptrtoint (ptr getelementptr ({kind}, ptr null, i32 {int(name != 'null')}) to i64)"
    module = llvm().parse_assembly(
        f"""{text}
declare void @check_access(i32, ptr, i64, i64, i32)
declare void @undefined_behaviour(i32)
declare void @describe_shared(ptr addrspace(3), i64)
define void @describe_kernel() {{
  call void @describe_shared(ptr addrspace(3) {name}, i64 {size})
  ret void
}}"""
    )
    module.triple = host_target().triple
    return module


@cache
def _models():
    models = native.library("metal_models.c")
    models.dispatch.restype = ctypes.c_char_p
    pointer, number = ctypes.c_void_p, ctypes.c_uint32
    models.dispatch.argtypes = pointer, pointer, number, number, pointer, number, number, number
    return models


class Kernel:
    def __init__(self, code):
        for name in undefined_symbols(code):
            if re.match("meet_|model_|check_access|describe_shared|undefined_behaviour", name):
                llvm().add_symbol(name, ctypes.cast(getattr(_models(), name), ctypes.c_void_p).value)
        self._engine = engine = llvm().create_mcjit_compiler(
            llvm().parse_assembly(""), _machine.__wrapped__()
        )
        engine.add_object_file(llvm().ObjectFileRef.from_data(code))
        engine.finalize_object()
        self._entry = engine.get_function_address("run_kernel")
        self._describe = ctypes.CFUNCTYPE(None)(engine.get_function_address("describe_kernel"))

    def run(self, buffers, blocks, threads, extents, backwards, flushes):
        """`extents` has the lowest and the after-highest address of each view, and that of its stamps."""
        bound = (ctypes.c_uint64 * len(buffers))(*buffers)
        flat = (ctypes.c_uint64 * (3 * len(extents)))(*itertools.chain(*extents))
        with native.running:
            self._describe()
            failure = _models().dispatch(
                self._entry, bound, blocks, threads, flat, len(extents), backwards, flushes
            )
        if failure:
            raise KernelFault(failure.decode())
