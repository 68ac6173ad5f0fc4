"""Where a thread is, and how threads work together. Grids and blocks have one dimension."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from llvmlite import ir

from numr.contract import bool_, int32, integer_dtype, uint32, uint64
from numr.cuda.jit.control import when
from numr.cuda.jit.emitter import I32, VOID, builder, call_symbol, draft
from numr.cuda.jit.memory import Pointer, shared
from numr.cuda.jit.values import Number, Value, bitcast, constant, convert, from_parts, parts_of, select, wide

WARP = 32
_ALL_LANES = I32(-1)

#: Joins two sequences of numbers into one.
Combine = Callable[[Sequence[Number], Sequence[Number]], Sequence[Number]]


def _register(name: str) -> Value:
    return Value(int32, call_symbol(f"llvm.nvvm.read.ptx.sreg.{name}.x", I32))


def thread_index() -> Value:
    """Return the thread's int32 number in its block."""
    # The mask tells the compiler the range, which makes dividing by a power of two a shift.
    return _register("tid") & ((1 << (block_size() - 1).bit_length()) - 1)


def block_index() -> Value:
    """Return the block's int64 number."""
    return wide(bitcast(_register("ctaid"), uint32))


def block_count() -> Value:
    return wide(bitcast(_register("nctaid"), uint32))


def block_size() -> int:
    return draft().threads


def global_index() -> Value:
    return block_index() * block_size() + thread_index()


def lane_index() -> Value:
    return thread_index() & (WARP - 1)


def warp_index() -> Value:
    return thread_index() >> 5


def keep_resident(blocks: int) -> None:
    """Cap the registers, so that so many blocks fit a multiprocessor at once."""
    draft().resident_blocks = blocks


def barrier() -> None:
    """Wait for the whole block, and see what it has written. All its threads must reach the same call."""
    call_symbol("llvm.nvvm.barrier0", VOID)


def warp_barrier() -> None:
    """As `barrier`, for a warp. This and all that follows need all 32 lanes."""
    call_symbol("llvm.nvvm.bar.warp.sync", VOID, _ALL_LANES)


def fence() -> None:
    """Let every block see this thread's earlier writes before its later ones."""
    call_symbol("llvm.nvvm.membar.gl", VOID)


def ballot(condition: Value) -> Value:
    """Return the uint32 whose bits are the lanes where the condition holds."""
    result = ir.LiteralStructType([I32, condition.ir.type])
    vote = call_symbol("llvm.nvvm.vote.sync", result, _ALL_LANES, I32(3), condition.ir)
    return Value(uint32, builder().extract_value(vote, 0))


def shuffle(x: Number, lane: Number) -> Number:
    """Return the `x` of that lane, modulo 32. `x` is a number of any dtype, or a sequence of them."""
    return _shuffled(x, 0, lane)


def shuffle_up(x: Number, distance: Number) -> Number:
    """Return the `x` of the lane so much lower, or this lane's if there is none."""
    return _shuffled(x, 1, distance)


def shuffle_down(x: Number, distance: Number) -> Number:
    return _shuffled(x, 2, distance)


def shuffle_xor(x: Number, mask: Number) -> Number:
    return _shuffled(x, 3, mask)


def _shuffled(x: Number, mode: int, operand: Number) -> Number:
    if isinstance(x, tuple | list):
        return [_shuffled(each, mode, operand) for each in x]
    result = ir.LiteralStructType([I32, constant(bool_, False).ir.type])
    source, limit = convert(operand, int32).ir, I32(0 if mode == 1 else WARP - 1)

    def word(bits: Value) -> Value:
        sent = convert(bits, uint32).ir
        pair = call_symbol("llvm.nvvm.shfl.sync.i32", result, _ALL_LANES, I32(mode), sent, source, limit)
        return Value(uint32, builder().extract_value(pair, 0))

    def moved(part: Value) -> Value:
        if part.dtype is bool_:
            return word(part) != 0
        bits = bitcast(part, integer_dtype(part.dtype.bits, signed=False))
        low = convert(word(bits), bits.dtype)
        return bitcast(
            low | convert(word(bits >> 32), uint64) << 32 if bits.dtype is uint64 else low, part.dtype
        )

    return from_parts(map(moved, parts_of(x)))


def warp_reduce(state: Sequence[Number], combine: Combine, lanes: int = WARP) -> list[Number]:
    """Combine each group of `lanes` neighbours. If `combine` commutes exactly, all get the same bits."""
    while lanes := lanes // 2:
        state = combine(state, shuffle_xor(state, lanes))
    return list(state)


def block_reduce(state: Sequence[Number], combine: Combine) -> list[Number]:
    """Combine a whole block, whose size is a power of two, and give every thread the same result."""
    state, warps = warp_reduce(state, combine), block_size() // WARP
    if warps > 1:
        slots = [shared(x.dtype, warps) for x in state]
        barrier()  # in a loop, the last round's reads may not be over
        with when(lane_index() == 0):
            for slot, x in zip(slots, state, strict=True):
                slot[warp_index()] = x
        barrier()
        state = warp_reduce([slot[lane_index() & (warps - 1)] for slot in slots], combine, warps)
    return shuffle(state, 0)


def warp_scan(state: Sequence[Number], combine: Combine) -> list[Number]:
    """Return the combination of the lanes up to and with this one. `combine` takes the earlier first."""
    for distance in (1, 2, 4, 8, 16):
        state = select(lane_index() >= distance, list(combine(shuffle_up(state, distance), state)), state)
    return list(state)


def added(a: Sequence[Number], b: Sequence[Number]) -> list[Number]:
    """The `combine` of sums."""
    return [x + y for x, y in zip(a, b, strict=True)]


def atomic(operation: str, place: Pointer, operand: Number) -> Value:
    """Apply "add", "or", "and", "min", "max" or "xchg" to an integer of 32 or 64 bits; return the old one."""
    dtype = place.dtype
    if dtype.kind not in "iu":
        raise TypeError("atomics on floats would add in no fixed order")
    name = "u" + operation if dtype.kind == "u" and operation in ("min", "max") else operation
    value = convert(operand, dtype).ir
    target = place.access(value.type, dtype.itemsize, dtype.itemsize)
    return Value(dtype, builder().atomic_rmw(name, target, value, "monotonic"))


def compare_and_swap(place: Pointer, expected: Number, new: Number) -> Value:
    """Write `new` if the integer there is `expected`, and return what it was."""
    dtype = place.dtype
    old, value = (convert(x, dtype).ir for x in (expected, new))
    target = place.access(value.type, dtype.itemsize, dtype.itemsize)
    return Value(dtype, builder().extract_value(builder().cmpxchg(target, old, value, "monotonic"), 0))


def load_fresh(place: Pointer) -> Value:
    """Read a real number that another block may have written meanwhile, from beyond this one's cache."""
    llvm, size = constant(place.dtype, 0).ir.type, place.dtype.itemsize
    load = builder().load(place.access(llvm, size, size), align=size)
    load.__class__ = _VolatileLoad
    return Value(place.dtype, load)


class _VolatileLoad(ir.LoadInstr):
    """llvmlite has no such instruction."""

    def descr(self, buffer: list[str]) -> None:
        plain: list[str] = []
        super().descr(plain)
        buffer.append("".join(plain).replace("load", "load volatile", 1))
