"""What the GPU tests of sorting and indexing share."""

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls


@pytest.fixture
def tune(monkeypatch):
    """`tune(module, NAME=value)` changes cut-offs until the test ends."""

    def change(module, **values):
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
        forget_prepared_calls()

    yield change
    forget_prepared_calls()


def any_bits(rng, shape, dtype):
    """Return values drawn evenly over their bit patterns."""
    kind = nr.dtype(dtype).dtype
    if kind.kind == "b":
        return rng.random(shape) < 0.5
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * kind.itemsize), kind).reshape(shape).copy()


def awkward(rng, values, device):
    """Return the values on the device, in a view with shuffled, stepped, reversed and offset axes."""
    order, steps = rng.permutation(values.ndim), rng.choice([1, 1, -1, 2], values.ndim).tolist()
    turned = values.transpose(order)
    room = np.zeros([1 + n * abs(step) for n, step in zip(turned.shape, steps, strict=True)], values.dtype)
    inner, stepped = (slice(1, None),) * values.ndim, tuple(slice(None, None, step) for step in steps)
    room[inner][stepped] = turned
    return nr.asarray(room, device=device)[inner][stepped].transpose(np.argsort(order).tolist())


def assert_same_bits(ours, expected):
    actual, expected = np.asarray(ours.to_device("cpu")), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(*(np.frombuffer(x.tobytes(), np.uint8) for x in (actual, expected)))
