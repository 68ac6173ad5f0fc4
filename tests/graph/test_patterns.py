"""Plans of convolutions, poolings and norms: what they recognise, and what they must leave alone."""

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.lib.stride_tricks import sliding_window_view as windows
from tests.support.cases import assert_close, leaves

IMAGES, FILTERS, CHANNELS = (2, 3, 9, 12), (4, 3, 3, 2), (3, 1, 1)
BORDER = (0, 0), (0, 0), (1, 1), (1, 1)
SLOW = pytest.mark.full


def drawn(*shapes):
    rng = np.random.default_rng(0)
    return [nr.asarray(rng.uniform(0.1, 2, x) * rng.choice([-1, 1], x), "float32") for x in shapes]


def assert_same(plan, function, arrays):
    for ours, eager in zip(leaves(plan(*arrays)), leaves(function(*arrays)), strict=True):
        assert ours.flags.c_contiguous
        assert_close(ours, eager, 16)


def planned(function, *shapes):
    """Return the plan, once it has given the function's results, even from infinities and NaNs."""
    arrays = drawn(*shapes)
    plan = nr.graph.record(function, *arrays).compile()
    assert_same(plan, function, arrays)
    for at, x in enumerate(arrays):
        spoilt = np.array(x)
        spoilt.flat[[0, x.size // 2, -1]] = np.inf, np.nan, -np.inf
        assert_same(plan, function, [*arrays[:at], nr.asarray(spoilt), *arrays[at + 1 :]])
    return plan


def work(plan):
    return [", ".join(step.operations) for step in plan.steps if step.kind != "view"]


def patches(x):
    return windows(x, (3, 2), (2, 3))


def by_einsum(x, w):
    return nr.einsum("nchwij,fcij->nfhw", patches(nr.pad(x, BORDER))[:, :, ::2, ::2], w)


def by_columns(x, w, b=0.0):
    columns = patches(x).transpose(0, 2, 3, 1, 4, 5).reshape(-1, 18)
    return (columns @ w.reshape(4, -1).T + b).reshape(2, 7, 11, 4).transpose(0, 3, 1, 2)


def by_assignment(x, w):
    padded = nr.zeros((2, 3, 12, 13), "float32")
    padded[:, :, 2:-1, 1:] = x
    return nr.tensordot(patches(padded), w, ([1, 4, 5], [1, 2, 3])).transpose(0, 3, 1, 2)


def grouped(x, w):
    return nr.einsum("ngchwij,gfcij->ngfhw", patches(x).reshape(2, 2, 3, 7, 11, 3, 2), w)


CONVOLUTIONS = {
    "einsum": (by_einsum, IMAGES, FILTERS),
    "tensordot": (by_assignment, IMAGES, FILTERS),
    "groups": (grouped, (2, 6, 9, 12), (2, 4, 3, 3, 2)),
    "depthwise": (lambda x, w: nr.einsum("nchwij,cij->nchw", patches(x), w), IMAGES, (3, 3, 2)),
    "dilated": (lambda x, w: (windows(x, (5, 4))[1:, 2::3, ::2, ::3] * w).sum((2, 3)), (19, 22), (3, 2)),
    "a line": (lambda x, w: windows(x, 3) @ w, (40,), (3,)),
    "an axis at a time": (
        lambda x, w: nr.einsum("chwij,fcij->fhw", windows(windows(x, 3, 1), 2, 2), w),
        IMAGES[1:],
        FILTERS,
    ),
}


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[SLOW] * (x in ("depthwise", "dilated", "a line"))) for x in CONVOLUTIONS]
)
def test_products_of_windows_are_one_convolution(name):
    plan = planned(*CONVOLUTIONS[name])
    assert work(plan) == ["convolution"]
    assert plan.peak_bytes == plan(*drawn(*CONVOLUTIONS[name][1:])).nbytes


def test_maps_between_the_product_and_its_layout_are_the_epilogue():
    plan = planned(lambda x, w, b: nr.maximum(by_columns(x, w, b), 0), IMAGES, FILTERS, (4,))
    assert len(work(plan)) == 1
    assert "= convolution, assignment, add, maximum (" in plan.describe()


def test_channels_last():
    def function(x, w):
        return nr.einsum("nhwcij,ijcf->nhwf", windows(x, (3, 2), (1, 2)), w)

    assert work(planned(function, (2, 9, 12, 3), (3, 2, 3, 4)))[-2:] == ["convolution", "assignment"]


def test_an_exact_plan_keeps_the_matrix_of_windows():
    with nr.numerics("exact"):
        assert "matmul" in work(nr.graph.record(by_einsum, *drawn(IMAGES, FILTERS)).compile())


