"""From a staged kernel to PTX, by numba-cuda. No other file uses numba-cuda."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import intrinsic

from numr.contract import int64
from numr.cuda.jit.arguments import Arguments
from numr.cuda.jit.emitter import I32, I64, VOID, Draft, drafting
from numr.cuda.jit.values import Value


class Ptx(NamedTuple):
    text: str
    shared_bytes: int


def to_ptx(
    body: Callable[..., None],
    parameters: tuple[Any, ...],
    threads: int,
    kinds: str,
    capability: tuple[int, int],
) -> Ptx:
    """Compile `body(arguments, *parameters)`. `kinds` has "p" for each view, and "i" for each int."""
    drafts: list[Draft] = []

    def write(context: Any, outer: Any, _: Any, given: Any) -> Any:
        function = ir.Function(outer.module, ir.FunctionType(VOID, [I64] * len(kinds)), "staged_body")
        function.linkage = "internal"
        function.attributes.add("alwaysinline")
        with drafting(function, threads) as draft:
            draft.capability = capability
            arguments = Arguments([Value(int64, word) for word in function.args], kinds)
            body(arguments, *parameters)
            arguments.close()
        drafts.append(draft)
        outer.call(function, [outer.extract_value(given[0], at) for at in range(len(kinds))])
        for bound, value in (("maxntidx", threads), ("minctasm", draft.resident_blocks)):
            outer.module.add_named_metadata("nvvm.annotations", [outer.function, bound, I32(value)])
        return context.get_dummy_value()

    run = intrinsic(lambda _, words: (types.void(words), write))

    def kernel(words: Any) -> None:
        run(words)

    kernel.__qualname__ = body.__name__  # what profilers show
    signature = (types.UniTuple(types.int64, len(kinds)),)
    text, _ = cuda.compile_ptx(cuda.jit(kernel), signature, cc=capability, debug=False, opt=True)
    return Ptx(text, drafts[-1].shared_bytes)
