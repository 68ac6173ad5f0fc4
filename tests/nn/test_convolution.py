"""Convolutions over channels: the CPU's routes, values that are not finite, and bad arguments."""

import signal

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.core.apply import apply, prepared
from numr.core.op import forget_prepared_calls
from numr.core.primitives.windows import Convolution, adding_bias
from numr.cpu.convolution.channels import choices, plans
from numr.scalar import record
from numr.scalar.casts import cast
from numr.scalar.contractions import greatest
from tests.support.alarms import alarms
from tests.support.convolutions import convolved, spread
from tests.support.gpu.convolutions import FACES, Layer, by_numpy
from tests.support.guarded import beside_unreadable_pages
from tests.support.processes import run
from tests.support.strided import scattered, threads

LAYERS = {
    "small images side by side": Layer((11, 16, 7, 7), (32, 16, 3, 3), padding=(1, 1)),
    "bands of rows": Layer((2, 5, 37, 35), (19, 5, 3, 3), padding=(1, 1)),
    "a stride of two": Layer((3, 4, 15, 37), (8, 4, 3, 3), (2, 2), (1, 1)),
    "strides that leave gaps": Layer((3, 5, 11, 62), (8, 5, 1, 2), (3, 5), (0, 1)),
    "dilated groups": Layer((3, 8, 14, 13), (16, 4, 3, 2), (4, 1), (3, 0), (6, 2)),
    "pointwise": Layer((3, 150, 5, 7), (70, 150, 1, 1)),
    "mostly padding": Layer((3, 4, 1, 2), (8, 4, 2, 3), (2, 3), (4, 5)),
    "depthwise": Layer((3, 21, 9, 19), (21, 1, 3, 3), padding=(1, 1)),
    "a long line and a long filter": Layer((2, 1, 1, 3000), (1, 1, 1, 1100), padding=(0, 3)),
}


