"""Generated files are read as Python reads their numbers, and damaged ones give only ValueError."""

import contextlib
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from numr.io import mmread

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

SIDE = 5
places = st.tuples(st.integers(1, SIDE), st.integers(1, SIDE))
numbers = st.one_of(
    st.floats(allow_nan=False).map(repr),
    st.from_regex(r"[+-]?[0-9]{1,25}(\.[0-9]{0,25})?([eE][+-]?[0-9]{1,3})?", fullmatch=True),
)
gaps = st.sampled_from([" ", "\t", "   "])
ends = st.sampled_from(["\n", "\r\n", " \n", "\n\n", "\n% a note\n"])
banners = st.tuples(
    st.sampled_from(["coordinate", "array"]),
    st.sampled_from(["real", "complex", "integer", "pattern"]),
    st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
).map(lambda words: f"%%MatrixMarket matrix {' '.join(words)}\n")
pieces = st.sampled_from([*" \t\n\n\r%.-+e\0é", "0", "1", "2", "2 2", "1 1 1\n", "nan", "9" * 20, "1e999"])


@quick
@given(st.dictionaries(places, st.tuples(numbers, gaps, ends), max_size=20))
def test_every_entry_is_rounded_correctly(entries):
    text = f"%%MatrixMarket matrix coordinate real general\n{SIDE} {SIDE} {len(entries)}\n"
    expected = np.zeros((SIDE, SIDE))
    for (row, column), (number, gap, end) in entries.items():
        text += f"{row}{gap}{column}{gap}{number}{end}"
        expected[row - 1, column - 1] = float(number)
    np.testing.assert_array_equal(mmread(io.BytesIO(text.encode())).toarray(), expected)


@quick
@given(banners, st.sampled_from(["", "2 2\n", "2 2 1\n", "2 2 2\n1 1 "]), st.lists(pieces).map("".join))
def test_any_text_gives_a_sound_matrix_or_a_value_error(banner, size, rest):
    matrix = None
    with contextlib.suppress(ValueError):
        matrix = mmread(io.BytesIO((banner + size + rest).encode()))
    if matrix is not None and size:
        assert (matrix.toarray() if "coordinate" in banner else matrix).shape == (2, 2)
