"""Small hard matrices, and their functions in many digits."""

import mpmath
import numpy as np

DIGITS = 60


def precisely(function, a):
    """Return `function` of an mpmath matrix, rounded to complex128."""
    with mpmath.workdps(DIGITS):
        return np.array(function(mpmath.matrix(np.asarray(a, complex).tolist())).tolist(), complex)


def by_eigenvalues(function, a):
    """Return f(A) by its eigenvectors, after a nudge far below rounding that makes Jordan blocks distinct."""
    with mpmath.workdps(5 * DIGITS):
        matrix = mpmath.matrix(np.asarray(a, complex).tolist())
        matrix += mpmath.diag([(at + 1) * mpmath.mpf(10) ** -40 for at in range(len(a))])
        values, vectors = mpmath.eig(matrix)
        values = [mpmath.chop(value, mpmath.mpf(10) ** -100) for value in values]
        return np.array((vectors * mpmath.diag([*map(function, values)]) * vectors**-1).tolist(), complex)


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


def assert_as_accurate(ours, theirs, on_average=1):
    """Errors scatter with the rounding: each may be 8 times the peer's, but not so their geometric mean."""
    ratios = {name: max(ours[name], 2) / max(theirs[name], 2) for name in ours}
    assert not (worse := {name: ratio for name, ratio in ratios.items() if not ratio <= 8}), worse
    assert (mean := np.exp(np.mean(np.log(list(ratios.values()))))) <= on_average, mean
