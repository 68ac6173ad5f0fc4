"""Derivatives of numr's functions. Internal: `numr` exports these names."""

from numr.autograd.custom import checkpoint, custom_vjp, stop_gradient
from numr.autograd.jacobians import hessian, jacobian
from numr.autograd.transforms import grad, jvp, value_and_grad, vjp

__all__ = [
    "checkpoint",
    "custom_vjp",
    "grad",
    "hessian",
    "jacobian",
    "jvp",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]
