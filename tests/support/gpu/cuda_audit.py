"""Compiles the kernels that the tests launch for real GPUs, and judges what comes out."""

import re

from numr.cuda import cubins
from numr.store import disk
from numr.store.keys import kernel_key, sources_are_settled
from numr.store.loader import compiling
from tests.support.gpu import native

TARGETS = (8, 0), (9, 0)


def faults(request, capability):
    """Return what is wrong with the kernel's code for such a GPU."""
    ptx, _ = cubins.ptx_of(request, capability)
    _, report = cubins.link(ptx, capability)
    sizes = re.findall(r"(\d+) bytes (stack frame|spill stores)", report)
    found = [f"{size} bytes of {what}" for size, what in sizes if int(size)] if sizes else ["no report"]
    if ".f64" in ptx and not re.search("float64|complex128", repr(request.parameters)):
        found.append("float64 instructions")
    return found


def audit(request, targets):
    for capability in targets:
        key = kernel_key(
            request.module, request, capability, cubins.toolchain(), native.digest("cuda_audit.py")
        )
        if disk.read(key) is None:
            with compiling(key):
                found = faults(request, capability)
            assert not found, (
                f"{request.function}{repr(request.parameters)[:300]} for {capability} has {found}"
            )
            if sources_are_settled(request.module):
                disk.write(key, disk.Compiled(b"passed"))
