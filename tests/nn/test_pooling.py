"""Pooling and its gradients, against windows taken one at a time."""

import numpy as np
import pytest

import numr as nr
from numr import nn
from tests.support import pooling as plainly
from tests.support.cases import assert_close

FULL = pytest.mark.full
#: The size, the stride, the padding and the dilation. The second has too long a stride for a kernel.
WINDOWS = [
    ((3, 3), (2, 2), (1, 1), (1, 1)),
    pytest.param(((6, 2), (5, 3), (2, 1), (1, 2)), marks=FULL),
    pytest.param(((2, 2), (2, 2), (0, 0), (1, 1)), marks=FULL),
    pytest.param(((2, 4), (3, 1), (1, 2), (2, 1)), marks=FULL),
    pytest.param(((1, 2), (1, 3), (0, 0), (1, 2)), marks=FULL),
    pytest.param(((4, 3), (1, 4), (0, 1), (1, 1)), marks=FULL),
]
#: Several planes to a task, several bands to a plane, and rows that need only a short vector.
SHAPES = [(3, 5, 7, 36), (1, 70, 67), pytest.param((40, 2, 6, 6), marks=FULL)]


def with_gradient(function, x):
    y, pull_back = nr.vjp(function, nr.asarray(x))
    g = np.random.default_rng(1).integers(1, 9, y.shape).astype(x.dtype)
    return y, g, pull_back(nr.asarray(g))[0]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("windows", WINDOWS)
def test_the_first_maximum_or_nan_wins_and_padding_never_does(windows, shape):
    elements, odds = np.float32([-np.inf, -1, 0, 2, np.nan]), [0.5, 0.2, 0.15, 0.1, 0.05]
    x = np.random.default_rng(0).choice(elements, shape, p=odds)
    for ceil_mode in (False, True):
        values, indices = plainly.maxima(x, *windows, ceil_mode)
        y, g, gradient = with_gradient(lambda x, mode=ceil_mode: nn.max_pool2d(x, *windows, mode), x)
        assert_close(y, values, 0)
        assert_close(nn.max_pool2d(x, *windows, ceil_mode, return_indices=True)[1], indices, 0)
        assert_close(gradient, plainly.max_gradient(x, g, indices), 0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("windows", WINDOWS)
def test_averages(windows, shape):
    x = np.random.default_rng(0).standard_normal(shape, "float32")
    for choices in ((False, True), (True, True), (True, False)):
        arguments = *windows[:3], *choices
        y, g, gradient = with_gradient(lambda x, given=arguments: nn.avg_pool2d(x, *given), x)
        assert_close(y, plainly.averages(x, *arguments), 4)
        assert_close(gradient, plainly.average_gradient(x, g, *arguments), 4)


@FULL
def test_an_infinite_gradient_reaches_only_the_winner():
    for stride in (2, 5):
        _, pull_back = nr.vjp(
            lambda x, stride=stride: nn.max_pool1d(x, 2, stride), nr.asarray([[1.0, 2, 0, 0, 0]])
        )
        g = nr.asarray([[np.inf, 0][: 2 if stride == 2 else 1]])
        assert pull_back(g)[0].tolist() == [[0, np.inf, 0, 0, 0]]


def test_any_strides_and_any_threads_give_the_same_bits():
    x = nr.asarray(np.random.default_rng(0).standard_normal((2, 150, 150, 3), "float32")).transpose(
        0, 3, 1, 2
    )
    step = nr.grad(lambda x: nn.max_pool2d(x, 3, 2, 1).sum() + (nn.avg_pool2d(x, 3, 2, 1) ** 2).sum())
    expected, threads = step(x.copy()), nr.get_num_threads()
    try:
        nr.set_num_threads(3)
        assert step(x).tobytes() == expected.tobytes()
    finally:
        nr.set_num_threads(threads)


def test_an_empty_batch():
    x = nr.zeros((0, 3, 4, 6), "float32")
    for pool in (nn.max_pool2d, nn.avg_pool2d, nn.adaptive_avg_pool2d):
        y, pull_back = nr.vjp(
            lambda x, pool=pool: pool(x, (2, 3) if pool is nn.adaptive_avg_pool2d else 2), x
        )
        assert (y.shape, pull_back(y)[0].shape) == ((0, 3, 2, 3), x.shape)


@FULL
def test_dtypes_and_divisors():
    assert nn.max_pool1d(np.int8([[-128, -128, 5]]), 2, padding=1).tolist() == [[-128, 5]]
    assert nn.avg_pool1d(np.int8([[127, 126]]), 2).tolist() == [[126.5]]
    assert nn.avg_pool1d(nr.ones((1, 3000), "float16"), 3000).tolist() == [[1]]
    assert nn.avg_pool2d(nr.ones((1, 2, 2), "float32"), 2, divisor_override=-8).tolist() == [[[-0.5]]]
    assert nn.max_pool1d([[1, 3, 9]], 2, 2**31 - 1).tolist() == [[3]]


@pytest.mark.parametrize("size", [1, (3, 2), *(pytest.param(x, marks=FULL) for x in ((None, 4), (7, 9)))])
def test_adaptive_windows(size):
    x = np.random.default_rng(0).standard_normal((2, 6, 6), "float32")
    y = nn.adaptive_avg_pool2d(x, size)
    assert y.shape[1:] == {1: (1, 1), (None, 4): (6, 4)}.get(size, size)
    assert_close(y, plainly.adaptive_averages(x, *y.shape[1:]), 4)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: nn.max_pool2d(x[0], 2), ValueError, r"max_pool2d: the input must be .* \(4, 4\)"),
        (lambda x: nn.avg_pool1d(x[..., :0], 1), ValueError, "no elements to pool"),
        (lambda x: nn.max_pool2d(x, (2, 5)), ValueError, r"no window of kernel_size \(2, 5\)"),
        (lambda x: nn.max_pool2d(x, 0), ValueError, "kernel_size must be at least 1"),
        (lambda x: nn.max_pool2d(x, 2, (1, 1, 1)), ValueError, "stride must be one integer or two"),
        (lambda x: nn.max_pool2d(x, 2.0), TypeError, "kernel_size"),
        (lambda x: nn.avg_pool2d(x, 3, padding=2), ValueError, "more than half"),
        (lambda x: nn.max_pool1d(x, 2, 1, 1, 5), ValueError, "steps over all"),
        (lambda x: nn.avg_pool2d(x, 2, divisor_override=0), ValueError, "divisor_override"),
        (lambda x: nn.adaptive_avg_pool2d(x, (2, -1)), ValueError, "output_size must be at least 1"),
        (lambda x: nn.max_pool2d(x * 1j, 2), TypeError, "must be real"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(nr.zeros((2, 4, 4)))
