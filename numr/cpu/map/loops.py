"""What the loops that are written for each expression have in common. For staged code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types

from numr.contract import DType, int64
from numr.cpu.jit import Tensor, staged
from numr.cpu.jit.emitter import I64, builder, emitting
from numr.cpu.jit.values import Value, convert
from numr.cpu.map.axes import MOST_OPERANDS, OPERAND_WORDS, Operands
from numr.cpu.map.vocabulary import Vectors, Vocabulary
from numr.cpu.simd import LEVEL, address_of, load, pointer_at, shuffle, stack_array, store
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.printer import python_function


def on_vectors(expression: Expression, lanes: int) -> Callable[..., Vectors]:
    """Return the expression as a function from vectors of machine parts to others."""
    return python_function(expression, Vocabulary(lanes))


def load_element(address: Any, dtype: DType, lanes: int) -> Vectors:
    """Return the machine parts of `lanes` consecutive elements."""
    kinds = machine_parts(dtype)
    woven = load(pointer_at(address, kinds[0]), lanes * len(kinds))
    return [shuffle(woven, woven, range(part, lanes * len(kinds), len(kinds))) for part in range(len(kinds))]


def store_element(address: Any, dtype: DType, parts: Vectors) -> None:
    lanes = parts[0].type.lanes
    order = [part * lanes + lane for lane in range(lanes) for part in range(len(parts))]
    store(pointer_at(address, machine_parts(dtype)[0]), shuffle(parts[0], parts[-1], order))


def work_per_element(*expressions: Expression) -> int:
    """Estimate the time that an element takes, as the bytes that could be copied in that time."""
    steps = [step for x in expressions for step in x.body.steps if step.operation != "constant"]
    return sum(step.dtypes[0].itemsize for step in steps) // 3


def lanes_per_register(expression: Expression) -> int:
    """Return how many of the expression's widest values fill a register."""
    parts = [machine_parts(dtype)[0] for dtype in (*expression.inputs, *expression.outputs)]
    widest = max(x.itemsize for x in (*parts, *(step.dtypes[0] for step in expression.body.steps)))
    return LEVEL.vector_bytes // widest


def describe(tensors: Sequence[Tensor], dtypes: Sequence[DType], inputs: int) -> Operands:
    """Put the operands in a table on the stack, which is how the shared drivers take them."""
    if len(tensors) > MOST_OPERANDS:
        raise ValueError(f"a kernel takes at most {MOST_OPERANDS} arrays, not {len(tensors)}")
    table = stack_array(int64, OPERAND_WORDS * len(tensors))
    for at, (x, dtype) in enumerate(zip(tensors, dtypes, strict=True)):
        words = address_of(x.data), dtype.itemsize, x.ndim, address_of(x.shape), address_of(x.strides)
        for field, word in enumerate(words):
            table[OPERAND_WORDS * at + field] = word
    return Operands(table, len(tensors), inputs)


def native_function(body: Callable[..., Any], words: int) -> Any:
    """Return the address of a new function that runs the staged `body` on so many int64 arguments."""
    module = builder().module
    function = ir.Function(module, _prototype(words), module.get_unique_name(body.__name__))
    function.linkage = "internal"
    with emitting(function):
        result = body(*(Value(types.int64, word) for word in function.args))
        builder().ret(convert(0 if result is None else result, types.int64).ir)
    return Value(types.int64, builder().ptrtoint(function, I64))


@staged
def call_native(function: int, *arguments: Any) -> Any:
    """Call what `native_function` made. Pointers are passed as their addresses."""
    words = [x if x.type == types.int64 else address_of(x) for x in arguments]
    callee = builder().inttoptr(convert(function, types.int64).ir, _prototype(len(words)).as_pointer())
    return Value(types.int64, builder().call(callee, [word.ir for word in words]))


def _prototype(words: int) -> Any:
    return ir.FunctionType(I64, [I64] * words)
