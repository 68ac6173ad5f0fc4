"""The radix sort of positions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numr as nr
from tests.cpu.sort.inputs import any_bits, assert_partitioned, descending_order, patterns, tuned
from tests.support.strided import threads


def test_every_short_length():
    rng = np.random.default_rng(0)
    for length in range(140):
        for count in 1, 35:
            lines = rng.integers(0, 30, (count, length)) / 7
            assert_array_equal(nr.argsort(lines), np.argsort(lines, stable=True))


@pytest.mark.parametrize("settings", [{}, {"BALANCE": 0}, {"PIECE": 21, "LONG": 600}], ids=str)
@pytest.mark.parametrize("dtype", ["int64", "int32"])
def test_hard_inputs_keep_their_ties_in_order(dtype, settings):
    rng = np.random.default_rng(1)
    for length in 63, 64, 1024, 9001:
        lines = patterns(rng, length, dtype)
        order = np.argsort(lines, stable=True)
        with tuned(**settings), threads(3):
            assert_array_equal(nr.argsort(lines), order)
            assert_array_equal(nr.argsort(lines, descending=True), descending_order(lines))
            for places in [0], [length - 1], [length // 2], [3, 4, 6, length // 3, length - 9]:
                assert_partitioned(nr.argpartition(lines, places), order, places)


@pytest.mark.parametrize("width", [0, 1, 11, 12, 50, 51, 52, 53, 63])
def test_a_span_of_any_width_at_any_height(width):
    rng = np.random.default_rng(width)
    for shift in {0, min(5, 63 - width), 63 - width}:
        choices = np.concatenate([rng.integers(0, 1 << width, 50), np.arange(4) & (1 << width) - 1])
        line = (rng.choice(choices, 3000) << shift) - 12345
        assert_array_equal(nr.argsort(line), np.argsort(line, stable=True))


@pytest.mark.parametrize("distinct", [2, 127, 128, 129])
def test_few_distinct_keys_on_both_sides_of_hashing(distinct):
    rng = np.random.default_rng(distinct)
    for dtype, specials in ("float64", [np.nan, -np.nan, 0.0, -0.0]), ("int64", [-(2**63)]), ("float32", []):
        for extra in [], specials:
            choices = np.concatenate([any_bits(rng, distinct, dtype), np.array(extra, dtype)])
            # The last choice comes only at the very end.
            line = np.append(rng.choice(choices[:-1], 5000), choices[-1])
            assert_array_equal(nr.argsort(line), np.argsort(line, stable=True))
            assert_array_equal(nr.argsort(line, descending=True), descending_order(line))


def test_one_fall_anywhere_in_a_sorted_line_is_seen():
    lines = np.tile(np.arange(1100.0), (1100, 1))
    lines[range(1099), range(1099)] += 1.5
    assert_array_equal(nr.argsort(lines), np.argsort(lines, stable=True))


@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
def test_complex_ties_go_on_to_the_imaginary_parts_last_bit(dtype):
    rng, part = np.random.default_rng(2), np.zeros(0, dtype).real.dtype
    choices = [0.0, -0.0, 1, np.nextafter(part.type(1), 2), -3, np.inf, -np.inf, np.nan, -np.nan]
    for length in 1, 5, 4000:
        line = rng.choice(np.array(choices, part), 2 * length).view(dtype)
        order = np.argsort(line, stable=True)
        assert_array_equal(nr.argsort(line), order)
        assert_array_equal(nr.argsort(line, descending=True), descending_order(line))
        assert_partitioned(nr.argpartition(line, length // 3), order, [length // 3])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "uint32", "uint64"])
def test_each_integer_type_on_both_sides_of_counting(dtype):
    rng = np.random.default_rng(3)
    for length in 7, 100, 255, 256, 3000, 70_000:
        line = any_bits(rng, length, dtype)
        assert_array_equal(nr.argsort(line), np.argsort(line, stable=True))
        assert_array_equal(nr.argsort(line, descending=True), descending_order(line))
        assert_array_equal(nr.sort(line), np.sort(line))
        assert_array_equal(nr.sort(line, descending=True), np.sort(line)[::-1])
