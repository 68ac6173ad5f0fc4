"""The kernels that parse and print numbers, against Python's own float, int, repr and format."""

import math
import random
import re
from fractions import Fraction

import numpy as np
import pytest

from numr.cpu.text.launch import Entries, ParsedLines, printed_lines
from numr.cpu.text.layout import NUMBER_BYTES, PADDING
from numr.cpu.text.powers import LARGEST_POWER, leading_bits, log2_of_ten_to, log10_of_two_to

NO_INDICES = np.empty(0, np.int32)
TWO, TEN = Fraction(2), Fraction(10)


def parsed(words, dtype=np.float64):
    """Return the values, or None if some word is refused."""
    text = "".join(f"{word}\n" for word in words).encode()
    lines = ParsedLines(np.frombuffer(text + b"7" * PADDING, np.uint8), len(text), None, 1, np.dtype(dtype))
    if lines.bad_line is not None:
        return None
    values = np.empty(lines.count, dtype)
    lines.place(Entries(NO_INDICES, NO_INDICES, values), 0)
    return values


def printed(values, precision=0):
    pieces = printed_lines(Entries(NO_INDICES, NO_INDICES, values), True, precision)
    return b"".join(map(bytes, pieces)).decode().split()


def assert_parsed_as_by_python(words):
    assert [x.hex() for x in parsed(words).tolist()] == [float(word).hex() for word in words]


def hard_floats(count, seed=0):
    """Any bits, few bits, few digits, subnormals, and each power of two and of ten with its neighbours."""
    rng = np.random.default_rng(seed)
    bits = rng.integers(0, 0x7FF << 52, count)
    powers = np.array([2.0**x for x in range(-1074, 1024)] + [float(f"1e{x}") for x in range(-323, 309)])
    short = [float(f"{rng.integers(10 ** rng.integers(1, 17))}e{x}") for x in rng.integers(-30, 30, count)]
    shifts = rng.integers(0, 53, count)
    families = [bits, bits >> shifts << shifts, bits >> 11 + shifts, np.arange(100), [(0x7FF << 52) - 1]]
    families += [powers.view(np.int64) + step for step in (-1, 0, 1)]
    halves = rng.integers(0, 1 << 53, count) >> shifts
    values = np.concatenate([np.concatenate(families).view(np.float64), short, halves / 2.0 ** (shifts % 9)])
    return values * rng.choice([-1, 1], len(values))


def test_the_logarithms_and_powers_are_exact():
    for power in range(-LARGEST_POWER, LARGEST_POWER + 1):
        assert leading_bits(power) == math.floor(TEN**power / TWO ** (log2_of_ten_to(power) - 127))
        assert leading_bits(power).bit_length() == 128
        assert (leading_bits(power) + 1) % 2**64, "rounding up would carry into the high word"
    for power in range(-1130, 1030):
        assert 1 <= TWO**power / TEN ** log10_of_two_to(power) < 10
        assert 1 <= TWO**power * 3 / 4 / TEN ** log10_of_two_to(power, 1) < 10


