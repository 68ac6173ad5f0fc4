"""Arrays in awkward layouts, and a way to run at a chosen number of threads."""

import contextlib

import numpy as np

import numr as nr


def scattered(rng, values):
    """Return the same values in a view with shuffled, stepped, reversed and offset axes."""
    order = rng.permutation(values.ndim) if rng.random() < 0.5 else np.arange(values.ndim)
    steps = rng.choice([1, 1, 1, -1, 2, -3], values.ndim).tolist()
    margins = rng.integers(0, 2, values.ndim).tolist()
    lengths = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    room = np.zeros([n + 2 * margin for n, margin in zip(lengths, margins, strict=True)], values.dtype)
    inner = room[(*(slice(margin, margin + n) for n, margin in zip(lengths, margins, strict=True)), ...)]
    view = inner[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view


def random_shape(rng, most_elements):
    """Return a shape whose lengths lie around the kernels' vector, tile and leaf sizes."""
    lengths = [1, 2, 3, 7, 8, 15, 16, 17, 24, 47, 48, 64, 65, 130, 257, 1030, 4096, 4100, 8200, 20001]
    while True:
        shape = tuple(rng.choice(lengths, rng.integers(1, 5)).tolist())
        if np.prod(shape) <= most_elements:
            return shape


@contextlib.contextmanager
def threads(count):
    before = nr.get_num_threads()
    nr.set_num_threads(count)
    try:
        yield
    finally:
        nr.set_num_threads(before)
