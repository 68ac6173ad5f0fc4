"""The sizes that follow from the target's SIMD level and an element type."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Const, staged
from numr.cpu.jit.types import NumbaType, VectorType, byte_size, element_type, is_complex, numba_type
from numr.store.target import host_target

LEVEL = host_target().level
CACHE_LINE_BYTES = 64


def element_of(like: Any) -> NumbaType:
    """Return the element type of a pointer, vector or scalar, or of a dtype. For staged code."""
    return element_type(like.type) if hasattr(like, "ir") else numba_type(like)


def vector_type(like: Any, lanes: int = 0) -> VectorType:
    """Return the type of `lanes` such elements, or by default one register of them. For staged code."""
    if not lanes and isinstance(getattr(like, "type", None), VectorType):
        return like.type
    element = element_of(like)
    return VectorType(element, lanes or LEVEL.vector_bytes // byte_size(element))


@staged
def lanes_of(like: Any) -> Const:
    """Return a vector's lanes, or how many of a pointer's elements fill a register."""
    return vector_type(like).lanes


@staged
def size_of(like: Any) -> Const:
    """Return the bytes in one element of a pointer or vector, or in a scalar."""
    return byte_size(element_of(like))


@staged
def holds_complex(like: Any) -> Const:
    return is_complex(element_of(like))
