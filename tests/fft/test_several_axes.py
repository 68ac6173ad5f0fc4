"""The transforms over several axes, the Hermitian ones, and `out=`."""

import numpy as np
import pytest
import scipy.fft

import numr as nr
from tests.fft.signals import PRECISIONS, assert_matches_scipy, error, field, ours, scipys
from tests.support.strided import scattered

STEMS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
each_stem = pytest.mark.parametrize("stem", STEMS)


@each_stem
@pytest.mark.parametrize("precision", PRECISIONS)
def test_any_axes_strides_lengths_and_norm(stem, precision):
    rng, sizes = np.random.default_rng(2), [1, 2, 3, 8, 9, 17, 20, 33]
    for _ in range(150):
        shape = rng.choice(sizes, rng.integers(1, 5)).tolist()
        x = field(stem, shape, precision, real=rng.random() < 0.3)
        x = scattered(rng, x) if rng.random() < 0.5 else x
        axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)].tolist()
        s = [int(rng.choice(sizes)) if rng.random() < 0.5 else -1 for _ in axes]
        assert_matches_scipy(stem + "n", x, s, axes, rng.choice([None, "ortho", "forward"]))


@each_stem
def test_default_axes_and_lengths(stem):
    x = field(stem, (3, 6, 5))
    for name in (stem, stem + "2", stem + "n"):
        assert_matches_scipy(name, x)
    assert_matches_scipy(stem + "n", x, (4, 7))
    assert_matches_scipy(stem + "n", x, 4)
    assert_matches_scipy(stem + "n", x, axes=0)
    assert_matches_scipy(stem + "2", x, np.array([2, 9]), workers=3)
    assert_matches_scipy(stem + "2", x, axes=(2, 0, -2))


@each_stem
def test_integers_and_narrow_floats(stem):
    x = np.arange(24).reshape(4, 6) % 5
    assert_matches_scipy(stem + "2", x)
    assert_matches_scipy(stem + "2", x.astype("float16"))


@pytest.mark.parametrize("name", ["hfft", "ihfft"])
@pytest.mark.parametrize("lines", [(), (9,)])
def test_hermitian_transforms_on_every_route(name, lines):
    for length in (1, 2, 7, 12, 45, 263, 900, 2025):
        assert_matches_scipy(name, field(name, (*lines, length)), length)


@each_stem
def test_empty_arrays(stem):
    assert ours(stem + "2", np.zeros((0, 4, 6))).shape == scipys(stem + "2", np.zeros((0, 4, 6))).shape
    for shape in ((0, 5), (5, 0), (0, 0)):
        np.testing.assert_array_equal(ours(stem + "2", np.zeros(shape), (3, 4)) == 0, True)


def test_no_axes_give_a_complex_copy():
    x = nr.ones(3, complex)
    assert not np.shares_memory(nr.fft.fftn(x, axes=()), x)
    assert nr.fft.ifftn([1, 2], axes=()).dtype == nr.complex128
    assert nr.fft.fftn(3.0) == 3


@each_stem
def test_nan_stays_in_its_own_array_and_the_input_is_kept(stem):
    x = field(stem, (3, 10, 12))
    x[1, 0, 0] = np.nan
    before = x.copy()
    got = ours(stem + "2", x, overwrite_x=True)
    assert np.isnan(got).all(axis=(1, 2)).tolist() == np.isnan(got).any(axis=(1, 2)).tolist() == [0, 1, 0]
    np.testing.assert_array_equal(x, before)


@each_stem
@pytest.mark.parametrize("suffix", ["", "2", "n"])
def test_out_by_name_and_in_numpys_position(stem, suffix):
    function, x = getattr(nr.fft, stem + suffix), field(stem, (4, 6))
    wanted, axes = np.asarray(function(x)), (-2, -1) if suffix else -1
    out = nr.empty(wanted.shape, wanted.dtype)
    assert function(x, out=out) is out
    np.testing.assert_array_equal(out, wanted)
    out = np.empty_like(wanted, order="F")
    assert function(nr.asarray(x), None, axes, None, out) is out
    np.testing.assert_array_equal(out, wanted)
    with pytest.raises(TypeError, match="out was given twice"):
        function(x, None, axes, None, out, out=out)
    with pytest.raises(ValueError, match=f"^{stem}{suffix}: .*does not fit"):
        function(x, out=out[1:])
    with pytest.raises(TypeError, match="cannot be stored as int64"):
        function(x, out=np.empty(wanted.shape, int))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "fft2", "rfft2", "irfft2", "dct", "dstn"])
