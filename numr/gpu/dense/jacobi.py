"""Two-sided Jacobi: Jacobi's own method for a Hermitian matrix, and Kogbetliantz's for any other.

Both sides' vectors are products of rotations, so they are orthonormal whatever the rank.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from numr.contract import DType, bool_, int32, int64
from numr.gpu.base import GpuBase
from numr.gpu.statuses import Pending
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words, power_of_two_from, stack_words

#: A matrix that has not converged by then is an error. Graded spectra take the most.
MOST_SWEEPS = 80
#: The greatest order that one block solves alone, if its squares fit shared memory.
SMALL_ORDER = 64
#: The order of a pair of blocks.
PAIR_ORDER = 32
#: How many tiles to a processor count as many.
MANY_TILES = 4
_WARP, _THREADS, _TURNS = 32, 128, 8

#: `(a, sizes, values, *sides)`, all stacks, returns the status. `values` has one row, and the sides' columns
#: are vectors. `sizes` is None, or else it is what `measure` found before `a` was scaled.
Solver = Callable[..., Pending]


class Tuning(NamedTuple):
    """What depends on the kind of GPU."""

    #: The shared memory that the squares of a small matrix may take.
    shared_bytes: int
    #: For each size of tile, its groups of threads: when few matrices must end soon, and when there are many.
    groups: Mapping[int, tuple[int, int]]
    #: The rows and columns of a tile's update that one thread keeps, by the bytes of an element.
    shares: Mapping[int, tuple[int, int]]


TUNING = Tuning(
    shared_bytes=96 << 10,
    groups={4: (2, 1), 8: (4, 2), 16: (8, 4), 32: (16, 4), 64: (8, 8)},
    shares={4: (4, 4), 8: (4, 4), 16: (4, 2)},
)


class Problem(NamedTuple):
    """A stack of matrices with no more columns than rows."""

    dtype: DType
    matrices: int
    rows: int
    columns: int
    is_hermitian: bool
    with_vectors: bool
    lenient: bool
    tuning: Tuning

    @property
    def sides(self) -> int:
        return 1 if self.is_hermitian else 2

    @property
    def planes(self) -> int:
        """How many squares a matrix takes."""
        return 1 + self.sides * self.with_vectors

    @property
    def is_small(self) -> bool:
        needed = self.planes * power_of_two_from(self.rows) ** 2 * self.dtype.itemsize
        return self.rows <= SMALL_ORDER and needed <= self.tuning.shared_bytes


def solver(gpu: GpuBase, problem: Problem) -> Solver:
    """Unless the matrices are small, they must be square."""
    return _small_solver(gpu, problem) if problem.is_small else _Blocked(gpu, problem).solve


def _groups(gpu: GpuBase, tuning: Tuning, size: int, tiles: int) -> int:
    """The choice changes no bits."""
    return tuning.groups[size][tiles >= MANY_TILES * gpu.runtime.processors]


def result_words(problem: Problem, results: Sequence[View], status: Pending) -> list[View | int]:
    return [*(word for x in results for word in stack_words(x)), status.slot, problem.lenient]


def _small_solver(gpu: GpuBase, problem: Problem) -> Solver:
    dtype, count, rows, columns, is_hermitian, with_vectors, _, tuning = problem
    size = max(power_of_two_from(rows), min(tuning.groups))
    groups = _groups(gpu, tuning, size, count)
    team = groups * size // 2
    threads = max(team, _WARP)
    kernel = gpu.kernel(
        "dense.jacobi_small", "diagonalise", threads, dtype, is_hermitian, with_vectors, size, groups
    )
    blocks = blocks_for(count, threads // team)

    def solve(a: View, sizes: View | None, *results: View) -> Pending:
        shape = count, rows, columns, results[with_vectors].shape[-1], MOST_SWEEPS
        with gpu.status() as status:
            scaling = (False, a) if sizes is None else (True, sizes)
            kernel(blocks, *stack_words(a), *shape, *scaling, *result_words(problem, results, status))
        return status

    return solve


def _launch_over(gpu: GpuBase, name: str, dtype: DType, stack: View, *words: View | int) -> None:
    """Launch a kernel whose threads share the elements of a stack of that shape."""
    count, rows, columns = stack.shape
    parts = blocks_for(rows * columns, _THREADS * _TURNS)
    kernel = gpu.kernel("dense.jacobi_stages", name, _THREADS, dtype, _TURNS)
    kernel(count * parts, *words, *divisor_words(parts), *divisor_words(columns), rows)


def measure(gpu: GpuBase, problem: Problem, a: View) -> View:
    """Return the bits of each matrix's largest size, which is NaN or infinity if any element is."""
    sizes = gpu.cleared((problem.matrices,), int64)
    _launch_over(gpu, "measure", problem.dtype, a, *stack_words(a), problem.is_hermitian, sizes)
    return sizes


