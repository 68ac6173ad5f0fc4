"""SciPy's sparse matrices from elliptic equations and graphs."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree


def line(size, drift=0.0):
    return sp.diags_array([-1.0 - drift, 2.0, -1.0 + drift], offsets=[-1, 0, 1], shape=(size, size))


def stencil(side, *weights, drift=0.0):
    """Finite differences, with a weight for each direction."""
    whole = weights[0] * line(side, drift)
    for weight in weights[1:]:
        whole = sp.kronsum(whole, weight * line(side, drift))
    return sp.csr_array(whole)


def bilinear(side, weight):
    """Anisotropic finite elements, which have positive entries, and negative ones that mislead."""
    mass = sp.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kron(line(side), mass) + weight * sp.kron(mass, line(side)))


def laplacian(size, ends, weights=1.0):
    """`ends` has two rows, and a column for each edge."""
    ends = np.asarray(ends)
    links = sp.coo_array((weights * (ends[0] != ends[1]), tuple(ends)), shape=(size, size))
    links = sp.csr_array(links + links.T)
    return sp.csr_array(sp.diags_array(links.sum(axis=1)) - links)


def grid_edges(side):
    number = np.arange(side * side).reshape(side, side)
    pairs = (number[:-1], number[1:]), (number[:, :-1], number[:, 1:])
    return np.hstack([[first.ravel(), second.ravel()] for first, second in pairs])


def diffusion(coefficients):
    """Finite volumes on a square, one of whose sides is held at zero."""
    side, k = len(coefficients), coefficients.ravel()
    ends = grid_edges(side)
    held = np.where(np.arange(side * side) < side, k, 0.0)
    return sp.csr_array(laplacian(side * side, ends, 2 / (1 / k[ends]).sum(axis=0)) + sp.diags_array(held))


def chequered(side, width, jump):
    band = np.arange(side) // width
    return diffusion(np.where((band[:, None] + band) % 2, jump, 1.0))


def with_boundary(side, how):
    """The Laplacian of a grid whose edge is held by rows of the identity, or by a penalty."""
    is_edge = np.ones((side, side))
    is_edge[1:-1, 1:-1] = 0
    edge, inner = sp.diags_array(is_edge.ravel()), sp.diags_array(1 - is_edge.ravel())
    free = 1e4 * laplacian(side * side, grid_edges(side))
    forms = {
        "symmetric": inner @ free @ inner + edge,
        "rows": inner @ free + edge,
        "penalty": free + 1e30 * edge,
    }
    return sp.csr_array(forms[how])


def nearby_points(size, neighbours, rng):
    """With about 5 neighbours, the graph has components of all sizes, and lone vertices."""
    pairs = KDTree(rng.random((size, 2))).query_pairs(
        np.sqrt(neighbours / np.pi / size), output_type="ndarray"
    )
    return laplacian(size, pairs.T, rng.uniform(0.1, 1.0, len(pairs)))


def truss(side):
    """Return the stiffness of a braced square of springs, clamped on one side, and its rigid motions."""
    number = np.arange(side * side).reshape(side, side)
    braces = (number[:-1, :-1], number[1:, 1:]), (number[:-1, 1:], number[1:, :-1])
    ends = np.hstack([grid_edges(side), *([a.ravel(), b.ravel()] for a, b in braces)])
    places = np.stack(np.divmod(number.ravel(), side), axis=1).astype(float)
    along = places[ends[1]] - places[ends[0]]
    columns = np.hstack([2 * end[:, None] + np.arange(2) for end in ends])
    rows = np.repeat(np.arange(len(along)), 4)
    stretch = sp.csr_array((np.hstack([-along, along]).ravel(), (rows, columns.ravel())))
    motions = np.zeros((side * side, 2, 3))
    motions[:, 0, 0] = motions[:, 1, 1] = 1
    motions[:, 0, 2], motions[:, 1, 2] = -places[:, 1], places[:, 0]
    free = slice(2 * side, None)
    return sp.csr_array((stretch.T @ stretch)[free, free]), motions.reshape(-1, 3)[free]