def test_a_row_major_out_is_written_with_no_copy_between(name):
    function, x = getattr(nr.fft, name), nr.asarray(field("rfft" if name[0] == "r" else "fft", (40, 60)))
    wanted = function(x)
    out = np.full(wanted.shape, np.nan, wanted.dtype)
    with nr.tally() as plain:
        function(x)
        function(x)
    with nr.tally() as direct:
        function(x)
        assert function(x, out=out) is out
    np.testing.assert_array_equal(out, wanted)
    assert direct.kernels == plain.kernels


def test_out_may_overlap_part_of_the_input():
    memory = field("fft", (13, 20))
    wanted = ours("fft2", memory[:-1])
    nr.fft.fft2(memory[:-1], out=memory[1:])
    np.testing.assert_array_equal(memory[1:], wanted)


def test_out_may_be_the_input():
    x = field("fft", (12, 20))
    wanted = scipys("fft2", x)
    nr.fft.fft2(x, out=x)
    assert error(x, wanted) < 6


@each_stem
@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"s": (4, 0)}, ValueError, r"at least 1, but is 0 along axis 1 .* \(3, 8\)"),
        ({"s": (-2, 4)}, ValueError, "at least 1, but is -2 along axis 0"),
        ({"s": (4.0, 4)}, TypeError, "s must be an integer or a sequence"),
        ({"s": (2, 2, 2)}, ValueError, "more lengths than"),
        ({"s": (2,), "axes": (0, 1)}, ValueError, "one length for each of the axes"),
        ({"axes": (1, -1)}, ValueError, "repeats an axis"),
        ({"axes": (0, 2)}, ValueError, "axis 2 is out of range"),
        ({"norm": "unit"}, ValueError, "norm must be"),
        ({"workers": 0}, ValueError, "workers must be"),
        ({"plan": 1}, NotImplementedError, "plan"),
    ],
)
def test_bad_arguments(stem, keywords, kind, message):
    with pytest.raises(kind, match=f"^{stem}n: .*{message}"):
        ours(stem + "n", np.ones((3, 8)), **keywords)


def test_other_bad_input():
    for name, remedy in (("rfft2", "fft2"), ("rfftn", "fftn"), ("ihfft", "ifft")):
        with pytest.raises(TypeError, match=rf"^{name}: the input must be real.*use {remedy}\(\)"):
            ours(name, np.ones((2, 2), complex))
    for name in ("rfftn", "irfftn"):
        with pytest.raises(ValueError, match="at least one axis"):
            ours(name, np.ones(4), axes=())
    with pytest.raises(ValueError, match=r"^fft2: axis -2 is out of range"):
        ours("fft2", np.ones(4))
    for norm in (None, "ortho", "forward"):
        with pytest.raises(MemoryError):
            ours("fftn", np.ones((1,) * 20), (2**60,) * 20, norm=norm)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(name):
    x = np.arange(60).reshape(3, 4, 5)
    for axes in (None, 0, -1, (2, 0), [1], (2, 2)):
        np.testing.assert_array_equal(ours(name, x, axes), scipys(name, x, axes), strict=True)
    np.testing.assert_array_equal(ours(name, x, ()), x)
    assert ours(name, 3) == 3
    assert ours(name, np.ones((0, 3))).shape == (0, 3)
    with pytest.raises(ValueError, match=f"^{name}: axis 3 is out of range"):
        ours(name, x, 3)


@pytest.mark.parametrize("name", ["next_fast_len", "prev_fast_len"])
def test_fast_lengths(name):
    function = getattr(nr.fft, name)
    for target in [*range(1200), 10**6 + 1, 2**31 + 1, 10**12 + 1]:
        for real in (False, True):
            assert function(target, real) == getattr(scipy.fft, name)(target, real)
    for bad, kind in ((-1, ValueError), (10**400, ValueError), (4.0, TypeError)):
        with pytest.raises(kind, match=f"^{name}: "):
            function(bad)
