"""Files that stop or warn. Each message names the line, and the option that it offers works."""

import gzip
import math
import random

import pytest

from numr.io.errors import TableError
from tests.io.parsed import parse

XY = {"x": [1, 3], "y": [2, 4]}
HEADER = {"header": True}
TOA5 = """"TOA5","Hill","CR1000","1234","CR1000.Std.32","CPU:met.CR1","5678","Hourly"
"TIMESTAMP","RECORD","Batt","T"
"TS","RN","Volts","Deg C"
"","","Min","Avg"
"2024-01-01 00:00:00",0,12.5,3.5
"2024-01-01 01:00:00",1,12.5,4
"""

# text, line, part of the message, the option that it offers, the result with that option
ERRORS = [
    ("1,50\n1,25\n", 1, "one number or 2", {"delimiter": ","}, {0: [1, 1], 1: [50, 25]}),
    ("x\n1,5\n2\n2,25\n", 2, "one number or 2", {"decimal": ","}, {"x": [1.5, 2, 2.25]}),
    ("1,200,300\n", 1, "one number or 3", {"delimiter": ";"}, {0: [1200300]}),
    ("1,5 Oslo 2,5\n", 1, "commas or at spaces", {"delimiter": " "}, {0: [1.5], 2: [2.5]}),
    ('x,y\n1,"1,200"\n', 2, "1200 or 1.2", {"decimal": "."}, {"x": [1], "y": [1200]}),
    ("x;y\n1;2.5\n3;4,5\n", 3, "'4,5' in column 1", {"text_columns": [1]}, {"x": [1, 3]}),
    ("x,y\n1,2\n3,ND\n", 3, "'ND' is not one", {"missing": "ND"}, {"x": [1, 3], "y": [2, None]}),
    ("x,y\n0,oops\n1,2\n3,4\n", 2, "'oops' is not one", {"skip_lines": [2]}, XY),
    ("x,y\n1,2\n3,1_0\n", 3, "'1_0' is not one", {"text_columns": [1]}, {"x": [1, 3]}),
    ("d,x\n2024-01-01,off\n2024-01-02,3\n", 2, "'off'", {"missing": "off"}, {"x": [None, 3]}),
    ("x,y\n1,2\nx,y\n3,4\n", 3, "'x' is not one", {"skip_lines": [3]}, XY),
    ("x,y\n1,2\n5,6,7\n3,4\n", 3, "3 cells but the table has 2", {"skip_lines": [3]}, XY),
    ("x,y\n1\n3,4\n", 2, "1 cell but", {"pad_rows": True}, {"x": [1, 3], "y": [None, 4]}),
    ("1 2\n3 4 5\n6 7 8\n", 1, "2 cells", {"pad_rows": True}, {0: [1, 3, 6], 1: [2, 4, 7], 2: [None, 5, 8]}),
    ('x,y\n1,2\n5,"6\n3,4\n', 3, "never closed", {"skip_lines": [3]}, XY),
    ("a,x,y\nb,1,2\nc,3,4\nTotal,4,6\n", 4, "'Total' may be a summary", {"skip_lines": [4]}, XY),
    ("a,x\nb,1\nMean,2\n", 3, "'Mean' may be a summary", {"skip_footer": 0}, {"x": [1, 2]}),
    ("nm,400\n1,2\n3,4\n", 1, "may be a header", {"header": True}, {"nm": [1, 3], "400": [2, 4]}),
    ("site,v\n\nA,<LOD\nS0,0.5\n", 3, "'<LOD' is not one", {"missing": "<LOD"}, {"v": [None, 0.5]}),
    ("site,v\nA,<0.01\nS0,0.5\n", 2, "'<0.01' is not one", {"skip_lines": [2]}, {"v": [0.5]}),
    ("site,v\nA,n.d.\nB,0.5\n", 2, "'n.d.' is not one", {"missing": "n.d."}, {"v": [None, 0.5]}),
    ("site,v\nS1,lost\nS2,0.5\n", 2, "'lost' is not one", {"missing": "lost"}, {"v": [None, 0.5]}),
    ("a,x,y\nb,lost,bad\nc,1,2\nd,3,4\n", 2, "'lost' is not one", {"skip_lines": [2]}, XY),
    ("A,<0.01\nB,0.5\nC,1\n", 1, "a title or data", {"skip_lines": 1}, {1: [0.5, 1]}),
    ("a,x\nb,1\nc,2\n\nMean,1.5\nSD,0.7\n", 5, "'Mean' may be", {"skip_lines": [5, 6]}, {"x": [1, 2]}),
    ("a,x\nb,1\nc,2\nMin,1\nMax,2\n", 4, "'Min' may be", {"skip_lines": [4, 5]}, {"x": [1, 2]}),
    ("d,x\n2024-01,1\n2024-02,2\nJahr,3\n", 4, "'Jahr' may be", {"skip_lines": [4]}, {"x": [1, 2]}),
    ("0,1\n0.5,1.5\n", 1, "may be a header", {"header": False}, {0: [0, 0.5], 1: [1, 1.5]}),
    ("Oslo,,\nRome,1,2\n", 1, "a title or data", {"header": False}, {1: [None, 1], 2: [None, 2]}),
    ("Report 2024\n1.5 2\n3.5 4\n", 1, "a title or data", {"skip_lines": 1}, {0: [1.5, 3.5], 1: [2, 4]}),
    ("#a,1,2\n#b,3,4\n", None, "no rows", {"comment": None}, {1: [1, 3], 2: [2, 4]}),
]

