"""Products of many matrices. Only the last step rounds to a narrow float, or clamps."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import SupportsIndex

from numr import ops
from numr.contract import DType
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError
from numr.core.shapes import as_integer
from numr.core.spec import Spec
from numr.linalg.operands import check_square
from numr.linalg.systems import inv
from numr.ops.contractions.precision import Goal, goal_of
from numr.ops.contractions.steps import Plan, Step, run_steps
from numr.ops.conversion import as_operand
from numr.ops.meeting import met
from numr.ops.operands import first_array
from numr.ops.outputs import deliver
from numr.ops.products import result_dtype
from numr.ops.reductions.arguments import Out
from numr.ops.views import remembered

__all__ = ["matrix_power", "multi_dot"]


def matrix_power(a: ArrayLike, n: SupportsIndex) -> Array:
    """Return each square matrix to the whole power `n`, by squaring. A negative one is that of the inverse.

    Integers are exact, and clamped once; a lower power that is beyond int64 is an OverflowError.

    >>> matrix_power([[1.0, 1.0], [1.0, 0.0]], 10).tolist()
    [[89.0, 55.0], [55.0, 34.0]]
    """
    a, exponent = as_operand(a), as_integer("matrix_power", "the exponent", n)
    check_square("matrix_power", a._spec)
    if exponent == 0:
        return ops.broadcast_to(ops.eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape).copy()
    if exponent == 1:
        return a.copy()
    base = power = inv(a) if exponent < 0 else a
    for multiply, squares in _plan_power(base._spec, abs(exponent)):
        power = multiply(power, power if squares else base)
    return power


@remembered
def _plan_power(base: Spec, exponent: int) -> list[tuple[Plan, bool]]:
    """Return each product, and whether it squares. Each bit after the first squares, and may multiply."""
    squarings = [x for bit in f"{exponent:b}"[1:] for x in ((True, False) if bit == "1" else (True,))]
    last = goal_of("matrix_power", (base, base))
    goals = [last.intermediate()] * (len(squarings) - 1) + [last]
    return [(goal.multiplier(), squares) for goal, squares in zip(goals, squarings, strict=False)]


def multi_dot(arrays: Iterable[ArrayLike], *, out: Out = None) -> Array:
    """Return the product of a chain of matrices, in the order that takes the fewest multiplications.

    The first and the last may be vectors. Integers are exact, and clamped once; an intermediate that is
    beyond int64 is an OverflowError.

    >>> multi_dot([[1.0, 1.0], [[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0]])
    Array(64.)
    """
    given = list(arrays)
    if len(given) < 2:
        raise ValueError(f"multi_dot: needs at least two arrays, not {len(given)}")
    beside = first_array(given)
    factors = list(met(given, [as_operand(x, beside) for x in given]))
    if len(factors) == 2:
        return ops.dot(factors[0], factors[1], out)
    specs = tuple(x._spec for x in factors)
    dtype = None if out is None else result_dtype("multi_dot", specs, None, out)
    return deliver("multi_dot", _plan_chain(dtype, *specs)(*factors), out)


@remembered
def _plan_chain(dtype: DType | None, *factors: Spec) -> Plan:
    splits = _cheapest_splits(_chain_lengths(factors))

    def steps(start: int, stop: int, goal: Goal) -> tuple[Step, ...]:
        """Return those that leave the product of a stretch in its first slot."""
        if stop - start == 1:
            return ()
        middle, inner = splits[start, stop], goal.intermediate()
        return (
            *steps(start, middle, inner),
            *steps(middle, stop, inner),
            Step(goal.multiplier(), start, middle),
        )

    return partial(run_steps, steps(0, len(factors), goal_of("multi_dot", factors, dtype)), 0)


def _chain_lengths(factors: tuple[Spec, ...]) -> list[int]:
    """Return the rows of each factor, and then the columns of the last."""
    for at, x in enumerate(factors):
        if x.ndim != 2 and not (x.ndim == 1 and at in (0, len(factors) - 1)):
            raise LinAlgError(
                f"multi_dot: array {at} has the shape {x.shape}, but each is a matrix, or at an end a vector"
            )
        if at and factors[at - 1].shape[-1] != x.shape[0]:
            raise ValueError(
                f"multi_dot: arrays {at - 1} and {at} do not match: "
                f"their shapes are {factors[at - 1].shape} and {x.shape}"
            )
    return [(1, *factors[0].shape)[-2], *(x.shape[0] for x in factors[1:]), (*factors[-1].shape, 1)[1]]


def _cheapest_splits(lengths: list[int]) -> dict[tuple[int, int], int]:
    """Return where best to cut each stretch of the chain in two, working up from the shortest stretches."""
    count = len(lengths) - 1
    costs, splits = {(at, at + 1): 0 for at in range(count)}, {}
    for span in range(2, count + 1):
        for start in range(count - span + 1):
            stop = start + span
            costs[start, stop], splits[start, stop] = min(
                (costs[start, at] + costs[at, stop] + lengths[start] * lengths[at] * lengths[stop], at)
                for at in range(start + 1, stop)
            )
    return splits
