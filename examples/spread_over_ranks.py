"""Solve for the temperature of a plate, then fit and transform it. No rank holds the whole grid.

    python examples/spread_over_ranks.py [--side N]
    mpiexec -n 4 python examples/spread_over_ranks.py

The plate is the unit square, heated evenly and held at zero on its edges. Each rank has a strip of it.
"""

import argparse

import numr as nr
from numr import distributed


def strip_of_laplacian(side, first, last):
    """Return the rows of the five-point matrix for the grid's lines from `first` up to `last`."""
    line = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side), format="csr")
    identity = nr.sparse.eye_array(side, format="csr")
    return nr.sparse.kron(line[first:last], identity) + nr.sparse.kron(identity[first:last], line)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=301, help="grid points along each edge")
    side = parser.parse_args().side
    if side < 3:
        parser.error(f"--side must be at least 3, not {side}")

    comm = distributed.init()
    first, last = side * comm.rank // comm.size, side * (comm.rank + 1) // comm.size
    spacing = 1 / (side + 1)
    heat = nr.full((last - first) * side, spacing**2)
    result = distributed.cg(strip_of_laplacian(side, first, last), heat, rtol=1e-9)
    if not result.converged:
        raise SystemExit(f"cg stopped: {result.reason}")
    hottest = comm.all_reduce(result.x.max(initial=0), "max")

    places = nr.arange(1, side + 1) * spacing
    x, y = nr.meshgrid(places[first:last], places, indexing="ij")
    modes = [nr.sin(i * nr.pi * x) * nr.sin(j * nr.pi * y) for i in (1, 3) for j in (1, 3)]
    amplitudes = distributed.lstsq(nr.stack([mode.ravel() for mode in modes], axis=1), result.x)[0]

    spectrum = distributed.fftn(result.x.reshape(last - first, side), norm="forward")
    mean = comm.all_reduce(abs(spectrum).max(initial=0), "max")  # of a positive field, the greatest term

    if comm.rank == 0:
        print(f"cg took {result.iterations} iterations on {comm.size} rank(s)")
        print(f"the temperature is at most {hottest:.5f}, and on average {mean:.5f}")
        print(f"its first mode is {amplitudes[0]:.5f}; without a grid it would be {8 / nr.pi**4:.5f}")


if __name__ == "__main__":
    main()
