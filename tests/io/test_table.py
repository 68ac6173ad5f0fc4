"""`read_table` from the path to the Table."""

import numpy as np
import pytest

from numr.core.array import Array
from numr.io import TableError, TableWarning, read_table


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "data.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def table(write):
    return read_table(write("day,rain,city,pe\u0301ak\n2024-01-01,1.5,Oslo,\n2024-01-02,2.5,Rome,7\n"))


def test_values_names_and_positions(table):
    assert isinstance(table.values, Array)
    np.testing.assert_array_equal(np.asarray(table.values), [[1.5, np.nan], [2.5, 7]], strict=True)
    assert table.names == ("rain", "pe\u0301ak")
    assert table.positions == (1, 3)
    assert repr(table) == "<Table of 2 rows, with numeric columns 1 ('rain'), 3 ('pe\u0301ak')>"


@pytest.mark.parametrize(
    ("column", "expected"),
    [("rain", [1.5, 2.5]), (1, [1.5, 2.5]), ("péak", [np.nan, 7]), (np.int64(3), [np.nan, 7])],
)
def test_a_column_by_name_or_position_in_the_file(table, column, expected):
    assert column in table
    assert isinstance(table[column], Array)
    np.testing.assert_array_equal(np.asarray(table[column]), expected, strict=True)


@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        ("city", KeyError, r"column 2 \('city'\) holds text"),
        (0, KeyError, r"column 0 \('day'\) holds text"),
        ("Rain", KeyError, r"no column 'Rain'. The numeric columns are 1 \('rain'\)"),
        (4, IndexError, "the file has 0 to 3"),
        (-1, IndexError, "no column -1"),
        (1.5, TypeError, "its name or its position"),
    ],
)
def test_columns_that_cannot_be_given(table, column, error, message):
    assert column not in table
    with pytest.raises(error, match=message):
        table[column]


def test_a_duplicated_name_must_be_asked_for_by_position(write):
    table = read_table(write("x,x\n1,2\n"))
    with pytest.raises(KeyError, match=r"columns \[0, 1\] are all named 'x'"):
        table["x"]
    assert np.asarray(table[1]).tolist() == [2]


def test_a_header_of_the_wrong_length_is_dropped_and_positions_are_kept(write):
    path = write("Date,Average\n1958-03,1958.25,315.71\n1958-04,1958.5,317.45\n")
    with pytest.warns(TableWarning, match=r"data.csv, line 1: the header has 2 names") as caught:
        table = read_table(path)
    assert caught[0].filename == __file__
    assert (table.names, table.positions) == (None, (1, 2))
    assert np.asarray(table[2]).tolist() == [315.71, 317.45]
    with pytest.raises(KeyError, match="no usable header"):
        table["Average"]


def test_an_error_names_the_file_and_the_line(write):
    with pytest.raises(TableError, match=r"read_table: .*data.csv, line 3: column 1 \('y'\)") as caught:
        read_table(str(write("x,y\n1,2\n3,oops\n")))
    assert caught.value.line == 3


def test_every_option_reaches_the_parser(tmp_path):
    path = tmp_path / "data.txt"
    path.write_bytes("5:6\nЖ:2020:id\n% a:9:1\n1.200:ND:1\n3:4:2\n5\n7:7:7\n".encode("koi8-r"))
    layout = {"delimiter": ":", "header": True, "comment": "%", "skip_lines": 1, "skip_footer": 1}
    cells = {"decimal": ",", "missing": "ND", "text_columns": [2], "pad_rows": True, "encoding": "koi8-r"}
    table = read_table(path, **layout, **cells)
    assert table.names == ("Ж", "2020")
    np.testing.assert_array_equal(np.asarray(table.values), [[1200, np.nan], [3, 4], [5, np.nan]])


def test_a_file_descriptor_is_not_taken_for_a_path():
    with pytest.raises(TypeError, match="PathLike"):
        read_table(0)
