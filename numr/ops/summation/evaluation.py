"""`einsum`, and its cache of plans."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from numr.contract import DType, DTypeLike, as_dtype, bool_
from numr.core.array import Array
from numr.core.spec import Spec
from numr.ops.contractions.planning import plan_contraction
from numr.ops.contractions.precision import goal_of
from numr.ops.contractions.steps import Plan
from numr.ops.conversion import as_operand
from numr.ops.meeting import met
from numr.ops.operands import first_array
from numr.ops.outputs import deliver, dtype_of_out
from numr.ops.products import converts, result_dtype
from numr.ops.reductions.arguments import Out
from numr.ops.summation.notation import Subscripts, fit, from_sublists, parse
from numr.ops.summation.ordering import QUICK, Strategy, as_strategy, find_path
from numr.ops.views import check_order, remembered

_spec_of_array = attrgetter("_spec")


def einsum(
    *operands: Any,
    out: Out = None,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """Sum products as subscripts say: `einsum("ij,jk->ik", a, b)`, or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.

    Labels that are not in the output are summed, one that an operand repeats takes its diagonal, and "..."
    stands for axes that broadcast. Without "->", the output has the labels that occur once, sorted.
    One operand with nothing to sum gives a view.

    Unlike NumPy's, it multiplies pair by pair in a cheap order even without `optimize`. Integers are exact,
    and clamped once; with three operands or more, an intermediate beyond int64 is an OverflowError.

    >>> a = [[1.0, 2.0], [3.0, 4.0]]
    >>> einsum("ii", a), einsum("ij,ij->j", a, a), einsum("i,ij,j", [1, 1], a, [1, 0])
    (Array(5.), Array([10., 20.]), Array(4.))
    """
    subscripts: str | Subscripts
    if operands and isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        subscripts, arrays = from_sublists(operands), operands[:-1:2]
    for x in arrays:
        if type(x) is not Array:
            beside = first_array((*arrays, out))
            arrays = tuple(met(arrays, [as_operand(value, beside) for value in arrays]))
            break
    strategy = QUICK if type(optimize) is bool else as_strategy(optimize)
    if not arrays or (out is None and dtype is None and casting == "safe" and order == "K"):
        return _plan(subscripts, strategy, None, *map(_spec_of_array, arrays))(*arrays)

    check_order("einsum", order, "CFAK")
    if dtype is None and out is not None and all(x.dtype is bool_ for x in arrays):
        dtype = dtype_of_out("einsum", bool_, out)  # of NumPy's products, only this one then counts
    wanted = result_dtype("einsum", tuple(map(_spec_of_array, arrays)), dtype, out, casting)
    factors = [x if converts(x.dtype, wanted, "same_kind") else x.astype(wanted) for x in arrays]
    result = _plan(subscripts, strategy, wanted, *map(_spec_of_array, factors))(*factors)
    if out is not None:
        return deliver("einsum", result.astype(as_dtype(out.dtype), copy=False), out)
    if order == "A":
        order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
    return result.astype(wanted, order or "K", copy=False)


@remembered
def _plan(subscripts: str | Subscripts, strategy: Strategy, dtype: DType | None, *operands: Spec) -> Plan:
    equation = fit(parse(subscripts) if isinstance(subscripts, str) else subscripts, operands)
    goal = goal_of("einsum", operands, dtype)
    return plan_contraction(equation, goal, find_path(equation, strategy))
