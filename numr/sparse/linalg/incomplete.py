"""What `spilu` and `ichol` share: the operator that solves with L D U on any device, and their arguments."""

from __future__ import annotations

import math
import numbers
from typing import Any, NamedTuple, NoReturn

from numr import ops
from numr.contract import DType, as_dtype, linalg_dtype
from numr.core.array import Array, ArrayLike, wrap
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import LinAlgError
from numr.core.spec import Spec, spec_of
from numr.cpu.memory import allocator
from numr.cpu.sparse.incomplete import launch
from numr.cpu.sparse.incomplete.launch import Columns, Factors, Lines, Substitution, Triangle
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, vector
from numr.ops.conversion import CPU, as_operand
from numr.sparse.compressed import csc_array, csr_array
from numr.sparse.diagonals import diags_array
from numr.sparse.linalg.factorisation import Factorisation, Stored, from_host
from numr.sparse.linalg.operators import Applier, LinearOperator
from numr.sparse.linalg.traced_factors import is_traced, traced_solution
from numr.sparse.linalg.triangular import repeated_unit_solve
from numr.sparse.operands import canonical
from numr.sparse.structure.records import index_dtype

DEFAULT_FILL = 10.0


class _Moved(NamedTuple):
    """Factors on a device other than the CPU. A triangle is `data`, `indices` and `indptr` of its rows."""

    lower: tuple[Array, Array, Array]
    upper: tuple[Array, Array, Array]
    inverses: Array
    #: The row of each pivot, and the pivot of each column.
    orders: tuple[Array, Array] | None
    #: The two solves for the last shape of right-hand side. Each studies its triangle once.
    solves: dict[object, tuple[Applier, Applier]]

    def write(self, spare: Array, b: Array, out: Array) -> None:
        spec = spare._spec
        key = spec, spec.device._backend  # a tally stands in for the backend
        if (solves := self.solves.get(key)) is None:
            solves = repeated_unit_solve(self.lower, True, spec), repeated_unit_solve(self.upper, False, spec)
            self.solves.clear()
            self.solves[key] = solves
        forward, backward = solves
        if self.orders:
            b = ops.take(b, self.orders[0], axis=0, out=out)
        forward(b, spare)
        scaled, solved = (out, spare) if self.orders else (spare, out)
        ops.multiply(spare, self.inverses if b.ndim == 1 else self.inverses[:, None], out=scaled)
        backward(scaled, solved)
        if self.orders:
            ops.take(solved, self.orders[1], axis=0, out=out)


