"""Baker, Jessup and Manteuffel's LGMRES, whose cycles also search along the last few cycles' changes."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.contract import can_cast
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.arguments import as_count, as_vector
from numr.sparse.linalg.iterative.arnoldi import Cycles, Extra
from numr.sparse.linalg.iterative.result import IterativeResult, Reason
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation

_NAME = "lgmres"


@through_the_equation
def lgmres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = 1000,
    M: Any = None,
    callback: Callback = None,
    inner_m: int = 30,
    outer_k: int = 3,
    outer_v: list[Any] | None = None,
    store_outer_Av: bool = True,
    prepend_outer_v: bool = False,
    progress: bool = False,
) -> IterativeResult:
    """Solve `A @ x = b` by LGMRES, which often avoids the slow zigzag of restarted `gmres`.

    A cycle takes `inner_m` Krylov directions and the last `outer_k` changes of `x`. `maxiter` counts cycles,
    and `callback(x)` follows each. `outer_v` is a list of pairs `(v, M @ A @ v or None)` to begin with. It
    is left holding the last ones, for a similar system. The other arguments are those of `cg`.

    >>> lgmres([[0.0, 1.0], [2.0, 3.0]], [2.0, 8.0]).x.round(12)
    Array([1., 2.])
    """
    system = System(_NAME, A, b, x0, rtol, atol, callback, progress, M=M)
    limit, kept = as_count(_NAME, "maxiter", maxiter, 1000), as_count(_NAME, "outer_k", outer_k, 3)
    krylov = [None] * min(as_count(_NAME, "inner_m", inner_m, 30, least=1), system.order)
    extras = _given_extras(system, outer_v)

    def iterate() -> Reason:
        cycles, space = Cycles(system, len(krylov) + max(kept, len(extras))), system.space
        spares: list[Extra] = []
        for _ in range(limit):
            before = system.history.iterations
            reason = cycles.run([*extras, *krylov] if prepend_outer_v else [*krylov, *extras])
            if system.history.iterations > before:
                if callback is not None:
                    callback(cycles.x.copy())
                direction, image = spares.pop() if spares else (space.empty(), None)
                if kept and cycles.keep_change(direction):
                    if store_outer_Av:
                        cycles.multiply(direction, image := space.empty() if image is None else image)
                    extras.append(Extra(direction, image if store_outer_Av else None))
                while len(extras) > kept:
                    spares.append(extras.pop(0))
            if reason:
                return reason
        return "maxiter"

    result = system.solve(iterate, limit)
    if outer_v is not None:
        outer_v[:] = map(tuple, extras)
    return result


def _given_extras(system: System, pairs: Any) -> list[Extra]:
    if pairs is None:
        return []
    if not isinstance(pairs, list) or not all(isinstance(x, tuple | list) and len(x) == 2 for x in pairs):
        raise TypeError(f"{_NAME}: outer_v must be a list of pairs (v, Av), in which Av may be None")

    def own(given: Any) -> Array:
        vector = as_vector(_NAME, "a vector of outer_v", given, system.order, system.space.device)
        if not can_cast(vector.dtype, system.space.dtype, "same_kind"):
            raise TypeError(f"{_NAME}: outer_v is complex, but the system is real; make b complex")
        return ops.array(vector, system.space.dtype, order="C")

    return [Extra(own(direction), None if image is None else own(image)) for direction, image in pairs]
