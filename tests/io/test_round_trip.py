"""Generated tables come back bit for bit, and generated rubbish gives only TableError."""

import contextlib
import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from numr.io.errors import TableError
from tests.io.parsed import parse

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

numbers = st.floats(allow_nan=False)
notes = st.text('ab ,;"\t#é', max_size=8).map("note{}".format)
rows = st.lists(st.tuples(numbers, notes, st.none() | numbers), min_size=1, max_size=6)


@quick
@given(
    rows=rows,
    delimiter=st.sampled_from(",;\t "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Results\n", "# run 7\n\n"]),
    has_header=st.booleans(),
)
def test_written_tables_are_read_back(
    rows, delimiter, decimal, quoting, newline, encoding, title, has_header
):
    def spell(value):
        if value is None:
            return ""
        return value if decimal == "." else f"{value:.17e}".replace(".", ",")

    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=newline)
    writer.writerows([["x", "note", "y"]] * has_header)
    rows = [*rows, (0.5, "last", 0.25)]
    writer.writerows([spell(x), note, spell(y)] for x, note, y in rows)

    columns, doubts = parse((title + text.getvalue()).encode(encoding))

    assert list(columns) == (["x", "y"] if has_header else [0, 2])
    assert repr(list(columns.values())) == repr([[row[0] for row in rows], [row[2] for row in rows]])
    assert doubts == []


@quick
@given(st.lists(st.sampled_from([*',;\t "#.-\n\n', "1", "25", "x", "NA", "2024-01-01", "---"])).map("".join))
def test_any_text_gives_equal_columns_or_a_table_error(text):
    with contextlib.suppress(TableError):
        lengths = {len(column) for column in parse(text).columns.values()}
        assert len(lengths) == 1
        assert 0 < min(lengths) <= text.count("\n") + 1