class Incomplete(Factorisation, LinearOperator):  # type: ignore[override]
    """The inverse of some incomplete factors. Its adjoint and its copies on devices are made on need."""

    _pickle_version = 1

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError(f"make an {type(self).__name__} with numr.sparse.linalg.{self._name}()")

    def _hold(self, factors: Factors, device: Device) -> None:
        size = len(factors.pivots)
        Factorisation.__init__(self, (size, size), as_dtype(factors.pivots.dtype), device)
        self._factors, self._substitutions = factors, {False: Substitution(factors)}
        # The usual right-hand side, which needs no checks.
        self._vector, self._new_vector = (
            spec_of((size,), self._dtype, CPU),
            allocator((size,), self._dtype.storage),
        )
        self._moved: dict[tuple[Device, DType, bool], _Moved] = {}

    def _substitution(self, adjoint: bool) -> Substitution:
        if adjoint not in self._substitutions:
            lower, upper, pivots, inverses, rows, columns = self._factors
            triangles = (
                launch.pack(conjugated_lines(_rows_of(x)), is_lower=not x.is_lower, by_rows=False)
                for x in (upper, lower)
            )
            parts = *triangles, conjugated(pivots), conjugated(inverses), columns, rows
            self._substitutions[adjoint] = Substitution(Factors._make(parts))
        return self._substitutions[adjoint]

    def _on_device(self, spec: Spec, adjoint: bool) -> _Moved:
        device, dtype = spec.device, spec.dtype
        if (device, dtype, adjoint) not in self._moved:
            lower, upper, _, inverses, rows, columns = self._substitution(adjoint).factors
            orders = None
            if rows is not None and columns is not None:
                orders = from_host(rows, device), self._places(columns, device)
            triangles = (_parts(triangle, dtype, device) for triangle in (lower, upper))
            self._moved[device, dtype, adjoint] = _Moved._make(
                (*triangles, from_host(inverses, device), orders, {})
            )
        return self._moved[device, dtype, adjoint]

    def _applier(self, spec: Spec, adjoint: bool = False) -> Applier:
        if spec.device is not CPU:
            moved, spare = (
                self._on_device(spec, adjoint),
                ops.empty(spec.shape, spec.dtype, device=spec.device),
            )
            return lambda x, out: moved.write(spare, x, out)
        solve = self._substitution(adjoint).launch(spec.dtype, len(spec.shape))

        def write(x: Array, out: Array) -> None:
            solve(x._storage, out._storage)

        return write

    def _solution(self, given: ArrayLike, adjoint: bool = False) -> Array:
        """The arithmetic is in the promotion of both dtypes."""
        b = as_operand(given) if self._device is CPU else self._operand(given).to_device(self._device)
        if b._spec is not self._vector:
            if is_traced(b):
                return traced_solution(self, b, "H" if adjoint else "N")
            size = self._shape[0]
            if not 1 <= b.ndim <= 2 or b.shape[0] != size:
                raise ValueError(
                    f"{self._name}: solve needs b of shape ({size},) or ({size}, k), not {b.shape}"
                )
            if b.shape[1:] == (1,):
                return self._solution(b[:, 0], adjoint)[:, None]
            b = b.astype(linalg_dtype(self._dtype, b.dtype, default_float=b._spec.default_float), copy=False)
        spec = b._spec
        if spec.device is not CPU:
            x = ops.empty(spec.shape, spec.dtype, device=spec.device)
            if x.size:
                self._applier(spec, adjoint)(b, x)
            return x
        source = b._storage if b._storage.flags.c_contiguous else b.copy(order="C")._storage
        out = self._new_vector() if spec is self._vector else allocator(spec.shape, source.dtype)()
        self._substitution(adjoint).launch(spec.dtype, source.ndim)(source, out)
        return wrap(out, spec)

    def _matvec(self, x: Array) -> Array:
        return self._solution(x)

    def _rmatvec(self, x: Array) -> Array:
        return self._solution(x, True)

    def _solve_adjoint(self, b: Array) -> Array:
        return self._solution(b, True)

    _matmat, _rmatmat = _matvec, _rmatvec

    def _places(self, order: HostArray | None, device: Device) -> Array:
        """Return the inverse of a permutation."""
        numbers = ops.arange(self._shape[0], dtype=NUMBER, device=CPU)
        if order is None:
            return numbers.to_device(device)
        places = vector(len(order), NUMBER)
        places[order] = numbers._storage
        return from_host(places, device)

    def _exported(self, triangle: Triangle, diagonal: Array | None = None, axis: int = 0) -> csc_array:
        """Return a unit triangle, with its rows or else its columns scaled to have this `diagonal`."""
        size = self._shape[0]
        data, indices, indptr = _parts(triangle, self._dtype, CPU)
        if diagonal is None:
            diagonal = ops.ones(size, self._dtype, device=CPU)
        else:
            data = data * (diagonal[indices] if axis else ops.repeat(diagonal, ops.diff(indptr)))
        strict = csr_array((data, indices, indptr), shape=self._shape)
        whole = strict + diags_array(diagonal, shape=self._shape, format="csr")
        return canonical(self._name, whole, "csc").to_device(self._device)

    def _stored_fields(self, **triangles: Triangle) -> dict[str, Any]:
        """A pickle has plain rows, so that it does not depend on how substitution lays them out."""
        fields = {"pivots": self._factors.pivots, "inverses": self._factors.inverses}
        for name, triangle in triangles.items():
            parts = zip(("indptr", "indices", "data"), launch.unpack(triangle), strict=True)
            fields |= {f"{name}_{part}": values for part, values in parts}
        return fields

    def _stored_diagonal(self, stored: Stored) -> tuple[HostArray, HostArray]:
        size, dtype = self._shape[0], self._dtype.storage
        stored.require(size == self._shape[1], "shape")
        return stored.vector("pivots", dtype, size), stored.vector("inverses", dtype, size)

    def _stored_rows(self, stored: Stored, name: str) -> Lines:
        size = self._shape[0]
        indptr = stored.starts(f"{name}_indptr", size + 1)
        indices = stored.numbers(f"{name}_indices", size, indptr.item(-1))
        rows, columns = (
            ops.repeat(ops.arange(size, device=CPU), ops.diff(from_host(indptr))),
            from_host(indices),
        )
        stored.require(ops.all(columns < rows if name == "lower" else columns > rows), f"{name}_indices")
        return launch.compressed(
            indptr, indices, stored.vector(f"{name}_data", self._dtype.storage, len(indices))
        )

    def _stored_order(self, stored: Stored, name: str) -> HostArray | None:
        return stored.permutation(name, self._shape[0]) if stored.scalar("is_permuted", bool) else None


def _parts(triangle: Triangle, dtype: DType, device: Device) -> tuple[Array, Array, Array]:
    indptr, indices, data = map(from_host, launch.unpack(triangle))
    index = index_dtype(len(data))
    return (
        data.astype(dtype, copy=False).to_device(device),
        indices.astype(index, copy=False).to_device(device),
        indptr.astype(index, copy=False).to_device(device),
    )


def _rows_of(triangle: Triangle) -> Lines:
    return launch.compressed(*launch.unpack(triangle))


def conjugated(values: HostArray) -> HostArray:
    return ops.conj(from_host(values))._download() if values.dtype.kind == "c" else values


def conjugated_lines(lines: Lines) -> Lines:
    used = lines.ends.item(-1) if len(lines.ends) else 0
    return lines._replace(values=conjugated(lines.values[:used]))


def reordered(name: str, a: Columns, order: HostArray) -> Columns:
    """Return `a[order][:, order]`."""
    indptr, rows, values = map(from_host, a)
    matrix, chosen = csc_array((values, rows, indptr), shape=(a.size, a.size)), from_host(order)
    indptr, rows, values, _ = canonical(name, matrix[:, chosen][chosen], "csc")._entries
    return Columns(indptr._download().astype(POSITION), rows._download().astype(NUMBER), values._download())


def number_within(name: str, argument: str, given: Any, least: float, most: float = math.inf) -> float:
    number = given.item() if getattr(given, "shape", None) == () else given
    if not isinstance(number, numbers.Real):
        raise TypeError(f"{name}: {argument} must be a real number, not {given!r}")
    if not least <= float(number) <= most:
        bounds = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name}: {argument} must be {bounds}, not {number}")
    return float(number)


def fill_limit(name: str, fill_factor: Any, size: int) -> float:
    """The order is as good as no limit, and is finite."""
    fill = DEFAULT_FILL if fill_factor is None else number_within(name, "fill_factor", fill_factor, 1)
    return min(fill, size + 1.0)


def refuse_overflow(name: str, column: int, remedy: str) -> NoReturn:
    raise LinAlgError(
        f"{name}: the factors overflowed in column {column}. If the entries are near the limits of their "
        f"dtype, scale the matrix; otherwise {remedy}."
    )
