"""Kernels as cubins: from the store, or else by compiling. A hit imports no compiler."""

from __future__ import annotations

import importlib
import json
import re
from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

from numr.store import disk
from numr.store.interrupts import uninterrupted
from numr.store.keys import kernel_key, source_digest, sources_are_settled
from numr.store.loader import compiling

_COMPILER = "numr.cuda.jit.compiler"


class Request(NamedTuple):
    """All that decides a kernel's code, but the GPU."""

    module: str
    function: str
    threads: int
    parameters: tuple[Hashable, ...]
    #: "p" for each view of a launch, and "i" for each integer.
    kinds: str = ""


class Cubin(NamedTuple):
    code: bytes
    entry: str
    shared_bytes: int


def cubin_of(request: Request, capability: tuple[int, int]) -> Cubin:
    key = kernel_key(request.module, request, capability, toolchain())
    if (stored := disk.read(key)) is None:
        with compiling(key):
            if (stored := disk.read(key)) is None:
                code, *header = build(request, capability)
                stored = disk.Compiled(json.dumps(header).encode() + b"\n" + code)
                if sources_are_settled(request.module) and sources_are_settled(_COMPILER):
                    disk.write(key, stored)
    described, _, code = stored.code.partition(b"\n")
    return Cubin(code, *json.loads(described))


@cache
def toolchain() -> tuple[str, ...]:
    from importlib import metadata  # slow to import

    return source_digest(_COMPILER), *map(metadata.version, ("numba-cuda", "cuda-bindings"))


def build(request: Request, capability: tuple[int, int]) -> Cubin:
    text, shared_bytes = ptx_of(request, capability)
    return Cubin(link(text, capability)[0], re.findall(r"\.entry\s+([\w$]+)", text)[0], shared_bytes)


def ptx_of(request: Request, capability: tuple[int, int]) -> tuple[str, int]:
    """Return the PTX, and the bytes of shared memory that a block needs."""
    with uninterrupted():
        compiler, module = importlib.import_module(_COMPILER), importlib.import_module(request.module)
    body = getattr(module, request.function)
    return compiler.to_ptx(body, request.parameters, request.threads, request.kinds, capability)


def link(ptx: str, capability: tuple[int, int]) -> tuple[bytes, str]:
    """Return the cubin, and the assembler's report. An older driver may refuse PTX, but loads a cubin.

    If a kernel's cap on its registers would make it spill, fewer of its blocks are kept resident instead.
    """
    while True:
        code, report = _linked(ptx, capability)
        cap = re.search(r"\.minnctapersm (\d+)", ptx)
        if not (cap and int(cap[1]) > 1 and re.search(r"\b[1-9]\d* bytes spill stores", report)):
            return code, report
        ptx = ptx.replace(cap[0], f".minnctapersm {int(cap[1]) * 3 // 4}")


def _linked(ptx: str, capability: tuple[int, int]) -> tuple[bytes, str]:
    from cuda.bindings import nvjitlink

    options = ["-arch=sm_{}{}".format(*capability), "-verbose", "-Xptxas=-v", "-no-cache"]
    handle = nvjitlink.create(len(options), options)

    def fetch(what: str) -> bytes:
        buffer = bytearray(getattr(nvjitlink, f"get_{what}_size")(handle))
        getattr(nvjitlink, f"get_{what}")(handle, buffer)
        return bytes(buffer)

    try:
        nvjitlink.add_data(handle, nvjitlink.InputType.PTX, source := ptx.encode(), len(source), "kernel.ptx")
        nvjitlink.complete(handle)
        return fetch("linked_cubin"), fetch("info_log").decode()
    except nvjitlink.nvJitLinkError:
        raise RuntimeError(f"a CUDA kernel does not assemble: {fetch('error_log').decode()}") from None
    finally:
        nvjitlink.destroy(handle)
