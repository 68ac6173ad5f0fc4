import collections
import itertools

import numpy as np
import pytest
from scipy import stats

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.random import default_rng

CUBE = np.arange(24).reshape(2, 3, 4)


def assert_frequencies(samples, probabilities):
    seen = collections.Counter(samples)
    assert seen.keys() <= probabilities.keys()
    expected = np.array(list(probabilities.values())) * seen.total()
    assert stats.chisquare([seen[key] for key in probabilities], expected).pvalue > 1e-4


def test_every_order_is_as_likely():
    rng, even = default_rng(1), dict.fromkeys(itertools.permutations(range(4)), 1 / 24)
    assert_frequencies((tuple(rng.permutation(4).tolist()) for _ in range(3000)), even)
    assert_frequencies(map(tuple, rng.permuted(np.tile(np.arange(4), (9000, 1)), axis=1).tolist()), even)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_slices_move_whole_and_alike_in_every_container(axis):
    order = default_rng(3).permutation(CUBE.shape[axis]).tolist()
    expected = CUBE.take(order, axis).tolist()
    assert default_rng(3).permutation(CUBE, axis).tolist() == expected
    for x in (CUBE.copy(), nr.array(CUBE), nr.array(CUBE, order="F"), nr.array(CUBE, device="pretend")):
        assert default_rng(3).shuffle(x, axis) is None
        assert x.tolist() == expected


def test_lists_and_text_are_shuffled():
    order = default_rng(3).permutation(5).tolist()
    for x in (list("abcde"), np.array(list("abcde")), collections.deque("abcde")):
        default_rng(3).shuffle(x)
        assert list(x) == ["abcde"[at] for at in order]


def test_text_is_chosen_and_a_mask_moves_with_its_values():
    names = ["ace", "king", "queen"]
    assert default_rng(1).choice(names) == names[default_rng(1).choice(3)]
    assert default_rng(1).choice(names, 9).tolist() == [names[at] for at in default_rng(1).choice(3, 9)]
    masked = np.ma.masked_less(np.arange(9), 4)
    default_rng(1).shuffle(masked)
    assert masked.tolist() == [x if x >= 4 else None for x in default_rng(1).permutation(9).tolist()]


def test_permuted_keeps_each_line():
    x = nr.array(CUBE)
    assert default_rng(1).permuted(x, axis=1, out=x) is x
    assert x.tolist() != CUBE.tolist() == nr.sort(x, axis=1).tolist()
    assert nr.sort(default_rng(1).permuted(CUBE), axis=None).tolist() == list(range(24))


@pytest.mark.parametrize(
    "options", [{}, {"replace": False}, {"p": [0.2, 0.3, 0.5]}, {"p": [0.2, 0.3, 0.5], "replace": False}]
)
@pytest.mark.parametrize("size", [None, 0, 2, (1, 3)])
@pytest.mark.parametrize(("a", "axis"), [(3, 0), ([1.5, 2, 3], 0), (CUBE, 1)])
def test_choice_has_numpys_shapes(a, axis, size, options):
    ours, numpys = (x(1).choice(a, size, axis=axis, **options) for x in (default_rng, np.random.default_rng))
    assert (ours.shape, ours.dtype) == (np.shape(numpys), np.asarray(numpys).dtype)


@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_choice_follows_p(device):
    p = [0, 0.125, 0, 0.5, 0.375, 0]
    assert_frequencies(
        default_rng(1).choice(6, 50_000, p=p, device=device).tolist(), {1: 0.125, 3: 0.5, 4: 0.375}
    )
    assert sorted(default_rng(1).choice(6, 3, False, p, device=device).tolist()) == [1, 3, 4]


@pytest.mark.parametrize("zeros", [0, 30])
def test_a_weighted_sample_is_drawn_one_by_one(zeros):
    rng, p = default_rng(1), [0.1, 0.3, 0.6]
    pairs = {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in itertools.permutations(range(3), 2)}
    assert_frequencies(
        (tuple(rng.choice(3 + zeros, 2, False, p + [0] * zeros).tolist()) for _ in range(1500)), pairs
    )


def test_only_text_and_objects_stay_off_the_device():
    rng = default_rng(1)
    assert rng.choice(["a", "b"], p=nr.asarray([0.0, 1.0], device="pretend")) == "b"
    assert rng.choice([0.5, 1.5], device="pretend").device == "pretend"
    with pytest.raises(TypeError, match="float64"):
        rng.choice(nr.ones(2), device="pretend")


def test_one_weighted_choice_is_a_batch_of_one():
    rng, p = default_rng(1), [0.125, 0, 0.5, 0.375, 0]
    assert [rng.choice(5, p=p).item() for _ in range(99)] == default_rng(1).choice(5, 99, p=p).tolist()


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_text_and_objects_are_permuted_as_numbers_are(axis):
    numbers = np.arange(12).reshape(3, 4)
    expected, text = np.asarray(default_rng(1).permuted(numbers, axis=axis)), numbers.astype(str)
    assert default_rng(1).permuted(text, axis=axis, out=text) is text
    np.testing.assert_array_equal(text, expected.astype(str))
    assert default_rng(1).choice([2**70]) == 2**70


@pytest.mark.parametrize("count", [5, 16])
def test_every_ordered_sample_is_as_likely(count):
    rng, pairs = default_rng(1), list(itertools.permutations(range(count), 2))
    samples = (tuple(rng.choice(count, 2, replace=False).tolist()) for _ in range(4000))
    assert_frequencies(samples, dict.fromkeys(pairs, 1 / len(pairs)))


@pytest.mark.parametrize("device", ["cpu", "pretend"])
@pytest.mark.parametrize(("count", "size"), [(2**63, 1000), (10**15, 1000), (80_000, 10_000), (1000, 1000)])
def test_a_sample_has_no_repeats_and_needs_no_copy_of_its_range(count, size, device):
    found = default_rng(1).choice(count, size, replace=False, device=device).tolist()
    assert len(set(found)) == size
    assert 0 <= min(found) <= max(found) < count
    assert stats.kstest(np.divide(found[: size // 2], float(count)), "uniform").pvalue > 1e-4


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda rng: rng.choice(0), ValueError, "empty"),
        (lambda rng: rng.choice([], 1), ValueError, "empty"),
        (lambda rng: rng.choice(-1), ValueError, "population"),
        (lambda rng: rng.choice(2.5), ValueError, "population"),
        (lambda rng: rng.choice(3, 4, replace=False), ValueError, "without replacement"),
        (lambda rng: rng.choice(3, p=[0.5, 0.5]), ValueError, "p must have the shape"),
        (lambda rng: rng.choice(2, p=[0.5, 0.6]), ValueError, "p must sum to 1"),
        (lambda rng: rng.choice(2, p=[-0.5, 1.5]), ValueError, "p must be"),
        (lambda rng: rng.choice(2, p=[np.nan, 1]), ValueError, "p must be"),
        (lambda rng: rng.choice(3, 2, False, [0, 0, 1]), ValueError, "too few"),
        (lambda rng: rng.choice(CUBE, axis=3), ValueError, "axis 3"),
        (lambda rng: rng.permutation(2**62), MemoryError, "cannot allocate"),
        (lambda rng: rng.shuffle((1, 2)), TypeError, "mutable sequence"),
        (lambda rng: rng.shuffle(nr.broadcast_to(1, 3)), ValueError, "read-only"),
        (lambda rng: rng.permuted([1, 2], out=nr.empty(3)), ValueError, "out has the shape"),
    ],
)
def test_bad_input(call, error, text):
    with pytest.raises(error, match=text):
        call(default_rng(1))
