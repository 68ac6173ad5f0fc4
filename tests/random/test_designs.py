import itertools
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.random import Halton, LatinHypercube, Sobol, default_rng

designs = pytest.mark.parametrize("design", [Sobol, Halton, LatinHypercube])


def assert_stratified(points, *slices):
    cells = np.floor(np.asarray(points.to_device("cpu"), float) * slices).astype(int)
    assert len(set(map(tuple, cells.tolist()))) == np.prod(slices) == len(points)


@pytest.mark.parametrize(("d", "bits"), [(1, 12), (2, None), (40, 64), (300, 32)])
def test_sobol_equals_scipys(d, bits):
    ours, scipys = (x(d, scramble=False, bits=bits) for x in (Sobol, qmc.Sobol))
    for count in (1, 1, 2, 5, 1000, 0, 3, 1024):
        np.testing.assert_array_equal(ours.random(count), scipys.random(count))


def test_every_direction_number_is_scipys():
    """The point numbered 2**(k + 1) - 1 is direction number k."""
    ours, directions = Sobol(21201, scramble=False), qmc.Sobol(21201, scramble=False)._sv
    for k in range(30):
        point = ours.reset().fast_forward(2 ** (k + 1) - 1).random()[0]
        np.testing.assert_array_equal(point, directions[:, k] / 2**30)


def test_halton_equals_scipys():
    ours, scipys = Halton(30, scramble=False), qmc.Halton(30, scramble=False)
    for count in (1, 1, 7, 1000, 0, 3):
        np.testing.assert_allclose(ours.random(count), scipys.random(count), rtol=1e-15)
    assert Halton(10_000).base[-1] == 104_729


@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_scrambling_keeps_the_strata(device):
    points = Sobol(5, rng=1).random_base2(8, device=device)
    for k in range(9):
        assert_stratified(points[:, :2], 2**k, 2 ** (8 - k))
    for axis in range(5):
        assert_stratified(points[:, axis : axis + 1], 256)
    assert_stratified(Halton(3, rng=1).fast_forward(11).random(360, device=device), 8, 9, 5)


@pytest.mark.parametrize("device", ["cpu", "pretend"])
@pytest.mark.parametrize("strength", [1, 2])
def test_a_latin_hypercube_is_stratified(strength, device):
    points = LatinHypercube(8, strength=strength, rng=1).random(49, device=device)
    for axis in range(8):
        assert_stratified(points[:, axis : axis + 1], 49)
    for pair in itertools.combinations(range(8), 2) if strength == 2 else ():
        cells = np.floor(np.asarray(points.to_device("cpu"))[:, pair] * 7)
        assert len(np.unique(cells, axis=0)) == 49


@designs
def test_each_scrambled_point_is_uniform(design):
    points = np.array([np.asarray(design(3, rng=seed).random(4))[3] for seed in range(300)])
    assert min(stats.kstest(x, "uniform").pvalue for x in points.T) > 1e-4
    assert abs(np.corrcoef(points.T) - np.eye(3)).max() < 0.25


@pytest.mark.parametrize("design", [Sobol, Halton])
def test_a_sequence_is_the_same_however_it_is_read(design):
    engine = design(4, rng=1)
    whole = engine.random(512).tolist()
    assert design(4, seed=1).random(4).tolist() == whole[:4] != design(4, rng=2).random(4).tolist()
    assert engine.reset().fast_forward(37).random(100).tolist() + engine.random().tolist() == whole[37:138]
    assert engine.num_generated == 138
    assert qmc.discrepancy(whole) < qmc.discrepancy(np.random.default_rng(1).random((512, 4))) / 10


@designs
def test_methods(design):
    engine = design(3, rng=default_rng(1))
    first = engine.random(4).tolist()
    twin = pickle.loads(pickle.dumps(engine))
    assert twin.random(4).tolist() == engine.random(4).tolist() != first == engine.reset().random(4).tolist()
    assert engine.random(0).shape == (0, 3)
    assert design(0).random(2).shape == (2, 0)
    assert nr.max(engine.reset().random(4096, dtype="bfloat16")) < 1
    found = engine.integers([0, -2, 5], u_bounds=[1, 2, 5], n=64, endpoint=True)
    assert [set(x) for x in found.T.tolist()] == [{0, 1}, {-2, -1, 0, 1, 2}, {5}]


def test_sobol_reaches_its_last_point_and_warns_of_imbalance():
    assert Sobol(1, scramble=False, bits=64).fast_forward(2**64 - 2).random(2).tolist() == [[0.5], [0.0]]
    with pytest.warns(UserWarning, match="power of 2"):
        Sobol(2).random(3)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: Sobol(21202), ValueError, "d must be at most 21201"),
        (lambda: Sobol(-1), ValueError, "d must not be negative"),
        (lambda: Sobol(2, bits=65), ValueError, "bits"),
        (lambda: Sobol(2, bits=3).random(16), ValueError, "has 8 points"),
        (lambda: Sobol(2).fast_forward(2**31), ValueError, "cannot give"),
        (lambda: Sobol(2).fast_forward(3).random_base2(2), ValueError, "no power of 2"),
        (lambda: Sobol(2).random_base2(10**12), ValueError, "m must be"),
        (lambda: Sobol(2, rng=1, seed=1), TypeError, "not both"),
        (lambda: Halton(10**9), ValueError, "d must be at most"),
        (lambda: Halton(2).random(-1), ValueError, "n must not be negative"),
        (lambda: Halton(2).integers(0), ValueError, "bounds"),
        (lambda: Halton(2, optimization="lloyd"), NotImplementedError, "optimization"),
        (lambda: LatinHypercube(2, strength=3), ValueError, "strength"),
        (lambda: LatinHypercube(2, strength=2).random(16), ValueError, "square of a prime"),
        (lambda: LatinHypercube(5, strength=2).random(9), ValueError, "at most 4"),
    ],
)
def test_bad_input(call, error, text):
    with pytest.raises(error, match=text):
        call()