def test_the_gradient_of_the_weights_needs_no_matrix_of_windows():
    plan = planned(nr.grad(lambda w, x, y: (by_einsum(x, w) * y).sum()), FILTERS, IMAGES, (2, 4, 5, 7))
    assert "convolution_weights" in work(plan)
    assert "matmul" not in work(plan)


@SLOW
def test_gradients_through_every_pattern():
    def loss(x, w):
        y = by_einsum(x, w)
        y = (y - y.mean((0, 2, 3), keepdims=True)) / nr.sqrt(y.var((0, 2, 3), keepdims=True) + 1e-5)
        return (nr.maximum(y, 0)[..., 1:, 1:].reshape(2, 4, 2, 2, 3, 2).max((3, 5)) ** 2).sum()

    function, arrays = nr.value_and_grad(loss, (0, 1)), drawn(IMAGES, FILTERS)
    plan = nr.graph.record(function, *arrays).compile()
    assert {"convolution", "max_pool"} <= {*work(plan)}
    assert_same(plan, function, arrays)


@pytest.mark.parametrize(
    ("function", "weights"),
    [
        pytest.param(lambda x, w: (patches(x) * w).sum((1, 4, 5)), (3, 7, 11, 3, 2), id="unshared weights"),
        pytest.param(lambda x, w: (patches(x)[..., ::-1] * w).sum((4, 5)), (3, 2), id="backward"),
        pytest.param(lambda x, w: (patches(x) * w).max((4, 5)), (3, 2), id="no sum", marks=SLOW),
        pytest.param(lambda x, w: (patches(x) * w).sum((4, 5)), (3, 1), id="no weight for a tap"),
        pytest.param(lambda x, w: (windows(x, (2, 2, 2), (1, 2, 3)) * w).sum((4, 5, 6)), (2, 2, 2), id="3-d"),
        pytest.param(lambda x, w: patches(x).reshape(-1, 4) @ w, (4,), id="rows that cut windows"),
    ],
)
def test_what_is_no_convolution_is_left_alone(function, weights):
    assert "convolution" not in planned(function, IMAGES, weights).describe()


@pytest.mark.parametrize("padding", [{"constant_values": 1.0}, pytest.param({"mode": "edge"}, marks=SLOW)])
def test_padding_that_is_not_zeros_is_kept(padding):
    def function(x, w):
        return nr.einsum("nchwij,fcij->nfhw", patches(nr.pad(x, BORDER, **padding)), w)

    *padded, last = work(planned(function, IMAGES, FILTERS))
    assert (bool(padded), last) == (True, "convolution")


def block(x, w, bias, scale, shift, mean, deviation):
    y = nn.batch_norm(nn.conv2d(x, w, bias, padding=1), mean, deviation**2, scale, shift)
    return nn.relu(y + x)


BLOCK = IMAGES, (3, 3, 3, 3), *[(3,)] * 5


def test_a_block_of_a_residual_network_is_one_large_kernel():
    plan = planned(block, *BLOCK)
    assert work(plan)[-1] == "convolution, normalize, add, relu"
    assert plan.peak_bytes < 1.1 * 4 * np.prod(IMAGES)


def test_an_epilogue_passes_through_a_lines_reshapes():
    plan = planned(lambda x, w, b: nr.maximum(nn.conv1d(x, w) + b[:, None], 0), (2, 3, 12), (4, 3, 2), (4,))
    assert work(plan) == ["convolution, add, maximum"]


def test_a_result_that_is_read_twice_takes_no_epilogue():
    plan = planned(lambda x, w: ((y := nn.conv2d(x, w)), nn.relu(y)), IMAGES, FILTERS)
    assert work(plan) == ["convolution", "relu"]


def blocks(x):
    return x.reshape(2, 3, 4, 2, 6, 2)


def overlapping(x, filler):
    return windows(nr.pad(x, BORDER, constant_values=filler), (3, 3), (2, 3))[:, :, ::2, ::2]


