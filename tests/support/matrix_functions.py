"""Small hard matrices, and their functions in many digits."""

from functools import cache

import mpmath
import numpy as np

DIGITS = 60


def precisely(function, a):
    """Return `function` of an mpmath matrix, rounded to complex128."""
    with mpmath.workdps(DIGITS):
        return np.array(function(mpmath.matrix(np.asarray(a, complex).tolist())).tolist(), complex)


@cache
def _eigenvectors(rows):
    matrix = mpmath.matrix(rows) + mpmath.diag([(at + 1) * mpmath.mpf(10) ** -40 for at in range(len(rows))])
    values, vectors = mpmath.eig(matrix)
    return [mpmath.chop(value, mpmath.mpf(10) ** -100) for value in values], vectors, vectors**-1


def by_eigenvalues(function, a):
    """Return f(A) by its eigenvectors, after a nudge far below rounding that makes Jordan blocks distinct."""
    with mpmath.workdps(5 * DIGITS):
        values, vectors, inverse = _eigenvectors(tuple(map(tuple, np.asarray(a, complex).tolist())))
        return np.array((vectors * mpmath.diag([*map(function, values)]) * inverse).tolist(), complex)


def error(ours, exact):
    """Return the relative error in the 1-norm, in epsilons of the result's dtype."""
    ours = np.asarray(ours)
    return np.linalg.norm(ours - exact, 1) / np.linalg.norm(exact, 1) / np.finfo(ours.dtype).eps


def rotated(t, seed=0):
    """Return a dense matrix with the Schur form `t`."""
    q, _ = np.linalg.qr(np.random.default_rng(seed).standard_normal(np.shape(t)))
    return q @ t @ q.T


def jordan(order, value):
    return value * np.eye(order) + np.eye(order, k=1)


def assert_as_accurate(ours, theirs, scatter):
    """An error above 10 epsilons may be `scatter` times the peer's, but not so the geometric mean of all."""
    assert not (worse := {k: x for k, x in ours.items() if not x <= max(10, scatter * theirs[k])}), worse
    ratios = [max(ours[name], 2) / max(theirs[name], 2) for name in ours]
    assert (mean := np.exp(np.mean(np.log(ratios)))) <= 1, mean
