"""A `csr_array` or a `csc_array` as an argument of compiled code, and its product with a dense array."""

from __future__ import annotations

import operator
from functools import cache
from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models, register_default
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, box, make_attribute_wrapper, overload, overload_method, unbox

from numr.contract import DType, matmul_output_dtype
from numr.core.launch import HostArray
from numr.njit.arrays import check_readable, number_type, offer_type
from numr.njit.calls import RoutineType
from numr.njit.emitting import call_python
from numr.njit.rules import Operand, rule
from numr.ops.conversion import asarray
from numr.sparse import sparray
from numr.sparse.stored import made_of
from numr.sparse.structure.records import Lines
from numr.store.loader import immortal


class SparseMatrix(types.Type):
    """Cached functions name this class, and the two functions that take a matrix apart and rebuild it."""

    def __init__(self, format: str, dtype: Any, index: Any, is_writable: bool) -> None:
        indices, data = (types.Array(x, 1, "C", readonly=not is_writable) for x in (index, dtype))
        self.numr_format = format
        self.members = {
            "indptr": indices,
            "indices": indices,
            "data": data,
            "shape": types.UniTuple(types.int64, 2),
        }
        super().__init__(f"{'readonly ' * (not is_writable)}{format}_array({dtype}, {index})")

    @property
    def as_tuple(self) -> Any:
        """The type of `parts_of`, whose values are laid out as this one's."""
        return types.Tuple(tuple(self.members.values()))


@register_default(SparseMatrix)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: SparseMatrix) -> None:
        super().__init__(manager, kind, list(kind.members.items()))


for _member in ("indptr", "indices", "data", "shape"):
    make_attribute_wrapper(SparseMatrix, _member, _member)


@cache
def _sparse_type(format: str, dtype: DType, index: DType, is_writable: bool) -> SparseMatrix:
    return SparseMatrix(format, number_type(dtype), number_type(index), is_writable)


def type_of_sparse(a: Any, is_global: bool = False) -> SparseMatrix:
    if a.format == "coo" or len(a._shape) != 2:
        raise TypingError(f"@njit code takes a 2-d csr_array or csc_array, not a {a.ndim}-d {a.format}_array")
    indptr, indices, data, _ = a._entries
    check_readable(data)
    is_writable = (
        data._storage.flags.writeable and indices._storage.flags.writeable and indptr._storage.flags.writeable
    )
    return _sparse_type(a.format, data._spec.dtype, indices._spec.dtype, is_writable and not is_global)


def parts_of(a: Any) -> tuple[Any, ...]:
    indptr, indices, data, _ = a._entries
    return indptr.__array__(), indices.__array__(), data.__array__(), a._shape


def rebuilt(format: str, parts: tuple[HostArray, HostArray, HostArray, tuple[int, int]]) -> Any:
    indptr, indices, data, shape = parts
    return made_of(
        format, shape, Lines(asarray(indptr), asarray(indices), asarray(data), shape[format == "csr"])
    )


@unbox(SparseMatrix)
def _unbox(kind: SparseMatrix, python: Any, unboxer: Any) -> NativeValue:
    builder = unboxer.builder
    result = cgutils.alloca_once_value(builder, unboxer.context.get_constant_null(kind))
    failed = cgutils.alloca_once_value(builder, cgutils.true_bit)
    parts = call_python(unboxer.pyapi, parts_of, python)
    with builder.if_then(cgutils.is_not_null(builder, parts), likely=True):
        native = unboxer.unbox(kind.as_tuple, parts)
        unboxer.pyapi.decref(parts)
        builder.store(native.value, result)
        builder.store(native.is_error, failed)
    return NativeValue(builder.load(result), is_error=builder.load(failed))


@box(SparseMatrix)
def _box(kind: SparseMatrix, value: Any, boxer: Any) -> Any:
    format = boxer.context.insert_const_string(boxer.builder.module, kind.numr_format)
    arguments = boxer.pyapi.string_from_string(format), boxer.box(kind.as_tuple, value)
    result = call_python(boxer.pyapi, rebuilt, *arguments)
    for python in arguments:
        boxer.pyapi.decref(python)
    return result


@lower_constant(SparseMatrix)
def _freeze(context: Any, builder: Any, kind: SparseMatrix, a: Any) -> Any:
    immortal(parts := parts_of(a))  # as for a dense array
    return context.get_constant_generic(builder, kind.as_tuple, parts)


@rule("numr.sparse.csr_array.__matmul__", takes_sparse=True)
def _product(self: Operand, other: Operand) -> Operand:
    return Operand(matmul_output_dtype(self.dtype, other.dtype), other.ndim)


class _Product:
    _numba_type_ = RoutineType("numr.sparse.csr_array.__matmul__")


_PRODUCT: Any = _Product()


@overload_method(SparseMatrix, "dot")
@overload(operator.matmul)
def _times(a: Any, x: Any) -> Any:
    if isinstance(a, SparseMatrix):
        if not (isinstance(x, types.Array) and x.ndim in (1, 2)):
            raise TypingError(
                f"a sparse matrix in @njit multiplies an array of one or two dimensions, not {x}"
            )

        def times(a: Any, x: Any) -> Any:
            return _PRODUCT(a, x)

        return times
    return None


offer_type(sparray, type_of_sparse)
