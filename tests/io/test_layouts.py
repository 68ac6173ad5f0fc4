"""Files that have one reading, which must be found without options or warnings."""

import codecs
import math

import pytest

from tests.io.parsed import parse

NAMED = {"x": [1, 3], "y": [2.5, -4]}
UNNAMED = {0: [1, 3], 1: [2.5, -4]}

SAME_WITH_NAMES = {
    "commas": "x,y\n1,2.5\n3,-4\n",
    "semicolons": "x;y\n1;2.5\n3;-4",
    "tabs": "x\ty\n1\t2.5\n3\t-4\n",
    "aligned": "  x     y\n  1   2.5  \n  3 \t -4\n",
    "markdown": "| x | y |\n|---|--:|\n| 1 | 2.5 |\n| 3 | -4 |\n",
    "comma and space": "x, y\n1, 2.5\n3, -4\n",
    "comma and tab": "x,\ty\n1,\t2.5\n3,\t-4\n",
    "spaces around commas": "x , y\n1 , 2.5\n3 , -4\n",
    "decimal commas": "x;y\n1;2,5\n3;-4\n",
    "decimal commas and spaces": "x y\n1,0 2,5\n3,0 -4,0\n",
    "quoted decimal commas": 'x,y\n1,"2,5"\n3,-4\n',
    "all quoted": '"x","y"\n"1","2.5"\n"3","-4"\n',
    "padded quotes": ' "x" , "y" \n1, "2.5" \n3,-4\n',
    "crlf": "x,y\r\n1,2.5\r\n3,-4\r\n",
    "mixed line ends": "x,y\r1,2.5\r\r\n3,-4\n\x1a",
    "title": "Rain in 2024, by month, in Oslo\n\nx,y\n1,2.5\n3,-4\n",
    "title over spaces": "Report 2024\nx y\n1 2.5\n3 -4\n",
    "padded title": "Report,\n,\nx,y\n1,2.5\n3,-4\n",
    "title with quotes": '"Big" report\nx,y\n1,2.5\n3,-4\n',
    "settings": "Station,1234\nx,y\n1,2.5\n3,-4\n",
    "group names": ",Values\nx,y\n1,2.5\n3,-4\n",
    "ruler": "x   y\n--- ---\n1 2.5\n3 -4\n",
    "comments": '# a "b\nx,y\n# 8,9,10\n1,2.5 # checked, twice\n3,-4\n  # end\n',
    "trailing comments": "x y\n1 2.5 # run 7\n3 -4 #redo\n",
    "commented header": "# made today\n# x y\n1 2.5\n3 -4\n",
    "commented header below a title": "A, b, c\n#x,y\n1,2.5\n3,-4\n",
    "blank rows": "\n\nx,y\n\n1,2.5\n  \n,\n3,-4\n,\n\n",
    "trailing delimiters": "x,y,\n1,2.5,\n3,-4,\n",
    "trailing delimiters on some rows": "x,y\n1,2.5,\n3,-4\n",
    "trailing delimiter on the header": "x,y,\n1,2.5\n3,-4\n",
    "sep line": "sep=:\nx:y\n1:2.5\n3:-4\n",
    "code fence": "```csv\nx,y\n1,2.5\n3,-4\n```\n",
    "dates": "day,x,y\n31.01.2024,1,2.5\n1 Feb 2024 12:00,3,-4\n",
    "text with other delimiters": "x,note,y\n1,a;5;b 7 c,2.5\n3,d;6;e 8 f,-4\n",
    "text with line breaks": 'x,note,y\n1,"a ""b"",\n\n# c",2.5\n3,5" nail,-4\n',
    "text with hashes": "x,note,y\n1,Flat # 5,2.5\n3, #ff0000,-4\n",
    "quoted text among spaces": 'x note y\n1 "New York" 2.5\n3 "a 7 b" -4\n',
    "huge cell": f'x,note,y\n1,"{"a, " * 100_000}",2.5\n3,b,-4\n',
}