def load(gpu: GpuBase, problem: Problem, a: View, sizes: View, target: View, is_scaled: bool = False) -> None:
    """Scale each matrix into the first of its planes in a row-major target. The others become identities."""
    count, planes, *sides = target.shape
    source = *stack_words(a), problem.is_hermitian, sizes, is_scaled, *a.shape[1:]
    squares = stack_words(target.reshape((count * planes, *sides)))
    _launch_over(gpu, "load", problem.dtype, target[:, 0], *source, *squares, planes)


class _Blocked:
    """The launches for matrices of many blocks. See the kernels for what the working arrays hold."""

    def __init__(self, gpu: GpuBase, problem: Problem) -> None:
        self.gpu, self.problem, self.size = gpu, problem, PAIR_ORDER
        self.tables = blocks_for(problem.rows, self.size)
        self.order = self.tables * self.size
        kind, size = (problem.dtype, problem.is_hermitian), self.size
        groups = _groups(gpu, problem.tuning, size, problem.matrices * self.tables)
        height, breadth = problem.tuning.shares[problem.dtype.itemsize]
        self._solve = gpu.kernel(
            "dense.jacobi_blocks", "solve_meetings", groups * size // 2, *kind, size, groups
        )
        self._apply = gpu.kernel(
            "dense.jacobi_blocks",
            "apply_meetings",
            size**2 // (height * breadth),
            *kind,
            size,
            height,
            breadth,
        )

    def solve(self, a: View, sizes: View | None, *results: View) -> Pending:
        gpu, problem, order = self.gpu, self.problem, self.order
        dtype, count, rows, _, is_hermitian, with_vectors = problem[:6]
        copies = gpu.empty((2, count, problem.planes, order, order), dtype)
        is_scaled, sizes = sizes is not None, sizes or measure(gpu, problem, a)
        load(gpu, problem, a, sizes, copies[0], is_scaled)
        sources, needed = gpu.empty((count, order), int32), gpu.cleared((count + 1,), int64)
        self._iterate(copies, sources, needed[:count], needed[count:])
        with gpu.status() as status:
            words = copies, order, problem.planes, rows, sources, needed, sizes, count, MOST_SWEEPS
            kind = dtype, is_hermitian, with_vectors
            self._by_rows("finish", kind, rows, *words, *result_words(problem, results, status))
        return status

    def _by_rows(self, name: str, kind: tuple[DType | bool, ...], rows: int, *words: View | int) -> None:
        """Launch a warp for each row of each matrix."""
        kernel, count = self.gpu.kernel("dense.jacobi_stages", name, _THREADS, *kind), self.problem.matrices
        kernel(blocks_for(count * rows, _THREADS // _WARP), *words, *divisor_words(rows), count)

    def _iterate(self, copies: View, sources: View, needed: View, most_needed: View) -> None:
        gpu, problem, order, tables = self.gpu, self.problem, self.order, self.tables
        dtype, meetings = problem.dtype, problem.matrices * tables
        products = gpu.empty((meetings, problem.sides, self.size, self.size), dtype)
        has_moved, tiles = gpu.empty((meetings,), bool_), meetings * tables * problem.planes
        current, other = ((copies[at], order, problem.planes) for at in range(2))
        for sweep in range(MOST_SWEEPS + 1):
            words = *current, problem.rows, sources, needed, most_needed, sweep
            self._by_rows("survey", (dtype, problem.is_hermitian), order, *words)
            if sweep == MOST_SWEEPS or self._has_converged(most_needed, sweep):
                return
            self._by_rows("reorder", (dtype,), order, *current, *other, sources, needed, sweep)
            current, other = other, current
            for round_ in range(2, 2 * tables + 2):
                shared = *current, products, has_moved, round_ % (2 * tables)
                self._solve(meetings, *shared, needed, sweep)
                self._apply(tiles, *shared)

    def _has_converged(self, most_needed: View, sweep: int) -> bool:
        """Looking only saves launches that would do nothing. A recording cannot, so it has them all."""
        runtime, found = self.gpu.runtime, np.empty(1, np.int64)
        with runtime.lock:
            if runtime.is_recording:
                return False
            runtime.read((most_needed, found))
        return int(found[0]) <= sweep