def whole_numbers(shape, dtype="float32", seed=0):
    """Their sums are exact, in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def check(face, layer, dtype="float32", at_end=True):
    """Each operand borders a page that cannot be read."""
    op, roles = FACES[face]
    values = [whole_numbers(getattr(layer, role), dtype, seed) for seed, role in enumerate(roles[:2])]
    expected, epilogue = by_numpy(layer, roles, *values), None
    if face != "weights":
        values.append(whole_numbers((expected.shape[1], 1, 1), dtype))
        expected, epilogue = expected + values[2], adding_bias(nr.dtype(dtype))
    operands = (nr.asarray(beside_unreadable_pages(x, at_end)) for x in values)
    result = apply(op, Convolution(layer.geometry, epilogue), *operands)
    np.testing.assert_array_equal(result, expected.astype(dtype), strict=True)


@pytest.fixture(params=["usual blocks", "tiny blocks"])
def blocks(request, monkeypatch):
    if request.param == "tiny blocks":
        for name in ("_FEW_PIXELS", "_MANY_PIXELS", "_PANEL_PIXELS", "_DOT_PIXELS", "DEPTH", "NEAR_BYTES"):
            monkeypatch.setattr(choices, name, 32)
        monkeypatch.setattr(choices, "SUMS_BYTES", 4096)
        monkeypatch.setattr(plans, "_PART_PIXELS", 16)
    forget_prepared_calls()
    yield
    forget_prepared_calls()


@pytest.mark.parametrize("layer", LAYERS)
def test_every_route_gives_the_exact_sums(blocks, layer):
    for face in FACES:
        check(face, LAYERS[layer])


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
def test_random_layers(blocks, dtype):
    rng = np.random.default_rng(0)
    for at in range(60):
        groups, channels, filters = rng.choice([1, 1, 2, 3]), *rng.choice([1, 2, 3, 8, 17, 35], 2)
        taps, strides, dilations = (rng.choice([1, 1, 2, 3, most], 2).tolist() for most in (5, 4, 2))
        padding = rng.choice([0, 1, 1, 4], 2).tolist()
        size = (np.subtract(taps, 1) * dilations + rng.choice([1, 2, 7, 16, 33], 2)).tolist()
        x, w = (int(rng.choice([1, 5])), int(groups * channels)), (int(groups * filters), int(channels))
        for face in FACES:
            check(
                face,
                Layer((*x, *size), (*w, *taps), *map(tuple, (strides, padding, dilations))),
                dtype,
                at % 2,
            )


@pytest.mark.full
@pytest.mark.parametrize("level", ["avx512", "avx2", "neon", "baseline"])
def test_every_simd_level(level):
    finished = run("-m", "pytest", "-q", __file__, "-k", "every_route or not_finite", NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout


@pytest.mark.parametrize("layer", ["small images side by side", "bands of rows", "a stride of two"])
def test_an_epilogue_meets_its_extras_in_every_block(blocks, layer):
    layer = LAYERS[layer]
    epilogue = record(
        lambda total, a, b: greatest(total * a, cast(b, nr.float32)), nr.float32, nr.float32, nr.int8
    )
    for op, roles in (FACES["forward"], FACES["transposed"]):
        values = [whole_numbers(getattr(layer, role)) for role in roles[:2]]
        sums = by_numpy(layer, roles, *values)
        a, b = whole_numbers((sums.shape[1], 1, sums.shape[3])), whole_numbers(sums.shape[::-1], "int8").T
        result = apply(op, Convolution(layer.geometry, epilogue), *map(nr.asarray, (*values, a, b)))
        np.testing.assert_array_equal(result, np.maximum(sums * a, b))


@pytest.mark.parametrize("layer", ["small images side by side", "a stride of two", "depthwise"])
@pytest.mark.parametrize(
    ("face", "spoiled"), [("forward", 0), ("transposed", 0), ("transposed", 1), ("weights", 0)]
)
def test_what_is_not_finite_reaches_only_its_own_sums(layer, face, spoiled):
    layer, (op, roles) = LAYERS[layer], FACES[face]
    values = [abs(whole_numbers(getattr(layer, role))) + 1 for role in roles[:2]]
    values[spoiled][0, 0, 0, 0], values[spoiled][-1, -1, -1, -1] = np.inf, np.nan
    expected = by_numpy(layer, roles, *values)
    assert 0 < np.isfinite(expected).mean() < 1
    np.testing.assert_array_equal(apply(op, Convolution(layer.geometry), *map(nr.asarray, values)), expected)


def test_an_infinite_weight_misses_the_edges_of_a_transpose():
    y, w = whole_numbers((1, 4, 1, 2)) ** 2 + 1, whole_numbers((4, 8, 3, 3))
    w[1, 2, 1, 0], bias = np.inf, whole_numbers(16)[::2]
    for given in (None, bias):
        expected = spread(y, w, 0 if given is None else bias, crop=((1, 1), (1, 1)))
        np.testing.assert_array_equal(nn.conv_transpose2d(y, w, given, padding=1), expected)


@pytest.mark.parametrize(("x", "w"), [((1, 48, 30, 30), (32, 48, 3, 3)), ((24, 8, 30, 30), (8, 1, 3, 3))])
def test_any_strides_and_any_threads_give_the_same_bits(x, w):
    rng = np.random.default_rng(0)
    operands = [rng.standard_normal(shape, "float32") for shape in (x, w, w[0])]

    def results(*operands):
        y, pull_back = nr.vjp(lambda *a: nn.conv2d(*a, 1, 1, 1, x[1] // w[1]), *map(nr.asarray, operands))
        return [array.tobytes() for array in (y, *pull_back(y))]

    with threads(1):
        expected = results(*operands)
    with threads(5):
        assert results(*(scattered(rng, array) for array in operands)) == expected


def test_narrow_floats_are_summed_in_float32_and_rounded_once():
    ones = nr.ones((1, 3001, 1), "float16")
    result = nn.conv1d(ones, ones, np.float16([-3000]))
    assert (result.dtype, result.tolist()) == (nr.float16, [[[1.0]]])


def test_operands_promote():
    pixels, w = np.uint8([[[200, 100, 50]]]), np.float32([[[1, 1]]])
    assert (y := nn.conv1d(pixels, w)).dtype is nr.float32
    assert y.tolist() == [[[300, 150]]]
    assert nn.conv1d(pixels[:0], w, np.float64([1])).dtype is nr.float64


def test_empty_operands():
    bias = np.float32([1, 2])
    assert nn.conv2d(whole_numbers((0, 3, 4, 4)), whole_numbers((2, 3, 3, 3)), bias).shape == (0, 2, 2, 2)
    assert nn.conv1d(whole_numbers((0, 2)), whole_numbers((2, 0, 1)), bias).tolist() == [[1, 1], [2, 2]]
    assert nn.conv1d(whole_numbers((1, 0)), whole_numbers((2, 1, 2)), bias, padding=1).tolist() == [[1], [2]]
    x = nr.asarray(whole_numbers((0, 1, 4)))
    assert nr.grad(lambda w: nn.conv1d(x, w).sum())(nr.ones((1, 1, 2), "float32")).tolist() == [[[0, 0]]]


def test_vast_strides_and_dilations():
    x, w = whole_numbers((1, 1, 2, 3)), whole_numbers((1, 1, 2, 2))
    far = 2**31 - 1
    np.testing.assert_array_equal(nn.conv2d(x, w, None, far), convolved(x, w, 0, (far, far)))
    assert nn.conv1d(x[0, :, :1], w[0, :, :1], None, far, far // 2, far // 2 * 2).tolist() == [[[0]]]
    np.testing.assert_array_equal(nn.conv_transpose2d(x, w, None, 70), spread(x, w, 0, (70, 70)))


def test_a_signal_stops_a_long_call():
    layer = Layer((20, 1, 1, 200_000), (1, 1, 1, 20_000))
    x, w, y = np.ones(layer.x, "float32"), np.ones(layer.w, "float32"), np.zeros(layer.y, "float32")
    launch = prepared(FACES["forward"][0], Convolution(layer.geometry), nr.asarray(x), nr.asarray(w))
    with pytest.raises(KeyboardInterrupt), threads(1), alarms(signal.default_int_handler, 0.05, repeat=False):
        launch(x, w, y)
    assert y.flat[-1] == 0


X, W = np.ones((2, 4, 5, 5)), np.ones((6, 4, 3, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: nn.conv2d(X[0, 0], W),
            r"conv2d: the input must be .*height, width\), not of shape \(5, 5\)",
        ),
        (lambda: nn.conv1d(X[0], W), r"conv1d: the weight must have 3 axes"),
        (lambda: nn.conv2d(X, W[..., :0]), r"a tap, not the shape \(6, 4, 3, 0\)"),
        (lambda: nn.conv2d(X, W[:, :3]), r"takes 3 channels, but the input \(2, 4, 5, 5\) has 4"),
        (lambda: nn.conv2d(X, W[:, :1], groups=4), r"groups=4 does not divide the first axis"),
        (lambda: nn.conv2d(X, W, groups=0), r"groups must be at least 1, not 0"),
        (lambda: nn.conv2d(X, W, np.ones(4)), r"the bias must have the shape \(6,\), not \(4,\)"),
        (lambda: nn.conv2d(X, W, stride=(1, 0)), r"stride must be at least 1, not \(1, 0\)"),
        (lambda: nn.conv2d(X, W, padding=-1), r"padding must be at least 0, not -1"),
        (lambda: nn.conv2d(X, W, dilation=2**31), r"dilation must be less than 2\*\*31"),
        (lambda: nn.conv2d(X, W, stride=(1, 1, 1)), r"stride must be one integer or two"),
        (lambda: nn.conv2d(X, W, padding="full"), r"'same', 'valid' or integers, not 'full'"),
        (lambda: nn.conv2d(X, W, stride=2, padding="same"), r"'same' needs a stride of 1, not 2"),
        (lambda: nn.conv2d(X, W, dilation=3), r"dilation \(3, 3\) is larger than the padded input, \(5, 5\)"),
        (
            lambda: nn.depthwise_conv2d(X, W),
            r"must be \(4 \* multiplier, 1, rows, columns\), not \(6, 4, 3, 3\)",
        ),
        (lambda: nn.conv_transpose2d(X, W), r"conv_transpose2d: .* takes 6 channels"),
        (
            lambda: nn.conv_transpose2d(X, W[:4], padding=4),
            r"padding \(4, 4\) leaves a result of size \(-1, -1\)",
        ),
        (
            lambda: nn.conv_transpose1d(X[0, :, 0], W[:4, 0], None, 2, 0, 2),
            r"output_padding 2 must be less than the stride 2",
        ),
        (lambda: nn.conv_transpose2d(X[:, :, :0], W[:4]), r"size, \(0, 5\), leaves it no pixels"),
    ],
)
def test_impossible_geometry_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.conv1d([[1, 2]], [[[1]]]), "conv1d: is not defined for int64"),
        (lambda: nn.conv2d(X, W * 1j), "conv2d: is not defined for complex128"),
        (lambda: nn.conv2d(X, W, stride=1.0), "stride must be an integer"),
        (lambda: nn.conv_transpose2d(X, W[:4], padding="same"), "padding must be an integer"),
    ],
)
def test_other_types_are_refused(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.conv2d(X[:, :1], W[:, :1], padding=10**7),
        lambda: nn.conv_transpose2d(X, W[:4], dilation=10**7),
    ],
)
def test_a_result_beyond_any_memory_is_refused_at_once(call):
    with pytest.raises(MemoryError, match="cannot allocate"):
        call()
