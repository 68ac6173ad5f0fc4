import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.cpu.dense.qz import launch
from numr.linalg.pencils import pencil_eig
from tests.support.matrices import (
    DTYPES,
    TINY_BLOCKS,
    adjoint,
    gaussian,
    general_families,
    norm,
    ratio,
    tuned,
    wide,
)

LIMIT = 20


def pencils(order, dtype):
    rng, eye = np.random.default_rng(order), np.eye(order)
    one, other = (general_families(rng, order, order, dtype) for _ in range(2))
    a, b, shift = one["gaussian"], other["gaussian"], one["cyclic shift"]
    u, v = (np.linalg.qr(wide(gaussian(rng, (order, order), dtype))).Q for _ in range(2))
    kept, grades = np.arange(order) % 3 != 1, np.geomspace(1, np.finfo(dtype).tiny ** 0.45, order)
    families = {
        **{f"{name}, gaussian": (x, b) for name, x in one.items()},
        **{f"gaussian, {name}": (a, x) for name, x in other.items()},
        **{f"{name}, identity": (x, eye) for name, x in one.items()},
        **{f"both {name}": (one[name], other[name]) for name in one},
        "huge, tiny": (one["near overflow"], other["near underflow"]),
        "tiny, huge": (one["near underflow"], other["near overflow"]),
        "equal": (a, a),
        "reversed shift": (eye[::-1], 3 * shift[::-1]),
        "opposite shifts": (shift, shift.T),
        "hidden jordan": (u @ one["jordan"] @ v, u @ v),
        "jordan at infinity": (u @ v, u @ np.eye(order, k=1) @ v),
        "lower nilpotent": (np.eye(order, k=-1), np.eye(order, k=1)),
        "shared null rows": (a * kept[:, None], b * kept[:, None]),
        "hidden singular": (u @ (a * kept) @ v, u @ (b * kept) @ v),
        "zeros on the diagonal": (np.triu(a, -1), np.triu(b, 1) + np.diag(kept)),
        "skew": (np.eye(order, k=1) - np.eye(order, k=-1), eye),
        "steep": (a * grades * grades[:, None], b),
        "both steep": (a * grades * grades[:, None], b * grades[::-1] * grades[:, None]),
        "signs": tuple(rng.integers(-1, 2, (2, order, order))),
    }
    return {name: (x.astype(dtype), y.astype(dtype)) for name, (x, y) in families.items()}


def check_form(a, b, result):
    s, t, q, z = map(wide, result)
    order, pairs = len(a), np.flatnonzero(np.diag(s, -1))
    for given, form in ((a, s), (b, t)):
        assert ratio(wide(given) - q @ form @ adjoint(z), a.dtype, norm(wide(given)), order) < LIMIT
    for basis in (q, z):
        assert ratio(np.eye(order) - adjoint(basis) @ basis, a.dtype, order) < LIMIT
    assert not np.tril(s, -1 if s.dtype.kind == "c" else -2).any()
    assert not np.tril(t, -1).any()
    assert np.array_equal(np.diag(t), abs(np.diag(t)))
    assert (np.diff(pairs) > 1).all()
    for at in pairs:
        (p, x), (y, r) = s[at : at + 2, at : at + 2] / abs(s[at : at + 2, at : at + 2]).max()
        assert t[at, at + 1] == 0
        assert t[at + 1, at + 1] > 0
        share = t[at + 1, at + 1] / t[at, at]
        assert (p * share - r) ** 2 < -4 * x * y * share * (1 + 1e-9) + (1e-15 * r) ** 2


def check_vectors(a, b, values, left, right):
    sizes = [norm(wide(x)) or 1 for x in (a, b)]
    alpha, beta = (x / size for x, size in zip(wide(values), sizes, strict=True))
    largest = np.maximum(np.maximum(abs(alpha), abs(beta)), 1e-300)
    alpha, beta, x, y = alpha / largest, beta / largest, wide(a) / sizes[0], wide(b) / sizes[1]
    left, right = wide(left), wide(right)
    assert ratio(x @ right * beta - y @ right * alpha, a.dtype, norm(right)) < LIMIT
    residual = adjoint(x) @ left * beta.conj() - adjoint(y) @ left * alpha.conj()
    assert ratio(residual, a.dtype, norm(left)) < LIMIT
    for vectors in (left, right):
        assert abs(np.linalg.norm(vectors, axis=0) - 1).max() < LIMIT * np.finfo(a.dtype).eps


def solve(a, b):
    return pencil_eig("eig", a, b, True, True, True, False)


def check_families(order, dtype):
    for name, (a, b) in pencils(order, dtype).items():
        try:
            check_form(a, b, nr.linalg.qz(a, b))
            check_vectors(a, b, *solve(a, b))
        except (AssertionError, nr.linalg.LinAlgError) as error:
            error.add_note(name)
            raise


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [1, 2, 3, 4, 5, 7, 8, 9, 10, 14, 15, 16, 17, 33, 50])
def test_hard_pencils(order, dtype):
    check_families(order, dtype)