def nearest_miss(ratio, most):
    """Return the least miss of a whole number by a multiple of `ratio`, up to `most` times it."""
    if ratio.denominator <= most:
        return Fraction(1, ratio.denominator)
    # The denominators of the continued fraction's convergents are the best multiples.
    (top, bottom), before, best = ratio.as_integer_ratio(), 0, 1
    top, bottom = bottom, top % bottom
    while (following := top // bottom * best + before) <= most:
        top, bottom, before, best = bottom, top % bottom, best, following
    return abs(best * ratio - round(best * ratio))


@pytest.mark.parametrize(
    ("least", "step", "lopsided", "finer"), [(-1074, 2, 0, 0), (-1073, 1, 1, 0), (-1126, 4, 0, 1)]
)
def test_128_bits_of_a_power_decide_every_product_that_is_printed(least, step, lopsided, finer):
    for exponent in range(least, 972):
        power = finer - log10_of_two_to(exponent, lopsided)
        ratio, shift = TWO**exponent * TEN**power, exponent + log2_of_ten_to(power) + 1
        assert 0 <= shift <= 8
        if lopsided:
            products = [(2**54 + offset) * ratio for offset in (-1, 0, 2)]
            miss = min(abs(x - round(x)) or 1 for x in products)
        else:
            miss = nearest_miss(step * ratio, 2**55 // step)
        assert miss > TWO ** (55 + shift - 128), exponent


def test_printing_gives_the_digits_of_repr():
    values = np.append(hard_floats(20_000), [np.inf, -np.inf, np.nan, -np.nan, 0.0, -0.0])
    words = printed(values)
    assert words == [repr(x).removesuffix(".0") for x in values.tolist()]
    assert max(map(len, words)) + 1 == NUMBER_BYTES


@pytest.mark.parametrize("precision", range(1, 18))
def test_a_precision_rounds_the_exact_value_to_even(precision):
    values = np.append(hard_floats(1500, precision), [0.5, 2.5, 25, 35, 9.5, 0.125, 99.5, np.inf, np.nan])
    assert printed(values, precision) == [f"{x:.{precision - 1}e}" for x in values.tolist()]


@pytest.mark.parametrize(
    "form", ["{!r}", "{:.18e}", "{:+.8E}", "{:.19e}", "{:.30e}", "{:.12f}", "{:040.20g}"]
)
def test_printed_floats_are_parsed_as_python_parses_them(form):
    assert_parsed_as_by_python([form.format(x) for x in hard_floats(3000).tolist()])


def test_any_digits_with_any_exponent():
    rng, words = random.Random(0), []
    for _ in range(40_000):
        digits = "".join(rng.choices(rng.choice(["0123456789", "09", "0001"]), k=rng.randint(1, 36)))
        point = rng.randint(0, len(digits))
        words.append(f"{digits[:point]}.{digits[point:]}e{rng.randint(-370, 330)}")
    assert_parsed_as_by_python(words)


def test_points_halfway_between_floats_and_just_beside_them():
    rng, words = random.Random(0), []
    few_digits = [rng.randrange(2**52, 2**53) * 2.0 ** rng.randint(-4, 11) for _ in range(2000)]
    for below in [*abs(hard_floats(100))[::7].tolist(), *few_digits, 0.0, 1.7976931348623157e308]:
        half = Fraction(below) + Fraction(math.ulp(below)) / 2
        places = half.denominator.bit_length() - 1
        for more in (0, 1, 900):
            digits = half.numerator * 5**places * 10**more
            words += [f"{digits + step}e-{places + more}" for step in (-1, 0, 1)]
    assert_parsed_as_by_python(words)


def test_extremes_and_names():
    zeros = "0" * 5000
    words = [f"0.{zeros}1e5001", f"1{zeros}e-5000", f"1e{zeros}2", f"{zeros}.{zeros}", "1e23", "-0", "0e999"]
    words += ["1e" + "9" * 30, "1e-" + "9" * 30, "-1e400", "9999999999999999999", "9223372036854775807.5"]
    assert_parsed_as_by_python([*words, "inf", "-Infinity", "+INF", "NaN", "-nan", "5.", ".5", "+.5E+1"])


def test_exponents_as_fortran_writes_them():
    assert parsed(["1.5D+03", "2d-1", "1.5-300", "-.25+101"]).tolist() == [1500, 0.2, 1.5e-300, -2.5e100]


def test_exactly_the_words_of_the_grammar_are_accepted():
    rng = random.Random(0)
    grammar = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)([eEdD][+-]?\d+)?|(\d+\.\d*|\.\d+)[+-]\d{3}|inf|nan)")
    symbols = [*"0011..++--eEdx,_/:", "123", "inf", "nan", "1" * 20, "\0", "é"]
    for _ in range(20_000):
        word = "".join(rng.choices(symbols, k=rng.randint(1, 6)))
        assert (parsed([word]) is not None) == bool(grammar.fullmatch(word)), word


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_integers_keep_every_digit_and_must_fit(dtype):
    rng, limits = random.Random(0), np.iinfo(dtype)
    edges = [10**x + step for x in range(22) for step in (-1, 0)] + [
        rng.getrandbits(x % 68) for x in range(900)
    ]
    edges += [2**x + step for x in (63, 64, 65) for step in range(-11, 12)]
    numbers = [sign * x for x in edges for sign in (1, -1)]
    inside = [x for x in numbers if limits.min <= x <= limits.max]
    assert printed(np.array(inside, dtype)) == list(map(str, inside))
    for form in ("{}", "{:+}", "{:045}"):
        assert parsed(map(form.format, inside), dtype).tolist() == inside
    for word in [*{*numbers} - {*inside}, "1.0", "1e3", "-", "+", "--1", "nan"]:
        assert parsed([word], dtype) is None, word
