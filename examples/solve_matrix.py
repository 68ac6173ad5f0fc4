"""Solve a sparse system directly and iteratively, and compare the times and the residuals.

    python examples/solve_matrix.py [FILE.mtx] [--rhs FILE.mtx] [--rtol 1e-8] [--plot convergence.png]

Without --rhs the right-hand side is the one whose solution is all ones, and without a file the matrix is
Poisson's on a 200 x 200 grid. The methods follow from the matrix: Hermitian, general or oblong.
"""

import argparse
import importlib.util
import math
import sys
import time
from typing import Any, NamedTuple

import numr as nr
from numr.sparse import linalg


class Outcome(NamedTuple):
    method: str
    seconds: float
    #: The norm of the true residual, over that of the right-hand side.
    residual: float
    #: What an iterative solver returned.
    result: Any


def poisson(side=200):
    line = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return nr.sparse.kronsum(line, line)


def read_system(matrix_path, right_path):
    a = nr.sparse.csr_array(poisson() if matrix_path is None else nr.io.mmread(matrix_path))
    a = a.astype(nr.result_type(a.dtype, nr.float64))
    if right_path is None:
        b = a @ nr.ones(a.shape[1])
    else:
        b = nr.io.mmread(right_path)
        b = b.toarray() if nr.sparse.issparse(b) else b
        if b.shape not in ((a.shape[0], 1), (1, a.shape[0])):
            raise ValueError(
                f"the right-hand side must be a vector of {a.shape[0]}, but its shape is {b.shape}"
            )
    if not (nr.isfinite(a.data).all() and nr.isfinite(b).all()):
        raise ValueError("the system holds NaN or infinity")
    return a, b.ravel()


def methods_for(a, b, rtol, maxiter):
    """Return what kind of matrix it is, and by name the functions that solve the system."""
    if a.shape[0] != a.shape[1]:
        return "oblong", {
            "QR": lambda: linalg.qr(a).solve(b),
            "lsqr": lambda: linalg.lsqr(a, b, atol=rtol, btol=rtol, iter_lim=maxiter),
        }

    def iterative(solver, precondition=None):
        limit = math.ceil(maxiter / 50) if solver is linalg.gmres else maxiter
        options = {"restart": 50} if solver is linalg.gmres else {}
        return lambda: solver(a, b, rtol=rtol, maxiter=limit, M=precondition and precondition(a), **options)

    methods = {"spsolve": lambda: linalg.spsolve(a, b)}
    if (a != a.T.conj()).count_nonzero():
        kind, solvers = (
            "general",
            [(linalg.gmres, None), (linalg.bicgstab, None), (linalg.bicgstab, linalg.spilu)],
        )
    else:
        kind, solvers = "Hermitian", [(linalg.minres, None)]
        if (a.diagonal().real > 0).all():
            solvers += [(linalg.cg, None), (linalg.cg, linalg.ichol), (linalg.cg, linalg.amg)]
    for solver, precondition in [*solvers, (linalg.gmres, linalg.spilu)]:
        name = solver.__name__ + (f" + {precondition.__name__}" if precondition else "")
        methods[name] = iterative(solver, precondition)
    return kind, methods


def attempt(name, solve, a, b):
    """The time includes any factorisation. A quick solve is repeated, so that it leaves out compiling."""
    start = time.perf_counter()
    solved = solve()
    if (seconds := time.perf_counter() - start) < 30:
        start = time.perf_counter()
        solve()
        seconds = time.perf_counter() - start
    x, result = (solved, None) if isinstance(solved, nr.Array) else (solved.x, solved)
    residual = float(nr.linalg.norm(b - a @ x)) / (float(nr.linalg.norm(b)) or 1)
    return Outcome(name, seconds, residual, result)


def describe(outcome):
    result = outcome.result
    story = f"{'':>10}  direct" if result is None else f"{result.iterations:10,}  {result.reason}"
    return f"{outcome.method:18}{1000 * outcome.seconds:12,.1f}{outcome.residual:12.1e}  {story}"


def draw(path, outcomes):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for number, outcome in enumerate(outcomes):
        style = {"label": outcome.method, "color": f"C{number}"}
        if outcome.result is None:
            axes.axhline(max(outcome.residual, 1e-17), linestyle=":", **style)
        else:
            history = outcome.result.residuals
            axes.plot(nr.maximum(history / (history[0] or 1), 1e-17).tolist(), linewidth=1, **style)
    # Preconditioners save whole orders of magnitude of iterations.
    axes.set_xscale("symlog", linthresh=10)
    axes.set(yscale="log", xlabel="iteration", ylabel="relative residual", xlim=(0, None))
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="a matrix in Matrix Market format")
    parser.add_argument("--rhs", metavar="FILE.mtx", help="the right-hand side")
    parser.add_argument("--rtol", type=float, default=1e-8)
    parser.add_argument("--maxiter", type=int, default=10_000)
    parser.add_argument("--plot", metavar="OUT.png", help="where to draw (default: convergence.png)")
    options = parser.parse_args()
    can_plot = importlib.util.find_spec("matplotlib") is not None
    advice = 'plotting needs matplotlib: use uv run --extra plot, or pip install ".[plot]"'
    if options.plot and not can_plot:
        parser.error(advice)
    if not 0 < options.rtol < 1 or options.maxiter < 1:
        parser.error("--rtol must be between 0 and 1, and --maxiter at least 1")
    try:
        a, b = read_system(options.file, options.rhs)
    except (OSError, ValueError, MemoryError) as error:
        sys.exit(f"error: {error}")

    kind, methods = methods_for(a, b, options.rtol, options.maxiter)
    print(f"{a.shape[0]:,} x {a.shape[1]:,}, {kind}, {a.dtype}, with {a.nnz:,} entries")
    print(f"{'method':18}{'time, ms':>12}{'residual':>12}  iterations  outcome")
    outcomes = []
    for name, solve in methods.items():
        try:
            outcomes.append(attempt(name, solve, a, b))
            print(describe(outcomes[-1]), flush=True)
        except (nr.linalg.LinAlgError, MemoryError) as error:
            print(f"{name:18}failed: {error}", flush=True)

    path = options.plot or "convergence.png"
    try:
        if can_plot:
            draw(path, outcomes)
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot write {path}: {error}")
    print(f"the convergence is drawn in {path}" if can_plot else advice)


if __name__ == "__main__":
    main()