POOLINGS = {
    "blocks": (lambda x: blocks(x).max((3, 5)), ["max_pool"]),
    "an axis at a time": (lambda x: blocks(x).max(5).max(3), ["max_pool"]),
    "gathered blocks": (lambda x: blocks(x).swapaxes(3, 4).reshape(2, 3, 24, 4).max(-1), ["max_pool"]),
    "means": (lambda x: blocks(x).mean((3, 5), keepdims=True), ["avg_pool"]),
    "padded windows": (lambda x: overlapping(x, -np.inf).max((4, 5)), ["max_pool"]),
    "zeros that may win": (lambda x: overlapping(x, 0).max((4, 5)), ["write", "max_pool"]),
    "a relu first": (lambda x: nn.max_pool2d(nn.relu(x), 2), ["max_pool", "relu"]),
    "a maximum first": (lambda x: blocks(nr.maximum(x, 0)).max((3, 5)), ["max_pool", "maximum"]),
    "a relu that is kept": (lambda x: (y := nn.relu(x), nn.max_pool2d(y, 2)), ["relu", "max_pool"]),
    "the channels too": (lambda x: blocks(x).max((1, 3, 5)), ["max"]),
    "an initial value": (lambda x: blocks(x).max((3, 5), initial=1), ["max"]),
    "whole planes": (lambda x: x.reshape(6, -1).max(1), ["max"]),
}


@pytest.mark.parametrize("name", POOLINGS)
def test_poolings(name):
    function, expected = POOLINGS[name]
    assert work(planned(function, (2, 3, 8, 12))) == expected


def test_a_relu_before_a_pooling_costs_its_gradient_no_pass_either():
    step = nr.grad(lambda x, g: (nn.max_pool2d(nn.relu(x - 1), 3, 2, 1) * g).sum())
    plan = planned(step, (2, 3, 8, 12), (2, 3, 4, 6))
    assert work(plan)[-1] == "max_pool_gradient"
    plan = planned(nr.grad(lambda x: nn.max_pool2d(nn.relu(x), 3, 2, 1).sum()), (2, 3, 8, 12))
    assert [plan.specs[x.outputs[0]].shape for x in plan.steps].count((2, 3, 8, 12)) == 1


def by_hand(x, w, b):
    mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
    return nr.maximum((x - mean) / nr.sqrt(variance + 1e-5) * w + b, 0)


def by_squares(x, w, b):
    centred = x - x.mean((0, 2, 3), keepdims=True)
    return nr.maximum(centred / nr.sqrt((centred**2).mean((0, 2, 3), keepdims=True) + 1e-5) * w + b, 0)


@pytest.mark.parametrize("function", [by_hand, by_squares])
def test_a_norm_by_hand_is_one_pass_for_the_moments_and_one_map(function):
    plan = planned(function, IMAGES, CHANNELS, CHANNELS)
    large = [x for x in plan.steps if any(plan.specs[at].shape == IMAGES for at in x.inputs)]
    assert [x.kind for x in large] == ["reduce", "map"]
    assert large[0].operations == ("mean", "var")


def test_a_mean_beside_a_variance_may_be_infinite():
    plan = planned(lambda x: (x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3))), IMAGES)
    assert work(plan)[0] == "mean, var"


def test_moments_of_other_axes_are_left_apart():
    assert work(planned(lambda x: (x.mean(0), x.var(1)), (5, 5))) == ["mean", "var"]


def test_a_batch_norm_takes_its_activation():
    plan = planned(lambda x, w: nn.relu(nn.batch_norm(x, None, None, w, w, training=True)), IMAGES, (3,))
    assert work(plan) == ["batch_norm_training, relu"]


def test_a_launch_that_the_backend_declines_is_composed():
    assert work(planned(lambda x: nn.max_pool2d(x, 8) + 1, IMAGES)) == ["max_pool", "add"]


def trained(x, w):
    return nn.max_pool2d(nn.relu(nn.batch_norm(x, None, None, w, w, training=True)), 3, 2, 1).sum()


@SLOW
@pytest.mark.parametrize(
    ("function", "shapes", "expected"),
    [
        (block, BLOCK, "convolution, normalize, add, relu"),
        (by_einsum, (IMAGES, FILTERS), "convolution"),
        (by_hand, (IMAGES, CHANNELS, CHANNELS), "mean, var"),
        (nr.grad(trained, (0, 1)), (IMAGES, (3,)), "mean, var"),
    ],
)
def test_on_a_gpu(gpu, function, shapes, expected):
    arrays = drawn(*shapes)
    moved = [x.to_device(gpu) for x in arrays]
    plan = nr.graph.record(function, *moved).compile()
    assert expected in work(plan)
    for _ in range(3):  # CUDA captures the second call, and replays the third
        for ours, on_cpu in zip(leaves(plan(*moved)), leaves(function(*arrays)), strict=True):
            assert_close(ours, on_cpu, 64)


def test_the_padding_of_a_pooling_may_be_bfloat16():
    def pooled(x):
        return windows(nr.pad(x, 1, constant_values=-np.inf), 3).max(-1)

    x = nr.asarray([-3.0, -5.0, -4.0, -1.0], "bfloat16")
    assert nr.compile(pooled)(x).tolist() == [-3, -3, -1, -1]
