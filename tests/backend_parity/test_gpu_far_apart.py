"""Views whose elements are over 4 GiB apart, so that an offset which lost its upper half shows."""

import numpy as np
import pytest

import numr as nr
from numr.nn import conv2d
from tests.support.gpu import cuda
from tests.support.gpu.devices import settings

ORDER, PITCH = 70, 1 << 24


def convolved(xp, a):
    """The rows are the channels of an image of 7 x 10."""
    image, filters = a.reshape(ORDER, 7, 10), a[:, :, None, None]
    return conv2d(image, filters) if xp is nr else np.tensordot(a, image, 1)


CALLS = {
    "map": lambda xp, a: a + a.T,
    "reduce": lambda xp, a: a.sum(0) + a.sum(1),
    "scan": lambda xp, a: a.cumsum(0) + a.cumsum(1),
    "sort": lambda xp, a: xp.sort(a, 0) + xp.sort(a, 1),
    "gather": lambda xp, a: a[a[0].argsort()],
    "scatter": lambda xp, a: (xp.add.at(a, a[0].argsort(), 1), a)[1],
    "mask": lambda xp, a: a[a > 0],
    "search": lambda xp, a: xp.searchsorted(xp.sort(a[0]), a),
    "gemm": lambda xp, a: a @ a + a.T @ a.T,
    "convolution": convolved,
    "fft": lambda xp, a: xp.fft.fft(a, axis=0) + xp.fft.fft(a, axis=1),
    "solve": lambda xp, a: xp.linalg.solve(a, a.T),
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "qr": lambda xp, a: xp.linalg.qr(a, "r"),
    "eigh": lambda xp, a: xp.linalg.eigvalsh(a),
    "svd": lambda xp, a: xp.linalg.svdvals(a),
}


@pytest.mark.full
def test_each_primitive(gpu, monkeypatch):
    if cuda.STAND_IN:
        monkeypatch.setattr(cuda.STAND_IN, "capacity", 6 << 30)
    far = nr.empty((ORDER, PITCH), "float32", device=gpu)[:, :ORDER]
    for name, call in CALLS.items():
        near = (np.random.default_rng(0).standard_normal(far.shape) + 30 * np.eye(ORDER)).astype("float32")
        far[...] = near
        found, expected = call(nr, far).to_numpy(), call(np, near)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max(), err_msg=name)
    del far
    settings(gpu).empty_cache(gpu)
