"""The diagonal blocks of a Schur form. One of 2 x 2 is real, with equal elements on its diagonal."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.schur.blocks import block_eigenvalue
from numr.cpu.dense.schur.scalars import narrowed
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import inline, kernel
from numr.cpu.simd import holds_complex


@inline
def continues_block(t: Matrix, at: int) -> bool:
    """Return whether row `at` is the second of a block."""
    return not holds_complex(t.data) and 0 < at < t.rows and t.at(at, at - 1)[0] != 0


@inline
def is_in_pair(t: Matrix, at: int) -> bool:
    return continues_block(t, at) or continues_block(t, at + 1)


@inline
def middle(t: Matrix) -> int:
    """Return where to halve a form that has more than one block."""
    half = t.rows // 2
    return half + 1 if continues_block(t, half) else half


@inline
def leading(t: Matrix, order: int) -> Matrix:
    return t.block(0, 0, order, order)


@kernel
def eigenvalue(t: Matrix, at: int) -> Any:
    """Return that of row `at`, as a complex128. Both rows of a pair give the one above the real axis."""
    return block_eigenvalue(t, at - 1 if continues_block(t, at) else at, 2 if is_in_pair(t, at) else 1)


@kernel
def set_block(f: Matrix, t: Matrix, at: int, value: Any) -> None:
    """Set the block of f(T) that begins at `at`, given f of its `eigenvalue`. `f` may be `t` itself."""
    if continues_block(t, at + 1):
        height = eigenvalue(t, at).imag
        f[at, at + 1] = t[at, at + 1].real / height * value.imag
        f[at + 1, at] = t[at + 1, at].real / height * value.imag
        f[at + 1, at + 1] = value.real
    f[at, at] = narrowed(value, f.data)
