import itertools
import signal
from functools import partial

import numpy as np
import pytest
import scipy.signal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.contract import integer_range
from tests.support.alarms import alarms
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import gaussian
from tests.support.processes import output_of
from tests.support.saturation import assert_clamped_once
from tests.support.strided import scattered, threads

MODES = ("full", "same", "valid")
METHODS = ("auto", "direct", "fft")
#: Around the sizes of a vector, a chain, a tile, a piece of the taps and a block, in double precision.
LINES = [(n, m) for n in (1, 16, 17, 63, 64, 65) for m in (1, 2, 7, 8, 9, 17, 25, 32, 33, 41)] + [
    (2047, 3),
    (2049, 255),
    (4200, 257),
    (1100, 1100),
    (700, 2600),
    (150_000, 300),
]
SHAPES = [((n,), (m,)) for n, m in LINES] + [
    ((3, 40), (1, 9)),
    ((4, 13), (4, 2)),
    ((15, 511), (2, 3)),
    ((17, 513), (3, 2)),
    ((41, 70), (17, 33)),
    ((20, 40), (20, 39)),
    ((5, 6), (7, 14)),
    ((600, 2), (5, 1)),
    ((9, 20, 3), (3, 3, 1)),
    ((3, 4, 5, 14), (2, 3, 1, 2)),
]


def defined(a, b):
    """Return the full convolution, one tap at a time, in the operands' own arithmetic."""
    a, b = (a, b) if a.size >= b.size else (b, a)
    total = np.zeros(np.add(a.shape, b.shape) - 1, np.result_type(a, b))
    with np.errstate(invalid="ignore"):
        for place in np.ndindex(b.shape):
            total[tuple(slice(at, at + n) for at, n in zip(place, a.shape, strict=True))] += a * b[place]
    return total


def assert_near(ours, expected, dtype, epsilons=8, scale=None):
    assert (ours.dtype, ours.shape) == (dtype, expected.shape)
    tolerance = epsilons * np.finfo(dtype).eps * (scale or np.max(abs(expected), initial=1))
    np.testing.assert_allclose(np.asarray(ours.to_device("cpu")), expected, rtol=0, atol=tolerance)


def transforms_in(call):
    with nr.tally() as counts:
        call()
    return "fft" in repr(counts)


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_every_method_agrees_with_scipy(dtype):
    rng = np.random.default_rng(0)
    calls = [partial(nr.signal.convolve, method=x) for x in METHODS]
    for shapes, mode in itertools.product(SHAPES, MODES):
        a, b = (gaussian(rng, shape, dtype) for shape in shapes)
        expected = scipy.signal.fftconvolve(a.astype(np.result_type(a, float)), b + np.float64(0), mode)
        scale = abs(scipy.signal.fftconvolve(a, b)).max()  # the few results of a mode may all cancel
        for call in *calls, nr.signal.fftconvolve, nr.signal.oaconvolve:
            assert_near(call(scattered(rng, a), scattered(rng, b), mode), expected, dtype, 16, scale)


@pytest.mark.parametrize("mode", MODES)
def test_correlation_conjugates_and_centres_as_its_model_does(mode):
    rng = np.random.default_rng(1)
    for n, m in itertools.product(range(1, 7), repeat=2):
        a, b = gaussian(rng, (n,), "complex128"), gaussian(rng, (m,), "complex128")
        assert_near(nr.convolve(a, b, mode), np.convolve(a, b, mode), "complex128")
        assert_near(nr.correlate(a, b, mode), np.correlate(a, b, mode), "complex128")
        assert_near(nr.signal.correlate(a, b, mode), scipy.signal.correlate(a, b, mode), "complex128")
    a, b = gaussian(rng, (5, 8), "complex128"), gaussian(rng, (4, 3), "complex128")
    for x, y in (a, b), (b, a):
        assert_near(nr.signal.correlate(x, y, mode), scipy.signal.correlate(x, y, mode), "complex128")


