"""Hard general matrices, and how their Schur forms and eigenvectors are judged."""

import numpy as np

from tests.support.matrices import adjoint, gaussian, general_families, norm, ratio, wide
from tests.support.spectra import as_dense, tridiagonal_families

SCHUR_LIMIT = 20


def nonsymmetric_families(rng, order, dtype):
    eps, rows, eye = float(np.finfo(dtype).eps), np.arange(order), np.eye(order)
    noise = gaussian(rng, (order, order), dtype)
    unitary, shuffle = np.linalg.qr(wide(noise)).Q, rng.permutation(order)
    turns = np.kron(np.eye(order), [[0, 1], [-1, 0]])[:order, :order]
    graded = np.geomspace(1, eps**2, order)
    hidden = {
        "jordan": eye + np.eye(order, k=1),
        "nilpotent": np.eye(order, k=1),
        "graded spectrum": np.diag(np.geomspace(1, eps, order)) + np.triu(noise, 1),
        "clustered spectrum": np.diag(1 + eps * rows) + np.triu(noise, 1),
        "one pair": turns,
        "one defective pair": turns + np.eye(order, k=2),
    }
    families = general_families(rng, order, order, dtype)
    families |= {f"hidden {name}": unitary @ t @ adjoint(unitary) for name, t in hidden.items()}
    families |= {
        "lower jordan": np.eye(order, k=-1),
        "defective pairs": hidden["one defective pair"],
        "unitary": unitary,
        "skew": noise - noise.T,
        "ones": np.ones((order, order)),
        "shuffled triangle": np.triu(noise)[shuffle][:, shuffle],
        "sparse": noise * (rng.random((order, order)) * order < 1.5),
        "permutation": eye[shuffle],
        "companion": np.eye(order, k=-1) + eye[:, :1] * noise[:1],
        "grcar": sum(np.eye(order, k=k) for k in range(4)) - np.eye(order, k=-1),
        "coupled swaps": abs(turns) + 1e-4 * np.roll(eye, 1, axis=0) * (rows % 2),
        "graded down": noise * graded * graded[:, None],
        "graded up": noise * graded[::-1] * graded[::-1, None],
    }
    for name, (d, e) in tridiagonal_families(rng, order, np.finfo(dtype).dtype).items():
        if "glued" in name or name in ("clement", "zero diagonal"):
            families[name] = as_dense(d, e)
    return {name: a.astype(dtype) for name, a in families.items()}


def similarity_ratios(a, t, z):
    t, z, order = wide(t), wide(z), len(a)
    return (
        ratio(wide(a) - z @ t @ adjoint(z), a.dtype, norm(wide(a)), order),
        ratio(np.eye(order) - z @ adjoint(z), a.dtype, order),
    )


def is_schur_form(t):
    """Whether it is triangular, but for real blocks with equal diagonal elements and complex eigenvalues."""
    t = np.asarray(t)
    blocks = np.flatnonzero(t.diagonal(-1))
    if np.tril(t, -2).any() or (blocks.size and t.dtype.kind == "c") or (np.diff(blocks) == 1).any():
        return False
    return all(t[i, i] == t[i + 1, i + 1] and np.sign(t[i, i + 1]) == -np.sign(t[i + 1, i]) for i in blocks)


def eigenvector_ratio(a, values, vectors):
    vectors = wide(vectors)
    return ratio(wide(a) @ vectors - vectors * wide(values), a.dtype, norm(wide(a)), norm(vectors))
