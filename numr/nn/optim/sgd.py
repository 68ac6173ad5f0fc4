"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from numr import ops
from numr.core.array import Array
from numr.nn.optim.groups import ParamGroup
from numr.nn.optim.optimizer import Optimizer, negligible


class SGD(Optimizer):
    """Steps against the gradient, or against a velocity that keeps the share `momentum` of itself.

    >>> import numr as nr
    >>> x = nr.asarray([1.0, 2.0])
    >>> SGD([x], lr=0.25).step([2 * x])
    >>> x
    Array([0.5, 1. ])
    """

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        if nesterov and (not momentum or dampening):
            raise ValueError("SGD: nesterov=True needs a momentum, and no dampening")
        self.nesterov = nesterov
        super().__init__(params, lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay)

    def _kept_for(self, settings: Mapping[str, Any]) -> Sequence[str]:
        return ["momentum_buffer"] if settings["momentum"] else []

    def _factors(self, group: ParamGroup, steps: Array) -> Sequence[Array]:
        is_damped = (steps > 1) & (group.momentum != 0)
        return group.lr, group.weight_decay, group.momentum, ops.where(is_damped, 1 - group.dampening, 1)

    def _updated(
        self, factors: Sequence[Array], value: Array, gradient: Array, *kept: Array
    ) -> Sequence[Array]:
        rate, decay, momentum, share = factors
        gradient = gradient + decay * value
        if not kept:
            return [value - rate * gradient]
        velocity = momentum * kept[0] + share * gradient
        direction = gradient + momentum * velocity if self.nesterov else velocity
        return value - rate * direction, ops.where(abs(velocity) < negligible(value.dtype), 0, velocity)