# text, line, part of the message, the result, the option that confirms it
WARNINGS = [
    ("a,b\n1,2,3\n", 1, "2 names but the rows have 3", {0: [1], 1: [2], 2: [3]}, {"skip_lines": 1}),
    ("a,b,c\n1,2\n", 1, "3 names but the rows have 2", {0: [1], 1: [2]}, None),
    ("a,b,\n1,2,3,\n", 1, "2 names but the rows have 3", {0: [1], 1: [2], 2: [3]}, None),
    ("a,b\n5,off\nx,y\n1,2\n3,4\n", 2, "above the header", XY, {"skip_lines": 2}),
    ("x,y\n1,5.5-\n", 2, "not a bare number", {"x": [1]}, {"text_columns": [1]}),
    ("x,y\ns,m/s\n1,2\n3,4\n", 2, "units", XY, {"skip_lines": [2]}),
    ("d,x,y\n,-,-\nOslo,1,2\nRome,3,4\n", 2, "units", XY, {"skip_lines": [2]}),
    ("Monthly rain\nx y\n1 2\n3 4\n", 2, "line 1 as a title", XY, {"skip_lines": 1}),
    ("7,8,9\n\nx,y\n1,2\n3,4\n", 1, "above the header", XY, {"skip_lines": 2}),
    ("x,y\n1,2\n3,4\n\nSource: NOAA\nThanks,\n", 5, "footer", XY, {"skip_footer": 2}),
    ("a,x,y\nb,1,2\nc,3,4\nSource: NOAA,,\n", 4, "footer", XY, {"skip_footer": 1}),
    ("x\n1\n\n3\n", 3, "may be missing values", {"x": [1, 3]}, {"skip_lines": [3]}),
    ("x;y\n0,5;1.200\n", 2, "read as 1200", {"x": [0.5], "y": [1200]}, {"decimal": ","}),
    ("x\ty\n1\t1.5\n3\t1,200\n", 3, "read as 1200", {"x": [1, 3], "y": [1.5, 1200]}, {"decimal": "."}),
    ("x,id\n1,A\n2,7\n3,B\n", 3, "here it holds '7'", {"x": [1, 2, 3]}, {"text_columns": [1]}),
    ("x,y\n1,5%\n3,6%\n", 2, "'5%' is not a bare number", {"x": [1, 3]}, {"text_columns": [1]}),
    ("x,y\n1,9007199254740993\n", 2, "float64", {"x": [1], "y": [2.0**53]}, None),
    ("d,x\n2024-01,1\nPart two,\n2024-02,3\n", 3, "caption", {"x": [1, None, 3]}, None),
    ("x,y\n1,1e999\n", 2, "float64", {"x": [1], "y": [math.inf]}, None),
    ('x,a\n1,b\n2,"\n3,"\n', 3, "closes on line 4", {"x": [1, 2]}, None),
    ("x,°C\n1,2\n".encode("latin-1"), 1, "Windows-1252", {"x": [1], "°C": [2]}, {"encoding": "latin-1"}),
    ("a,x\nnut,1\n#10 screw,2.5\n", 3, "as a comment", {"x": [1]}, {"skip_lines": [3]}),
    ("a,x\n#ff0000,2.5\nred,1\n", 2, "as a comment", {"x": [1]}, {"skip_lines": [2]}),
    ("x,y\n1,2\n# 8,9\n3,4\n", 3, "as a comment", XY, {"skip_lines": [3]}),
    ("id,400,410,420\nA,7,900,5\n", 1, "as the header", {"400": [7], "410": [900], "420": [5]}, HEADER),
    (",400,410\nA,0.5,1.5\n", 1, "as the header", {"400": [0.5], "410": [1.5]}, HEADER),
    ("land,2022,2021\nPeru,1,2\n", 1, "as the header", {"2022": [1], "2021": [2]}, HEADER),
    ("land,2020\nPeru,1.5\nChad,2.5\n", 1, "as the header", {"2020": [1.5, 2.5]}, HEADER),
    (",0\n0,1.5\n1,2.5\n", 1, "as the header", {"": [0, 1], "0": [1.5, 2.5]}, HEADER),
    ("a,x\nb,1\nc,2\n\nKeskiarvo,1.5\n", 5, "like a summary", {"x": [1, 2, 1.5]}, {"skip_footer": 0}),
    ("Height,12.5\nmonth,mm\nJan,0.5\nFeb,1\n", 1, "above the header", {"mm": [0.5, 1]}, {"skip_lines": 1}),
    ("Rain data\nmonth mm\nJan 0.5\n", 2, "line 1 as a title", {"mm": [0.5]}, {"skip_lines": 1}),
    ("1700,5\n1701,11\n", 1, "read as 2", {0: [1700, 1701], 1: [5, 11]}, {"delimiter": ","}),
    ("5,0\n1,37\n2,74\n", 1, "read as 2", {0: [5, 1, 2], 1: [0, 37, 74]}, {"delimiter": ","}),
    ("Counts\n1,5\n2,7\n3,4\n", 2, "read as 2", {0: [1, 2, 3], 1: [5, 7, 4]}, {"delimiter": ","}),
    ("t;v\n1.000;20.125\n", 2, "1 or 1000", {"t": [1], "v": [20.125]}, {"decimal": "."}),
    ("t\tv\n0\t20.125\n", 2, "20.125 or 20125", {"t": [0], "v": [20.125]}, {"decimal": "."}),
    (TOA5, 3, "units", {"RECORD": [0, 1], "Batt": [12.5] * 2, "T": [3.5, 4]}, {"skip_lines": [3, 4]}),
]
WARNINGS += [
    (f"x;y\n1;{cell}\n", 2, "not a bare number", {"x": [1]}, {"text_columns": [1]})
    for cell in ("1.5 V", "1.5V", "0.2mA", "12 kWh", "'1.5'", ",5", "1.5±0.1", "USD 5", "~3", "1e-3A")
]


