import array_api_strict as strict
import numpy as np
import pytest

import numr as nr
import numr.array_api as xp
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from tests.support.cases import leaves
from tests.support.processes import output_of

#: Each call gets the namespace, a float matrix with ties, and an int64 vector of positions.
CALLS = {
    "ranges": lambda xp, a, i: [
        xp.arange(3),
        xp.arange(1, stop=2, step=0.25),
        xp.linspace(0, 1, num=4, endpoint=False),
    ],
    "fills": lambda xp, a, i: [
        xp.zeros(2),
        xp.ones((1, 2), dtype=xp.int64),
        xp.full(2, True),
        xp.eye(2, 3, k=1),
    ],
    "likes": lambda xp, a, i: [xp.zeros_like(i), xp.ones_like(a), xp.full_like(i, 2, dtype=xp.float64)],
    "empties": lambda xp, a, i: [xp.empty((0, 2)), xp.empty_like(i[:0])],
    "triangles": lambda xp, a, i: [xp.tril(a, k=-1), xp.triu(a, k=1), xp.meshgrid(i, i[:2], indexing="ij")],
    "conversions": lambda xp, a, i: [
        xp.astype(i, xp.float64),
        xp.asarray([1], dtype=xp.float64),
        xp.from_dlpack(a),
    ],
    "clip": lambda xp, a, i: [xp.clip(a, max=2.0), xp.clip(a, min=a[0, :]), xp.clip(i)],
    "whole": lambda xp, a, i: [xp.floor(i), xp.round(i), xp.pow(i, 2), xp.where(a > 1, a, 0.0)],
    "take": lambda xp, a, i: [xp.take(a, i, axis=1), xp.take(i, i), xp.take_along_axis(a, i[None, :])],
    "products": lambda xp, a, i: [
        xp.tensordot(a, a),
        xp.tensordot(a, a, axes=([0], [0])),
        xp.vecdot(a, a, axis=-2),
    ],
    "joins": lambda xp, a, i: [
        xp.concat([a, a], axis=None),
        xp.stack([a, a], axis=-1),
        xp.unstack(a, axis=1),
    ],
    "axes": lambda xp, a, i: [
        xp.squeeze(xp.expand_dims(a, axis=(0, -1)), axis=0),
        xp.permute_dims(a, axes=(1, 0)),
    ],
    "shapes": lambda xp, a, i: [
        xp.reshape(a, shape=(-1,)),
        xp.broadcast_to(i, shape=(2, 3)),
        xp.tile(i, (2, 1)),
    ],
    "moves": lambda xp, a, i: [xp.flip(a), xp.roll(a, shift=1, axis=1), xp.repeat(a, i, axis=1)],
    "positions": lambda xp, a, i: [xp.argmax(a, axis=1, keepdims=True), xp.argmin(a), xp.nonzero(i)],
    "search": lambda xp, a, i: [
        xp.searchsorted(xp.sort(i), i, side="right"),
        xp.count_nonzero(a),
        xp.isin(i, 2),
    ],
    "sort": lambda xp, a, i: [xp.sort(a, axis=0), xp.sort(a, descending=True), xp.sort(i, descending=True)],
    "argsort": lambda xp, a, i: [
        xp.argsort(a),
        xp.argsort(a, descending=True),
        xp.argsort(a, axis=0, descending=True),
    ],
    "unique": lambda xp, a, i: [
        xp.unique_all(a),
        xp.unique_counts(i).counts,
        xp.unique_inverse(i).inverse_indices,
    ],
    "sums": lambda xp, a, i: [xp.sum(a, axis=0), xp.prod(a, keepdims=True), xp.sum(i, dtype=xp.float64)],
    "scans": lambda xp, a, i: [xp.cumulative_sum(a, axis=1, include_initial=True), xp.cumulative_prod(i)],
    "moments": lambda xp, a, i: [
        xp.mean(a, axis=1),
        xp.var(a, correction=1.5),
        xp.std(a, axis=0, keepdims=True),
    ],
    "extremes": lambda xp, a, i: [xp.max(a, axis=0), xp.min(a), xp.all(a > 0, axis=1), xp.any(a > 0)],
    "diff": lambda xp, a, i: [xp.diff(a, axis=0), xp.diff(i, n=2, prepend=i), xp.diff(i, append=i)],
    "linalg": lambda xp, a, i: [
        xp.linalg.trace(a[None, ...], offset=1),
        xp.linalg.diagonal(a[None, ...]),
        xp.abs(xp.linalg.qr(a).R),
    ],
    "fft": lambda xp, a, i: [
        xp.fft.irfft(xp.fft.rfft(a, n=4, norm="ortho")),
        xp.fft.ifft(xp.fft.fft(a + 0j, axis=0)),
    ],
    "frequencies": lambda xp, a, i: [xp.fft.fftfreq(4, d=0.5, dtype=xp.float32), xp.fft.rfftfreq(5)],
}


