"""The first derivatives of a few eigenvalues or singular values, from their vectors, which have none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, no_derivative, reads_all
from numr.core.errors import LinAlgError
from numr.core.op import Op
from numr.core.spec import Spec, spec_of
from numr.ops.gradients import conjugated
from numr.sparse.linalg.equations import refuse_expanding
from numr.sparse.linalg.families import Families, all_taken_apart
from numr.sparse.linalg.iterative.arguments import (
    as_count,
    as_inverse,
    as_vector,
    companion,
    device_among,
    operator_on,
    square_operator,
    working_dtype,
)
from numr.sparse.linalg.iterative.traced import Solver, if_traced


@dataclass(frozen=True, eq=False, repr=False)
class _Problem:
    name: str
    families: Families
    #: It takes the families' members by name.
    solve: Callable[..., tuple[Array, ...]]
    results: tuple[Spec, ...]

    def __repr__(self) -> str:
        return self.name

    def gradients(self, call: Call, pairs: dict[str, tuple[Array, Array]]) -> list[Gradient]:
        """Return those of the sum of `y`'s inner products with `member @ x`, for each member's `(y, x)`."""
        arrays, needs = self.families.shares(call.operands), self.families.shares(call.needs)
        found: list[Gradient] = []
        for key, family in self.families.members.items():
            is_needed = key in pairs and any(needs[key])
            found += (
                family.gradients(arrays[key], needs[key], *pairs[key]) if is_needed else [None] * family.count
            )
        return found


def _solved(problem: _Problem, *arrays: Array) -> tuple[Array, ...]:
    refuse_expanding(problem.name, arrays)
    for op in (EIGSH, SVDS):
        op.ready.clear()  # no problem comes twice, and the cache would keep its matrices alive
    pairs = list(zip(problem.solve(**problem.families.at(arrays)), problem.results, strict=True))
    if any(x.shape != spec.shape for x, spec in pairs):
        raise LinAlgError(f"{problem.name}: fewer than k eigenvalues are finite; lower k")
    return tuple(x.astype(spec.dtype, copy=False) for x, spec in pairs)


@derivative(reads_all)
def _eigsh_derivative(gradients: tuple[Any, Any], call: Call) -> list[Gradient]:
    (g, of_vectors), (values, vectors), families = gradients, call.result, call.options.families
    if of_vectors is not None:
        raise no_derivative("an eigenvector from eigsh, which a second derivative needs too,")
    has_metric = "M" in families.members
    metric = families.members["M"].operator(families.shares(call.operands)["M"]) if has_metric else None
    # In the buckling mode, the vectors are not normalised by M.
    sizes = (conjugated(vectors) * (vectors if metric is None else metric.matmat(vectors))).real.sum(0)
    weighted = vectors * (g / sizes)
    pairs = {"A": (weighted, vectors), **({"M": (weighted * -values, vectors)} if has_metric else {})}
    return call.options.gradients(call, pairs)


@derivative(reads_all)
def _svds_derivative(gradients: tuple[Any, Any, Any], call: Call) -> list[Gradient]:
    (of_u, g, of_vh), (u, _, vh) = gradients, call.result
    if of_u is not None or of_vh is not None:
        raise no_derivative("a singular vector from svds, which a second derivative needs too,")
    return call.options.gradients(call, {"A": (u * g, conjugated(vh).T)})


#: Their options are a `_Problem`, and their operands its families' arrays.
EIGSH: Op = Op(
    "eigsh", lambda problem, *_: problem.results, lambda *_: None, None, _solved, _eigsh_derivative
)
SVDS: Op = Op("svds", lambda problem, *_: problem.results, lambda *_: None, None, _solved, _svds_derivative)


def _eigsh_route(solver: Solver, options: dict[str, Any]) -> Any:
    name, wants_vectors = solver.__name__, options.pop("return_eigenvectors")
    given = {key: x for key in ("A", "M", "Minv", "OPinv", "v0") if (x := options.pop(key)) is not None}
    device = device_among(name, *given.values())
    given["A"] = square_operator(name, given["A"], device)
    order, count = given["A"].shape[0], as_count(name, "k", options["k"], 6, least=1)
    for key, taken in {"M": companion, "Minv": as_inverse, "OPinv": as_inverse, "v0": as_vector}.items():
        if key in given:
            given[key] = taken(name, key, given[key], order, device)
    dtype = working_dtype(device, (given["A"], given.get("M")), tuple(given.values()))
    families, arrays = all_taken_apart(name, given, dtype, device)
    results = spec_of((count,), real_dtype(dtype), device), spec_of((order, count), dtype, device)
    values, vectors = apply(EIGSH, _Problem(name, families, partial(solver, **options), results), *arrays)
    return (values, vectors) if wants_vectors else values


def _svds_route(solver: Solver, options: dict[str, Any]) -> Any:
    name, wanted = solver.__name__, options.pop("return_singular_vectors")
    a, v0 = options.pop("A"), options.pop("v0")
    device = device_among(name, a, v0)
    operator = operator_on(name, a, device)
    (rows, columns), count = operator.shape, as_count(name, "k", options["k"], 6, least=1)
    guess = None if v0 is None else as_vector(name, "v0", v0, min(rows, columns), device)
    dtype = working_dtype(device, (operator,), (guess,))
    families, arrays = all_taken_apart(name, {"A": operator, "v0": guess}, dtype, device)
    results = (
        spec_of((rows, count), dtype, device),
        spec_of((count,), real_dtype(dtype), device),
        spec_of((count, columns), dtype, device),
    )
    u, values, vh = apply(SVDS, _Problem(name, families, partial(solver, **options), results), *arrays)
    return as_asked(wanted, u, values, vh)


def as_asked(wanted: bool | str, u: Array, values: Array, vh: Array) -> Any:
    """Return what `svds` does for this `return_singular_vectors`."""
    if not wanted:
        return values
    is_tall = len(u) > vh.shape[1]
    return None if wanted == "vh" and is_tall else u, values, None if wanted == "u" and not is_tall else vh


by_its_eigenvectors, by_its_singular_vectors = if_traced(_eigsh_route), if_traced(_svds_route)