@pytest.mark.parametrize("name", ["fftconvolve", "oaconvolve"])
@pytest.mark.parametrize(
    ("first", "second", "axes"),
    [
        ((3, 50), (3, 7), -1),
        ((1, 50), (4, 7), [1]),
        ((4, 7), (1, 50), 1),
        ((5, 1), (1, 6), None),
        ((9, 2, 8), (4, 2, 3), (2, 0)),
        ((2, 30_000), (1, 20), 1),
        ((1, 30_000), (2, 20), 1),
        ((30_000, 2), (20, 2), 0),
        ((3000, 40), (9, 5), None),
        ((40, 3000), (5, 9), None),
    ],
)
def test_other_axes_broadcast(name, first, second, axes):
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=first), rng.normal(size=second)
    for mode in MODES:
        expected = scipy.signal.fftconvolve(a, b, mode, axes)
        assert_near(getattr(nr.signal, name)(a, b, mode, axes), expected, "float64")


@pytest.mark.parametrize(
    "shapes", [((90,), (5,)), ((9000,), (900,)), ((30, 40), (3, 4)), ((5, 6, 20), (2, 2, 3))]
)
@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_nan_and_infinity_reach_only_their_own_terms(shapes, device):
    rng = np.random.default_rng(3)
    for spoiled, value in itertools.product((0, 1), (np.nan, np.inf)):
        operands = [rng.uniform(1, 2, shape).astype("float32") for shape in shapes]
        operands[spoiled].flat[1] = value
        ours = nr.signal.convolve(*(nr.asarray(x, device=device) for x in operands)).to_device("cpu")
        np.testing.assert_allclose(np.asarray(ours), defined(*operands), rtol=1e-5)


def test_an_overflow_in_the_transform_does_not_reach_the_result():
    a, b = np.full(9000, 1e306), np.full(900, 1e-306)
    assert_near(nr.convolve(a, b), np.convolve(a, b), "float64", 64)


def test_the_method_follows_the_shapes():
    x = nr.ones(50_000)
    assert not transforms_in(lambda: nr.convolve(x, x[:30]))
    assert not transforms_in(lambda: nr.correlate(x, x))
    assert transforms_in(lambda: nr.convolve(x, x[:3000]))
    assert not transforms_in(lambda: nr.signal.convolve(x, x[:3000], method="direct"))
    assert transforms_in(lambda: nr.signal.convolve(x, x[:30], method="fft"))


@pytest.mark.parametrize("dtype", [nr.uint8, nr.int16, nr.int64, nr.uint64], ids=str)
def test_integers_are_exact_and_clamped_once(dtype):
    rng, (least, greatest) = np.random.default_rng(4), integer_range(dtype)
    for bits, method in itertools.product((2, 10, 12, 17, 25, 27, 31, 40, 64), METHODS):
        bounds = max(least, -(2**bits)), min(greatest, 2**bits)
        a, b = (rng.integers(*bounds, n, dtype.name, endpoint=True) for n in (40, 7))
        exact = defined(a.astype(object), b.astype(object)).tolist()
        assert_clamped_once(exact, dtype, nr.signal.convolve, a, b, method=method)


@pytest.mark.parametrize("peak", [9, 11_000, 3_000_000])
def test_long_integers_are_exact(peak):
    a, b = np.full(6000, peak), np.random.default_rng(5).integers(peak - 2, peak, 3000)
    assert transforms_in(lambda: nr.convolve(a, b)) == (peak < 3_000_000)
    np.testing.assert_array_equal(nr.convolve(a, b), np.convolve(a, b), strict=True)


def test_wide_integers_in_slabs(monkeypatch):
    monkeypatch.setattr("numr.signal.direct._TERMS_AT_ONCE", 200)
    a, b = (np.random.default_rng(5).integers(-(2**29), 2**29, shape) for shape in ((7, 12), (2, 3)))
    np.testing.assert_array_equal(nr.signal.convolve(a, b), defined(a, b), strict=True)


def test_terms_may_overflow_if_their_sum_does_not():
    assert nr.convolve([2**62, 2**62, 2**62], [4, -4], "valid").tolist() == [0, 0]