@pytest.mark.parametrize(("text", "line", "cause", "option", "expected"), ERRORS)
def test_an_error_names_the_line_and_an_option_that_settles_it(text, line, cause, option, expected):
    with pytest.raises(TableError) as caught:
        parse(text)
    [(name, value)] = option.items()
    assert caught.value.line == line
    assert cause in str(caught.value)
    assert f"{name}={value!r}" in str(caught.value)
    assert parse(text, **option) == (expected, [])


@pytest.mark.parametrize(("text", "line", "cause", "expected", "option"), WARNINGS)
def test_a_warning_names_the_line_and_an_option_that_confirms_it(text, line, cause, expected, option):
    columns, [(doubted_line, message)] = parse(text)
    assert (columns, doubted_line) == (expected, line)
    assert cause in message
    if option:
        [name] = option
        assert f"{name}=" in message
        assert parse(text, **option) == (expected, [])


def test_line_numbers_count_comments_and_quoted_line_breaks_far_into_a_file():
    with pytest.raises(TableError, match="'oops'") as caught:
        parse('# a\nx,note\n1,"b\nc"\n' + "1,d\n" * 30_000 + "oops,e\n2,f\n")
    assert caught.value.line == 30_005


def test_a_number_that_stands_for_missing():
    assert parse("x,y\n1,-99\n3,-99.5\n", missing=["-99"]).columns == {"x": [1, 3], "y": [None, -99.5]}


def test_a_number_that_contradicts_the_given_decimal_mark():
    with pytest.raises(TableError, match="decimal=',' was passed"):
        parse("x;y\n1;2.5\n", decimal=",")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"\n \n,,\n", "no rows"),
        (b"x,y\n", "no rows of numbers"),
        (b"a,b\nc,d\ne,f\n", "no column is numeric"),
        (b"PK\x03\x04 1,2", "workbook"),
        (gzip.compress(b"1,2\n"), "gzip"),
        (random.Random(1).randbytes(2000), "binary"),
        ("x\n1\n".encode("utf-16")[:-1], "not valid utf-16"),
    ],
    ids=["empty", "blank", "header only", "text", "xlsx", "gzip", "binary", "truncated"],
)
def test_files_that_are_not_tables(content, cause):
    with pytest.raises(TableError, match=cause):
        parse(content)


@pytest.mark.parametrize(
    ("option", "error"),
    [
        ({"delimiter": ", "}, ValueError),
        ({"decimal": ";"}, ValueError),
        ({"header": 0}, TypeError),
        ({"comment": ""}, ValueError),
        ({"missing": -99}, TypeError),
        ({"text_columns": ["x"]}, TypeError),
        ({"text_columns": [2]}, TableError),
        ({"text_columns": [0, 1]}, TableError),
        ({"skip_lines": [0]}, ValueError),
        ({"skip_footer": -1}, ValueError),
        ({"encoding": "no-such"}, LookupError),
    ],
)
def test_a_bad_option_is_named(option, error):
    with pytest.raises(error, match=next(iter(option))):
        parse("x,y\n1,2\n", **option)
