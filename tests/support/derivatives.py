"""Judging a function's derivatives by central differences, and by the identity of adjoints."""

import numpy as np

import numr as nr
from tests.support.cases import leaves

#: Of the largest element. Differences of step 1e-6 are good to about 1e-9, and a wrong rule is not.
TOLERANCE = 1e-6


def inexact(result):
    return [x for x in leaves(result) if isinstance(x, nr.Array) and x.dtype.kind in "fc"]


def directions(arrays, seed):
    rng = np.random.default_rng(seed)
    drawn = (rng.uniform(-1, 1, (2, *x.shape)) for x in arrays)
    return [
        nr.array(real + 1j * imag if x.dtype.kind == "c" else real, x.dtype).to_device(x.device)
        for x, (real, imag) in zip(arrays, drawn, strict=True)
    ]


def _values(x):
    return np.asarray(x.to_numpy(), complex)


def _inner(first, second):
    """Return the real inner product of the finite terms, and the sum of their sizes."""
    terms = np.concatenate(
        [(_values(a).conj() * _values(b)).ravel() for a, b in zip(first, second, strict=True)]
    )
    return terms.real.sum(), abs(terms).sum()


def _assert_matches_differences(function, arrays, tangents, found, step, what):
    """Return where each output is finite around the point. Elsewhere there is no derivative to judge."""
    ahead, behind = (
        list(map(_values, function(*(x + sign * step * v for x, v in zip(arrays, tangents, strict=True)))))
        for sign in (1, -1)
    )
    finite = [np.isfinite(a) & np.isfinite(b) for a, b in zip(ahead, behind, strict=True)]
    for a, b, kept, ours in zip(ahead, behind, finite, found, strict=True):
        expected = (a[kept] - b[kept]) / (2 * step)
        # The differences' own rounding is some epsilons of the values, over the step.
        allowed = (
            TOLERANCE * abs(expected).max(initial=0) + 100 * 2.0**-52 * abs(a[kept]).max(initial=0) / step
        )
        np.testing.assert_allclose(_values(ours)[kept], expected, rtol=0, atol=allowed, err_msg=what)
    return finite


def assert_derivatives(function, arrays, step=1e-6, order=2):
    """`function(*arrays)` returns a list of arrays. All are of float64 or complex128."""
    # Complex NaNs are ordered by their imaginary parts, so to move those would be to cross a tie.
    tangents = [
        nr.where(nr.isnan(x), v.real, v) if x.dtype.kind == "c" else v
        for x, v in zip(arrays, directions(arrays, 1), strict=True)
    ]
    outputs, found = nr.jvp(function, arrays, tangents)
    for traced, plain in zip(outputs, function(*(x.copy() for x in arrays)), strict=True):
        assert (traced.shape, traced.dtype) == (plain.shape, plain.dtype)
        scale = abs(np.nan_to_num(_values(plain), posinf=0, neginf=0)).max(initial=0)
        np.testing.assert_allclose(_values(traced), _values(plain), rtol=0, atol=1e-12 * scale)
    finite = _assert_matches_differences(
        function, arrays, tangents, found, step, f"{order} orders from the last"
    )
    cotangents = directions(outputs, 2)

    def gradients(*arrays):
        return list(nr.vjp(function, *arrays)[1](cotangents))

    pulled = gradients(*arrays)
    assert [(x.shape, x.dtype) for x in pulled] == [(x.shape, x.dtype) for x in arrays]
    if all(x.all() for x in finite):
        (forward, size), (backward, _) = _inner(found, cotangents), _inner(tangents, pulled)
        assert abs(forward - backward) <= 1e-10 * size, "⟨Jv, w⟩ is not ⟨v, Jᴴw⟩"
    if order > 1:
        assert_derivatives(gradients, arrays, step, order - 1)


def drawn(*shapes, dtype="float64"):
    """Return arrays of these shapes, with parts between -1 and 1."""
    return directions([nr.zeros(shape, dtype) for shape in shapes], 0)