def test_dtypes():
    def of(a, b, function=nr.convolve):
        return function(nr.full(3, 100, a), nr.full(2, 100, b))

    assert (of("int8", "int8").dtype, of("int8", "int8").max()) == ("int32", 20_000)
    assert of("uint8", "float32").dtype == of("float16", "float16", nr.signal.fftconvolve).dtype == "float32"
    assert of("int8", "int8", nr.signal.oaconvolve).dtype == of("uint64", "int64").dtype == "float64"
    assert nr.convolve([True, True, False, False], [True, True]).tolist() == [True] * 3 + [False] * 2
    ones = nr.ones(3000, "float16")
    assert nr.correlate(ones, ones).tolist() == [3000]


def test_long_single_precision_sums_are_blocked():
    x = np.full(200_040, 0.1, "float32")
    ours = nr.signal.convolve(x, np.ones(200_000, "float32"), "valid", "direct")
    np.testing.assert_allclose(ours, 200_000 * float(x[0]), rtol=1e-5)


def test_numbers_and_empty_arrays():
    assert nr.convolve(2, [1, 2], 2).tolist() == [2, 4]
    assert nr.signal.convolve(2, 3).tolist() == nr.signal.correlate(2, 3).tolist() == 6
    assert nr.signal.fftconvolve(2, 3).tolist() == 6.0
    assert nr.signal.oaconvolve([], [1.0]).shape == (0,)


@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_beyond_the_operands_is_read(at_end):
    rng = np.random.default_rng(6)
    for shapes, mode in itertools.product(SHAPES, MODES):
        a, b = (rng.normal(size=shape) for shape in shapes)
        guarded = (beside_unreadable_pages(x, at_end) for x in (a, b))
        assert nr.array_equal(*(nr.signal.convolve(*x, mode, "direct") for x in (guarded, (a, b))))


def test_threads_change_no_bit():
    rng = np.random.default_rng(7)
    for shapes in ((90_000,), (40,)), ((90_000,), (900,)), ((200, 600), (5, 5)):
        operands, results = [rng.normal(size=shape) for shape in shapes], []
        for count in 1, 3:
            with threads(count):
                results.append(nr.signal.convolve(*operands))
        assert nr.array_equal(*results)


def test_another_simd_level_gives_the_same_bits():
    code = """
        import hashlib, numpy as np, numr as nr
        rng, digest = np.random.default_rng(0), hashlib.sha256()
        for shapes in ((5000,), (700,)), ((100,), (95,)), ((45, 70), (7, 5)):
            operands = [rng.normal(size=shape) for shape in shapes]
            digest.update(np.asarray(nr.signal.convolve(*operands, "valid", "direct")))
        print(digest.hexdigest())
    """
    assert output_of(code, NUMR_SIMD="avx2") == output_of(code)


def test_a_signal_stops_a_long_call():
    x = nr.ones(3_000_000)
    nr.signal.convolve(x[:9], x[:9], method="direct")
    with pytest.raises(KeyboardInterrupt), alarms(signal.default_int_handler, 0.05, repeat=False):
        nr.signal.convolve(x, x, method="direct")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nr.convolve([], [1]), r"convolve: neither operand may be empty.*\(0,\)"),
        (lambda: nr.correlate([[1]], [1]), r"correlate: the operands must be vectors.*numr.signal.correlate"),
        (lambda: nr.convolve([1], [1], "whole"), "mode must be 'full', 'same' or 'valid', not 'whole'"),
        (lambda: nr.convolve([1], [1], ["full"]), "mode must be"),
        (lambda: nr.signal.convolve([1], [1], method="fast"), "method must be"),
        (lambda: nr.signal.correlate([[1]], [1]), "correlate: .* same number of axes"),
        (lambda: nr.signal.convolve(nr.ones((2, 3)), nr.ones((3, 2)), "valid"), "at least as large"),
        (lambda: nr.signal.fftconvolve(nr.ones((2, 3)), nr.ones((3, 3)), axes=1), "broadcast along axis 0"),
        (lambda: nr.signal.oaconvolve([1], [1], axes=()), "oaconvolve: axes is empty"),
        (lambda: nr.signal.fftconvolve([1], [1], axes=(0, -1)), "repeats an axis"),
        (
            lambda: nr.convolve(nr.ones(2, "f4", device="pretend"), nr.ones(2, "f4")),
            "convolve: .* two devices",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