@pytest.mark.parametrize("name", CALLS)
def test_results_are_those_of_array_api_strict(name):
    ours, theirs = (
        leaves(CALLS[name](x, x.asarray([[3.0, 0.0, 3.0], [1.0, 0.0, 4.0]]), x.asarray([2, 0, 2])))
        for x in (xp, strict)
    )
    for result, expected in zip(ours, theirs, strict=True):
        assert isinstance(result, nr.Array)
        np.testing.assert_allclose(np.from_dlpack(result), np.from_dlpack(expected), atol=1e-14, strict=True)


def test_sums_of_narrow_integers_widen():
    x = xp.asarray([100, 100], dtype=xp.int8)
    results = xp.sum(x), xp.cumulative_sum(x), xp.linalg.trace(xp.broadcast_to(x, (2, 2)))
    assert [(y.dtype, y.tolist()) for y in results] == [
        (xp.int64, 200),
        (xp.int64, [100, 200]),
        (xp.int64, 200),
    ]


def test_isin_can_be_inverted():
    assert xp.isin(xp.asarray([2, 0]), 2, invert=True).tolist() == [False, True]


def test_an_axis_is_needed_beyond_one_dimension():
    a = xp.zeros((2, 2))
    for call in (lambda: xp.take(a, xp.asarray([0])), lambda: xp.cumulative_sum(a)):
        with pytest.raises(ValueError, match="axis"):
            call()


def test_inspection():
    ours, theirs = xp.__array_namespace_info__(), strict.__array_namespace_info__()
    assert ours.capabilities() == theirs.capabilities()
    for kind in (None, "integral", ("bool", "complex floating")):
        assert sorted(ours.dtypes(kind=kind)) == sorted(theirs.dtypes(kind=kind))
    assert ours.default_dtypes().keys() == theirs.default_dtypes().keys()
    assert ours.default_device() == ours.devices()[0] == xp.zeros(1).device


def test_a_device_without_float64():
    info, x = xp.__array_namespace_info__(), xp.astype(xp.zeros(1), xp.float32, device="pretend")
    assert list(info.dtypes(device=x.device, kind="real floating")) == ["float32"]
    assert info.default_dtypes(device=x.device)["complex floating"] is xp.asarray(1j, device=x.device).dtype


def test_scikit_learn_dispatches_to_numr():
    code = """
        import numpy as np, numr as nr, sklearn
        from sklearn.preprocessing import MinMaxScaler, StandardScaler

        data = np.random.default_rng(0).normal(3, 2, (20, 3))
        data[4, 1] = np.nan
        for scaler in (StandardScaler, MinMaxScaler):
            with sklearn.config_context(array_api_dispatch=True):
                fitted = scaler().fit(nr.array(data))
                scaled = fitted.transform(nr.array(data))
                restored = fitted.inverse_transform(scaled)
            print({type(x).__name__ for x in (fitted.scale_, scaled, restored)})
            np.testing.assert_allclose(scaled, scaler().fit_transform(data), atol=1e-14)
            np.testing.assert_allclose(restored, data, atol=1e-14)
    """
    assert output_of(code, SCIPY_ARRAY_API=1).split() == ["{'Array'}"] * 2
