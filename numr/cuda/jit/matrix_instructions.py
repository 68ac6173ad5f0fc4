"""Asynchronous copies and tensor cores. Layouts follow the PTX manual's "warp-level matrix instructions".

In a warp's matrices, lane `4 g + t` holds parts of line `g` and of line `g + 8`, and `t` picks which.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.contract import DType, float32, float64, uint32
from numr.cuda.jit.control import when
from numr.cuda.jit.emitter import I8, I32, I64, assemble, builder, draft
from numr.cuda.jit.memory import VECTOR_BYTES, Pointer
from numr.cuda.jit.values import Value, select

_TYPES = {"float16": "f16", "bfloat16": "bf16", "float32": "tf32", "int8": "s8", "uint8": "u8", "bool": "u8"}


def _shared_address(place: Pointer, size: int) -> Any:
    return builder().ptrtoint(place.access(I8, size, size), I32)


def copy_async(target: Pointer, source: Pointer, size: int, condition: Value) -> None:
    """Start to copy 4, 8 or 16 aligned bytes to shared memory, or zeros where the condition fails."""
    with when(condition):
        source.access(I8, size, size)  # writes no instruction, but declares what is read
    cache = "cg" if size == VECTOR_BYTES else "ca"
    operands = (
        _shared_address(target, size),
        builder().ptrtoint(source._address, I64),
        select(condition, size, 0).ir,
    )
    assemble(f"cp.async.{cache}.shared.global [$0], [$1], {size}, $2;", [], operands, is_pure=False)


def commit_copies() -> None:
    """Make a group of the copies that this thread has started since its last."""
    assemble("cp.async.commit_group;", [], [], is_pure=False)


def wait_for_copies(pending: int) -> None:
    """Wait for all but this thread's latest groups. Other threads see them only after a barrier."""
    assemble(f"cp.async.wait_group {pending};", [], [], is_pure=False)


def load_matrices(row: Pointer, *, transposed: bool) -> list[Value]:
    """Return a uint32 of each of four 8 x 8 matrices of 16 bits. Lane `8 q + r` points at row `r` of `q`."""
    name = f"ldmatrix.sync.aligned.m8n8.x4{'.trans' * transposed}.shared.b16"
    address = _shared_address(row, VECTOR_BYTES)
    loaded = assemble(f"{name} {{$0, $1, $2, $3}}, [$4];", [I32] * 4, [address], is_pure=False)
    return [Value(uint32, x) for x in loaded]


def round_to_tf32(x: Value) -> Value:
    """Return the bits of the nearest float32 that has 11 significant ones."""
    return Value(uint32, *assemble("cvt.rna.tf32.f32 $0, $1;", [I32], [x.ir], is_pure=True))


def multiply_matrices(
    dtypes: tuple[DType, DType], a: Sequence[Value], b: Sequence[Value], c: Sequence[Value]
) -> list[Value]:
    """Return a warp's 16 x 8 matrix `a @ b + c`. The depth is 32 bytes, and float32 means TF32."""
    if dtypes[0] is not float64:
        sums, (left, right) = "f32" if c[0].dtype is float32 else "s32", (_TYPES[x.name] for x in dtypes)
        return _mma(f"m16n8k{32 // dtypes[0].itemsize}", f"{sums}.{left}.{right}.{sums}", a, b, c)
    types = "f64.f64.f64.f64"
    if draft().capability >= (9, 0):  # which does both halves in one instruction
        return _mma("m16n8k4", types, a, b, c)
    return [*_mma("m8n8k4", types, a[:1], b, c[:2]), *_mma("m8n8k4", types, a[1:], b, c[2:])]


def _mma(shape: str, types: str, a: Sequence[Value], b: Sequence[Value], c: Sequence[Value]) -> list[Value]:
    numbers = iter(range(2 * len(c) + len(a) + len(b)))
    groups = ", ".join("{" + ", ".join(f"${next(numbers)}" for _ in each) + "}" for each in (c, a, b, c))
    text = f"mma.sync.aligned.{shape}.row.col.{types} {groups};"
    results = assemble(text, [x.ir.type for x in c], [x.ir for x in (*a, *b, *c)], is_pure=False)
    return [Value(c[0].dtype, x) for x in results]
