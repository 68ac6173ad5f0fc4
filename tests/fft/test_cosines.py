"""The cosine and sine transforms, against SciPy's in extended precision."""

import itertools

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from tests.fft.signals import PRECISIONS, assert_matches_scipy, error, ours, scipys
from tests.support.strided import scattered

NAMES = ("dct", "idct", "dst", "idst")
TYPES = (1, 2, 3, 4)
NORMS = (None, "backward", "ortho", "forward")
each_type = pytest.mark.parametrize("number", TYPES)
each_precision = pytest.mark.parametrize("precision", PRECISIONS)


def noise(shape, precision="float64"):
    return np.random.default_rng(shape).standard_normal(shape).astype(precision)


@each_type
@each_precision
@pytest.mark.parametrize("name", ["dct", "dst"])
def test_every_length_is_accurate(name, number, precision):
    lengths = [*range(2, 70), 127, 131, 255, 256, 257, 1000, 1023, 1024, 1025, 2 * 1009, 6561, 50_000]
    for length in lengths:
        for lines in (1, 19) if length < 300 else (1,):
            x = noise((lines, length), precision)
            wanted = scipys(name, x.astype(np.longdouble), number)
            assert error(ours(name, x, number), wanted) < 3, (length, lines)


@each_type
@pytest.mark.parametrize("name", NAMES)
def test_norms_and_orthogonalize(name, number):
    for shape, norm, orthogonalize in itertools.product([(3, 6), (7,), (1200,)], NORMS, (None, False, True)):
        assert_matches_scipy(name, noise(shape), number, norm=norm, orthogonalize=orthogonalize)


@each_type
@each_precision
def test_any_axes_strides_and_lengths(number, precision):
    rng, sizes = np.random.default_rng(number), [2, 3, 8, 9, 16, 17, 33]
    for _ in range(120):
        x = noise(tuple(rng.choice(sizes, rng.integers(1, 4)).tolist()), precision)
        x = x + 1j * x[::-1] if rng.random() < 0.25 else x
        x = scattered(rng, x) if rng.random() < 0.5 else x
        axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)].tolist()
        s = [int(rng.choice(sizes)) if rng.random() < 0.3 else -1 for _ in axes]
        assert_matches_scipy(rng.choice(NAMES) + "n", x, number, s, axes, NORMS[rng.integers(4)])


@each_type
@pytest.mark.parametrize("name", ["dct", "dst"])
def test_long_lines_that_are_strided_cut_or_padded(name, number):
    x = noise((2, 3000))
    for view, n in itertools.product((x, x[:, ::-1], x[:, ::2], x[0] + 1j * x[1]), (None, 1215, 4096)):
        assert_matches_scipy(name, view, number, n)
    assert_matches_scipy(name + "n", x, number)
    assert_matches_scipy(name + "n", x.T, number)


@each_type
def test_one_point_and_no_lines(number):
    for name in NAMES[2:] if number == 1 else NAMES:
        assert_matches_scipy(name, noise((20, 1)), number, norm="ortho")
    assert ours("dct", np.zeros((0, 4)), number).shape == (0, 4)
    assert ours("dct", np.zeros((2, 0)), number, 3).tolist() == [[0, 0, 0]] * 2


@each_type
def test_threads_change_no_bit(number):
    before = nr.get_num_threads()
    for x in (noise((50_000,)), noise((50_625,)), noise((300, 200)), noise((5, 20_000))):
        results = []
        try:
            for threads in (1, 2, 3):
                nr.set_num_threads(threads)
                results.append(ours("dstn", x, number).tobytes())
        finally:
            nr.set_num_threads(before)
        assert len(set(results)) == 1


@each_type
def test_a_nan_stays_in_its_line_and_the_input_is_kept(number):
    for length in (12, 13, 5000):
        x = noise((9, length))
        x[4, 3] = np.nan
        kept = x.copy()
        assert (
            np.isnan(ours("dct", x, number, overwrite_x=True)).sum(1).tolist() == [0] * 4 + [length] + [0] * 4
        )
        np.testing.assert_array_equal(x, kept)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "complex64"])
def test_dtypes_are_scipys(dtype):
    assert_matches_scipy("dct", np.arange(6).astype(dtype))


def test_complex_input_obeys_orthogonalize():
    x = noise((6,))
    assert error(ours("dct", 1j * x, orthogonalize=True), 1j * scipys("dct", x, orthogonalize=True)) < 3


def test_out_may_be_the_input():
    x = noise((5, 6))
    out = nr.asarray(x.copy())
    assert nr.fft.dctn(out, out=out) is out
    np.testing.assert_array_equal(out, ours("dctn", x))


def test_no_axes_gives_a_copy():
    x = noise((3,))
    result = ours("dctn", x, axes=())
    assert result.tolist() == x.tolist()
    assert not np.shares_memory(result, x)


@pytest.mark.parametrize(
    ("name", "keywords", "kind", "message"),
    [
        ("dct", {"type": 5}, ValueError, "type must be 1, 2, 3 or 4, not 5"),
        ("dst", {"type": 2.0}, TypeError, "type"),
        ("idct", {"type": 1, "n": 1}, ValueError, "at least 2"),
        ("dctn", {"type": 1}, ValueError, "1 along axis 0"),
        ("idst", {"n": 0}, ValueError, "at least 1"),
        ("dct", {"axis": 2}, ValueError, "axis 2"),
        ("dstn", {"axes": (1, -1)}, ValueError, "repeat"),
        ("idctn", {"norm": "unit"}, ValueError, "norm"),
        ("dct", {"workers": 0}, ValueError, "workers"),
        ("dct", {"n": 1 << 62}, MemoryError, "memory"),
    ],
)
def test_bad_input(name, keywords, kind, message):
    with pytest.raises(kind, match=f"{name}: .*{message}"):
        ours(name, np.ones((1, 4)), **keywords)


@each_type
@pytest.mark.parametrize("name", NAMES)
def test_the_composed_form_on_another_device(name, number):
    x = noise((3, 6), "float32")
    for values, orthogonalize, n in itertools.product((x, x + 1j * x[::-1]), (False, True), (2, 3, 5)):
        arguments = (number, n, 0, "forward", False, None, orthogonalize)
        got = getattr(nr.fft, name)(nr.asarray(values, device="pretend"), *arguments)
        assert error(np.asarray(got.to_device("cpu")), ours(name, values, *arguments)) < 6
