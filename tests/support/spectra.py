"""Hard Hermitian and tridiagonal matrices, and how their eigenpairs are judged."""

import numpy as np

from tests.support.matrices import adjoint, extreme_scales, gaussian, norm, ratio, wide, with_spectrum

SPECTRAL_LIMIT = 50


def as_dense(d, e):
    return np.diag(d) + np.diag(e, 1) + np.diag(e, -1) if len(d) else np.zeros((0, 0), d.dtype)


def tridiagonal_families(rng, order, dtype):
    eps, rows = float(np.finfo(dtype).eps), np.arange(order)
    ones, noise = np.ones(order), rng.standard_normal((2, order))
    graded = np.geomspace(1, eps**2, order)
    families = {
        "gaussian": noise,
        "zero": (0 * ones, 0 * ones),
        "identity": (ones, 0 * ones),
        "second difference": (2 * ones, -ones),
        "clement": (0 * ones, np.sqrt((rows + 1) * (order - 1 - rows))),
        "wilkinson": (abs(rows - (order - 1) / 2), ones),
        "nearly diagonal": (ones, eps * noise[0]),
        "split": (noise[0], noise[1] * (rows % 4 > 0)),
        "graded down": (graded, graded),
        "graded up": (graded[::-1], graded[::-1]),
        "wild": noise * np.finfo(dtype).tiny ** rng.random((2, order)),
        "zero diagonal": (0 * ones, np.finfo(dtype).tiny ** rng.random(order)),
    }
    for glue in (eps, 50 * eps, eps**0.5):
        families[f"wilkinson glued by {glue:.0e}"] = abs(rows % 11 - 5.0), np.where(rows % 11 == 10, glue, 1)
    families |= {name: noise * scale for name, scale in extreme_scales(dtype).items()}
    return {
        name: (d.astype(dtype), e[: max(order - 1, 0)].astype(dtype)) for name, (d, e) in families.items()
    }


def hermitian_families(rng, order, dtype):
    eps, rows = float(np.finfo(dtype).eps), np.arange(order)
    spectra = {
        "graded": np.geomspace(1, eps, order) * (-1) ** rows,
        "clustered": 1 + eps * rows,
        "two values": rows % 2.0,
        "one large": np.where(rows == 0, 1, eps),
    }
    families = {
        name: with_spectrum(rng, order, order, x, dtype, hermitian=True) for name, x in spectra.items()
    }
    noise, sizes = gaussian(rng, (order, order), dtype), np.geomspace(eps**2, 1, order)
    families |= {
        "dense": noise,
        "ones": np.ones((order, order)),
        "graded rows": noise * sizes * sizes[:, None],
    }
    families |= {f"dense, {name}": noise * scale for name, scale in extreme_scales(dtype).items()}
    phases = np.exp(1j * rng.random((order, order))) if np.dtype(dtype).kind == "c" else 1
    for name, (d, e) in tridiagonal_families(rng, order, np.finfo(dtype).dtype).items():
        families[name] = as_dense(d, e) * np.where(np.eye(order), 1, phases)
    return {name: from_lower(a.astype(dtype)) for name, a in families.items()}


def from_lower(a):
    below = np.tril(a, -1)
    return below + adjoint(below) + a.real * np.eye(a.shape[-1], dtype=a.dtype)


def eigh_ratios(a, values, vectors):
    """Return the ratios of the residual and of orthogonality, for all the eigenpairs or for some."""
    whole, values, vectors = wide(a), wide(values), wide(vectors)
    assert (np.diff(values) >= 0).all()
    return (
        ratio(whole @ vectors - vectors * values, a.dtype, norm(whole), len(a)),
        ratio(np.eye(len(values)) - adjoint(vectors) @ vectors, a.dtype, len(a)),
    )


def svd_ratios(a, u, s, vh):
    u, s, vh, longer = wide(u), wide(s), wide(vh), max(a.shape)
    assert (np.diff(s) <= 0).all()
    assert not np.signbit(s).any()
    return (
        ratio(wide(a) - (u[:, : len(s)] * s) @ vh[: len(s)], a.dtype, norm(wide(a)), longer),
        ratio(np.eye(u.shape[1]) - adjoint(u) @ u, a.dtype, len(u)),
        ratio(np.eye(len(vh)) - vh @ adjoint(vh), a.dtype, vh.shape[1]),
    )


def values_ratio(a, values, ranks=slice(None)):
    """The oracle is `eigh`, since LAPACK's route for values alone fails on some wildly scaled matrices."""
    scale = norm(wide(a)) or 1
    return ratio(
        wide(values)[None] / scale - np.linalg.eigh(wide(a) / scale)[0][ranks], a.dtype, max(len(a), 1)
    )


def is_good(*ratios):
    return all(x < SPECTRAL_LIMIT for x in ratios)
