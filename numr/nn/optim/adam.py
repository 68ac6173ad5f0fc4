"""Kingma and Ba's Adam, and Loshchilov and Hutter's form of it with decay apart from the gradient."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar

from numr import ops
from numr.contract import DType
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import through
from numr.core.op import Op
from numr.nn.optim.groups import ParamGroup
from numr.nn.optim.optimizer import Optimizer, negligible
from numr.scalar import Expression, language, record


def _formula(sqrt: Any, where: Any, value: Any, gradient: Any, mean: Any, square: Any, *factors: Any) -> Any:
    """For arrays, and for the scalar language."""
    penalty, retained, mean_share, square_retained, square_share, rate, eps = factors
    gradient = gradient + penalty * value
    mean = mean + mean_share * (gradient - mean)
    square = square_retained * square + square_share * (gradient * gradient)
    value, least = retained * value - rate * (mean / (sqrt(square) + eps)), negligible(value.dtype)
    return value, where(abs(mean) < least, 0, mean), where(square < least, 0, square)


@cache
def _expression(*dtypes: DType) -> Expression:
    return record(partial(_formula, language.sqrt, language.select), *dtypes)


#: One operation, so that a plan never parts it into two passes.
ADAM = Op(
    "adam",
    lambda _, value, *others: (value.replace(value.shape),) * 3,
    lambda backend, _, inputs, outputs: backend.map(_expression(*(x.dtype for x in inputs)), inputs, outputs),
    derivative=through(lambda _, *operands: _formula(ops.sqrt, ops.where, *operands)),
)


class Adam(Optimizer):
    """Steps by the gradient's running mean over the root of its running mean square.

    `weight_decay` adds that multiple of each parameter to its gradient.

    >>> import numr as nr
    >>> x = nr.asarray([1.0, -200.0])
    >>> Adam([x], lr=0.25).step([2 * x])
    >>> x.round(6)
    Array([   0.75, -199.75])
    """

    _decays_apart: ClassVar[bool] = False

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def _kept_for(self, settings: Mapping[str, Any]) -> Sequence[str]:
        return "exp_avg", "exp_avg_sq"

    def _factors(self, group: ParamGroup, steps: Array) -> Sequence[Array]:
        rate, decay, (first, second) = group.lr, group.weight_decay, group.betas
        # Both averages start from zero, and so fall short by these shares.
        mean_reached, square_reached = (1 - x ** steps.astype(rate.dtype) for x in (first, second))
        root, none = ops.sqrt(square_reached), 0 * decay
        penalty, retained = (none, 1 - rate * decay) if self._decays_apart else (decay, 1 - none)
        return penalty, retained, 1 - first, second, 1 - second, rate * root / mean_reached, group.eps * root

    def _updated(
        self, factors: Sequence[Array], value: Array, gradient: Array, *kept: Array
    ) -> Sequence[Array]:
        return apply(ADAM, None, value, gradient, *kept, *factors)


class AdamW(Adam):
    """As `Adam`, but each step shrinks a parameter by the share `lr * weight_decay`.

    >>> import numr as nr
    >>> x = nr.asarray([8.0])
    >>> AdamW([x], lr=0.5, weight_decay=0.5).step([nr.zeros(1)])
    >>> x
    Array([6.])
    """

    _decays_apart = True

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)
