"""Find the shortest paths between all pairs of towns, by squaring a matrix over the min-plus semiring.

    python examples/shortest_paths.py [--towns N] [--check]

If `d[i, j]` is the shortest way with at most k roads, the min-plus square of `d` allows 2k. So a few
squarings reach every path. The map is generated; `--check` compares with scipy.sparse.csgraph.
"""

import argparse
import math
import random
import sys
import time

import numpy as np

import numr as nr


def shortest_distances(lengths):
    """Return the distances, given the length of each direct road, with infinity where there is none."""
    distances = nr.array(lengths, dtype=float)
    nr.fill_diagonal(distances, nr.minimum(distances.diagonal(), 0))
    for _ in range(len(distances).bit_length()):
        shorter = nr.semiring_matmul(distances, distances, "min_plus")
        if nr.array_equal(shorter, distances):
            break
        distances = shorter
    if (distances.diagonal() < 0).any():
        raise ValueError("some cycle has a negative length, so there is no shortest path")
    return distances


def road_map(towns):
    """Scatter towns over a square of 1,000 km, and join those near each other. Going east takes longer."""
    generator = random.Random(0)
    east, north = nr.asarray([[1000 * generator.random() for _ in range(towns)] for _ in range(2)])
    eastward = east - east[:, None]
    straight = nr.hypot(eastward, north - north[:, None])
    return nr.where(straight < 1500 / math.sqrt(towns), straight + 0.1 * eastward, nr.inf)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--towns", type=int, default=500)
    parser.add_argument("--check", action="store_true", help="compare with SciPy")
    options = parser.parse_args()
    if not 2 <= options.towns <= 20_000:
        parser.error(f"--towns must be from 2 to 20,000, not {options.towns}")

    lengths, start = road_map(options.towns), time.perf_counter()
    distances = shortest_distances(lengths)
    seconds, joined = time.perf_counter() - start, nr.isfinite(distances)
    print(f"{joined.mean():.1%} of the pairs of {options.towns} towns are joined ({seconds:.2f} s)")
    print(f"the longest of the shortest paths is {distances[joined].max():.1f} km")

    if options.check:
        try:
            from scipy.sparse.csgraph import shortest_path
        except ImportError:
            sys.exit("--check needs SciPy: pip install scipy")
        if not nr.allclose(distances, shortest_path(np.asarray(lengths)), rtol=1e-12, atol=0):
            sys.exit("scipy.sparse.csgraph disagrees")
        print("scipy.sparse.csgraph agrees")


if __name__ == "__main__":
    main()
