"""The pseudo-inverse and the polar factor under a derivative.

Each is differentiated through its own equations, with the SVD as constants, so that repeated singular values
do no harm. The operations take matrices with no fewer rows than columns.
"""

from __future__ import annotations

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_all
from numr.core.tracing import Traced
from numr.linalg.gradients import adjoint, composed_op, identity_like
from numr.ops.functional import held
from numr.ops.gradients import fitted


def _inverses(values: Array, is_kept: Array) -> Array:
    return ops.where(is_kept, 1 / values, 0)


def _uncoupled(
    _: None, z: Array, a: Array, x: Array, u: Array, values: Array, vh: Array, is_kept: Array
) -> Array:
    if z.device == "cpu" and not isinstance(is_kept, Traced) and is_kept.all():
        return z.copy()  # a GPU would have to be waited for, to learn that nothing was dropped
    ratios = ops.where(is_kept, 0, values)[..., None] * _inverses(values, is_kept)[..., None, :]
    ratios, turned = ratios + ratios.mT, adjoint(u) @ z @ adjoint(vh)
    return z + u @ (ratios * (ratios * turned + adjoint(turned)) / (1 - ratios * ratios) @ vh)


@derivative(reads_all)
def _uncoupled_derivative(g: Array, call: Call) -> list[Gradient]:
    (_, a, x, *constants), y = call.operands, call.result
    w = apply(_UNCOUPLED, None, g, a, x, *constants)
    if not any(call.needs[1:3]):
        return [w, *[None] * 6]
    projector = x @ a
    dropped, g_dropped = a - a @ projector, w @ (x @ y) + y @ (x @ w)
    overlap = adjoint(a) @ g_dropped
    g_a = g_dropped - g_dropped @ adjoint(projector) - adjoint(x) @ overlap
    g_x = adjoint(w) @ dropped @ adjoint(y) + adjoint(y) @ dropped @ adjoint(w) - overlap @ adjoint(a)
    return [w, g_a, g_x, *[None] * 4]


#: `z, a, x, u, values, vh, is_kept`: the Y with Y - D Yᴴ Xᴴ - Xᴴ Yᴴ D = Z, where X is the pseudo-inverse and
#: D is the part of A that it drops. That is how the kept part of A moves, when A moves by Z.
_UNCOUPLED = composed_op("uncouple", lambda _, z, *others: z, _uncoupled, _uncoupled_derivative)


@derivative(reads_all)
def _pseudo_inverse_derivative(g: Array, call: Call) -> list[Gradient]:
    """Golub and Pereyra's formula for a constant rank, and then the turn towards what was dropped."""
    (a, *constants), x = call.operands, call.result
    back, g_back = adjoint(x), adjoint(g)
    overlap, projector = x @ g_back, x @ a
    found = (g_back - a @ overlap) @ (x @ back) + back @ (overlap - overlap @ projector - adjoint(overlap))
    return [apply(_UNCOUPLED, None, found, a, x, *constants), *[None] * 4]


_PSEUDO_INVERSE = composed_op(
    "pinv",
    lambda _, a, *others: a.replace((*a.shape[:-2], a.shape[-1], a.shape[-2])),
    lambda _, a, u, values, vh, is_kept: (
        (adjoint(vh) * _inverses(values, is_kept)[..., None, :]) @ adjoint(u)
    ),
    _pseudo_inverse_derivative,
)


def pseudo_inverse(a: Array, u: Array, values: Array, vh: Array, is_kept: Array) -> Array:
    """The tolerances may have given `is_kept` more leading axes than `a` has."""
    if a.shape[-2] < a.shape[-1]:
        return adjoint(pseudo_inverse(adjoint(a), adjoint(vh), values, adjoint(u), is_kept))
    a = ops.broadcast_to(a, (*is_kept.shape[:-1], *a.shape[-2:]))
    return apply(_PSEUDO_INVERSE, None, a, held(u), held(values), held(vh), is_kept)


def _refined(_: None, b: Array, a: Array, x: Array, *constants: Array) -> Array:
    y = x @ b
    return y + x @ (b - a @ y)  # a product with an inverse alone leaves too large a residual


@derivative(reads_all)
def _solution_derivative(g: Array, call: Call) -> list[Gradient]:
    """The pseudo-inverse's rule for the gradient `g bᴴ`, whose factors are kept apart as they are thin."""
    (b, a, x, *constants), y = call.operands, call.result
    back = adjoint(x)
    g_b = back @ g
    if not call.needs[1]:
        return [g_b, *[None] * 6]
    left = ops.concatenate([-g_b, b - a @ y, back @ y], -1)
    right = ops.concatenate([y, x @ g_b, g - x @ (a @ g)], -1)
    found = fitted(left @ adjoint(right), call.inputs[1])
    return [g_b, apply(_UNCOUPLED, None, found, a, x, *constants), *[None] * 5]


#: `b, a, x, u, values, vh, is_kept`: X B. Only higher derivatives go through the pseudo-inverse X itself.
_SOLUTION = composed_op(
    "lstsq_solution",
    lambda _, b, a, *others: b.replace(
        (*ops.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-1], b.shape[-1])
    ),
    _refined,
    _solution_derivative,
)


def shortest_solution(a: Array, b: Array, u: Array, values: Array, vh: Array, is_kept: Array) -> Array:
    """Return the pseudo-inverse times the matrix `b`. Here `a` may be wide."""
    x = pseudo_inverse(a, u, values, vh, is_kept)
    return apply(_SOLUTION, None, b, a, x, held(u), held(values), held(vh), is_kept)


def _lyapunov(_: None, c: Array, p: Array, values: Array, vh: Array) -> Array:
    return adjoint(vh) @ (vh @ c @ adjoint(vh) / (values[..., None] + values[..., None, :])) @ vh


@derivative(reads_all)
def _lyapunov_derivative(g: Array, call: Call) -> list[Gradient]:
    z, back = apply(_LYAPUNOV, None, g, *call.operands[1:]), adjoint(call.result)
    return [z, -(z @ back + back @ z) if call.needs[1] else None, None, None]


#: `c, p, values, vh`: the Y with P Y + Y P = C, given the eigenpairs of P.
_LYAPUNOV = composed_op("hermitian_lyapunov", lambda _, c, *others: c, _lyapunov, _lyapunov_derivative)


@derivative(reads_all)
def _polar_derivative(g: Array, call: Call) -> list[Gradient]:
    (a, _, values, vh), w = call.operands, call.result
    along, p = adjoint(w) @ g, adjoint(w) @ a
    found = w @ apply(_LYAPUNOV, None, along - adjoint(along), p, values, vh)
    if a.shape[-2] > a.shape[-1]:
        twice = ops.broadcast_to(2 * identity_like(p), p.shape)
        found = found + (g - w @ along) @ apply(_LYAPUNOV, None, twice, p, values, vh)
    return [found, None, None, None]


_POLAR = composed_op("polar", lambda _, a, *others: a, lambda _, a, u, values, vh: u @ vh, _polar_derivative)


def polar_factor(a: Array, u: Array, values: Array, vh: Array) -> Array:
    if a.shape[-2] < a.shape[-1]:
        return adjoint(polar_factor(adjoint(a), adjoint(vh), values, adjoint(u)))
    return apply(_POLAR, None, a, held(u), held(values), held(vh))