@pytest.mark.parametrize("layout", SAME_WITH_NAMES)
def test_layouts_with_a_header(layout):
    columns, doubts = parse(SAME_WITH_NAMES[layout])
    assert (columns, doubts) == (NAMED, [])


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5\n3,-4\n",
        "1;2,5\n3;-4\n",
        "1,0 2,5\n3,0 -4,0\n",
        "1, 2.5\n3, -4\n",
        "1 2.5\n3\t-4\n",
        "Monthly rain\n1,2.5\n3,-4\n",
        "Report,\n1,2.5\n3,-4\n",
        "# Source: NOAA\n1 2.5\n3 -4\n",
        "1\t2.5\tRoute 66\n3\t-4\tRoute 67\n",
    ],
)
def test_layouts_without_a_header(text):
    assert parse(text) == (UNNAMED, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mean rain\n1.5\n2\n", {"mean rain": [1.5, 2]}),
        ("1.5\n2\n", {0: [1.5, 2]}),
        ('x\n1\n""\n2\n', {"x": [1, None, 2]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("100 200\n300 400\n", {0: [100, 300], 1: [200, 400]}),
        ("x,y\nNA,\n#N/A,2\n3,-\n", {"x": [None, None, 3], "y": [None, 2, None]}),
        ("day,x\n2024-01-01,\n2024-01-02,5\n", {"x": [None, 5]}),
        ("2024-01-01,\n2024-01-02,5\n", {1: [None, 5]}),
        ("city,x\nOslo,-\nRome,5\nBern,\n", {"x": [None, 5, None]}),
        ("x,y,z\n1,,\n2,,\n", {"x": [1, 2], "y": [None, None], "z": [None, None]}),
        ("1\t\t3\n4\t5\t\n", {0: [1, 4], 1: [None, 5], 2: [3, None]}),
        ("Na,K\n1,2\n", {"Na": [1], "K": [2]}),
        (",x\n0,1.5\n1,2.5\n", {"": [0, 1], "x": [1.5, 2.5]}),
        ("Report,,\nStation,12,\nday,x,y\n2024-01-01,1,2\n", {"x": [1], "y": [2]}),
        ("a;b\n1.234;0.5\n", {"a": [1.234], "b": [0.5]}),
        ("a;b\n1,234;0,5\n", {"a": [1.234], "b": [0.5]}),
        ("a b\n1.234 5\n", {"a": [1.234], "b": [5]}),
        ("a;b\n1,5;2\n#NV;3\n#WERT!;#ЗНАЧ!\n", {"a": [1.5, None, None], "b": [2, 3, None]}),
        ("a,b\n1,2\n#SPILL!,3\n########,4\n", {"a": [1, None, None], "b": [2, 3, 4]}),
        ("########\n#NOTE! Raw\na b\n1 2\n#N/A 3\n########\n", {"a": [1, None], "b": [2, 3]}),
        ("Station,1234\nDate,Value\n2024-01-01,0.5\n", {"Value": [0.5]}),
        ("Station,1234\n\nDate,Value\n2024-01-01,5\n2024-01-02,6\n", {"Value": [5, 6]}),
        ("Rainfall 2024\nmonth mm\nJan 0.5\nFeb 1.5\n", {"mm": [0.5, 1.5]}),
        ("site,10m,20m\nA,1,2\n", {"10m": [1], "20m": [2]}),
        ("a,1,2,3\nb,4,5,6\n", {1: [1, 4], 2: [2, 5], 3: [3, 6]}),
        ("Ann,1990\nMax,1985\n", {1: [1990, 1985]}),
        ("when,where,x\n2024Q1,12 Main Street,1\n", {"x": [1]}),
        ('a,b\n1.234,"0,5"\n', {"a": [1.234], "b": [0.5]}),
        ("who,x\nTotal,1\nMen,2\nTotal,3\n", {"x": [1, 2, 3]}),
    ],
)
def test_small_tables(text, expected):
    assert parse(text) == (expected, [])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("+.5", 0.5),
        ("5.", 5),
        ("-1E-3", -0.001),
        ("1.5D+03", 1500),
        ("2.0d1", 20),
        ("−2,5", -2.5),
        ("１２", 12),
        ("-Inf", -math.inf),
        ("1,234.5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234,5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("0,125", 0.125),
        ("1 749,042", 1749.042),
    ],
)
def test_spellings_of_numbers(cell, value):
    assert parse(f"a;b\n7;{cell}\n") == ({"a": [7], "b": [value]}, [])


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (b"", "utf-16-le"),
        (b"", "utf-16-be"),
    ],
)
def test_unicode_encodings(mark, encoding):
    assert parse(mark + "år\t°C\r\n1\t2\r\n".encode(encoding)) == ({"år": [1], "°C": [2]}, [])


def test_latin_1_text_that_is_not_in_the_names_needs_no_warning():
    assert parse("city,x\nMalmö,1\n".encode("latin-1")) == ({"x": [1]}, [])


def test_a_column_that_is_empty_until_far_down_is_kept():
    columns, doubts = parse("1.5,\n" * 30_000 + "2.5,7\n")
    assert (columns, doubts) == ({0: [1.5] * 30_000 + [2.5], 1: [None] * 30_000 + [7]}, [])


def test_a_very_wide_table():
    columns, _ = parse((",".join(f"{n}.5" for n in range(25_000)) + "\n") * 2)
    assert columns == {n: [n + 0.5] * 2 for n in range(25_000)}
