"""Deciding which columns are numeric and which decimal mark they use, then converting them."""

import math
import re
from array import array
from dataclasses import dataclass, field
from itertools import islice

from numr.io.body import Body
from numr.io.cells import NUMBER, NUMBER_WITH, is_decorated_number, to_float
from numr.io.errors import Doubts, TableError, excerpt
from numr.io.options import Options

_MARK_NAMES = {".": "point", ",": "comma"}
_NOT_PLAIN = re.compile(r"[^-+.,0-9eE\n]")
_LOOSE_COMMA = re.compile(r",(?:(?<!\d,)|(?!\d))")
# "1,234" and "1.234" are the only numbers that have a different value with each decimal mark.
_TWO_WAY = re.compile(r"[-+−–]?[1-9]\d{0,2}[.,]\d{3}")
_ONE_WAY = re.compile(rf"^(?!{_TWO_WAY.pattern}$)[^.,\n]*+[.,].*", re.MULTILINE)
_HAS_MARK = re.compile(r"^[^.,\n]*+[.,].*", re.MULTILINE)
_LONG_INTEGER = re.compile(r"^[-+]?\d{16,300}$", re.MULTILINE)


@dataclass
class _Survey:
    """What one column holds, with the first example of each kind of cell."""

    position: int
    label: str
    numbers: int = 0
    words: int = 0
    first_number: str = ""
    first_word: str = ""
    # By decimal mark: a number that can be read only with that mark.
    proof: dict[str, str] = field(default_factory=dict)
    # By the mark that it holds: a number that can be read both ways.
    two_way: dict[str, str] = field(default_factory=dict)


class ColumnReader:
    """Turns a table's cells into numbers."""

    def __init__(self, body: Body, delimiter: str, options: Options, doubts: Doubts) -> None:
        self._body = body
        self._delimiter = delimiter
        self._options = options
        self._doubts = doubts
        self._doubted_points = False
        self._numeric_markers = [marker for marker in options.missing if NUMBER.fullmatch(marker)]

    def read(self, names: dict[int, str]) -> "dict[int, array[float]]":
        """Return the values of the numeric columns, by position. A column without a name has ""."""
        surveys = [
            self._survey(position, name)
            for position, name in names.items()
            if position not in self._options.text_columns
        ]
        numeric = [survey for survey in surveys if self._is_numeric(survey)]
        if not any(survey.numbers for survey in numeric) and any(survey.words for survey in surveys):
            raise self._no_numbers(next(survey for survey in surveys if survey.words))
        marks_in_file = {mark for survey in numeric for mark in survey.proof}
        return {s.position: self._convert(s, self._decimal_mark(s, marks_in_file)) for s in numeric}

    def _line(self, survey: _Survey, cell: str) -> int:
        return self._body.line_of(survey.position, cell)

    def _no_numbers(self, survey: _Survey) -> TableError:
        return TableError(
            f"no column is numeric: {survey.label} holds {excerpt(survey.first_word)}. Pass delimiter= if "
            "the rows were split wrongly, or missing= if a word stands for a missing value.",
            self._line(survey, survey.first_word),
        )

    def _plain_values(self, block: str, decimal: str) -> list[float] | None:
        """The fast route, for a block of nothing but ASCII numbers without thousands separators."""
        other_mark = "," if decimal == "." else "."
        if other_mark in block or _NOT_PLAIN.search(block) or any(m in block for m in self._numeric_markers):
            return None
        if decimal == "," and _LOOSE_COMMA.search(block):
            return None
        try:
            return list(map(float, block.replace(",", ".").split("\n")))
        except ValueError:
            return None

    def _survey(self, position: int, name: str) -> _Survey:
        survey = _Survey(position, f"column {position}" + (f" ({excerpt(name)})" if name else ""))
        for block in self._body.columns[position]:
            mark = "," if "," in block else "."
            if values := self._plain_values(block, mark):
                survey.numbers += len(values)
                survey.first_number = survey.first_number or block.partition("\n")[0]
                if one_way := _ONE_WAY.search(block):
                    survey.proof.setdefault(mark, one_way[0])
                elif two_way := _HAS_MARK.search(block):
                    survey.two_way.setdefault(mark, two_way[0])
            else:
                self._survey_mixed_block(survey, block)
        return survey

    def _survey_mixed_block(self, survey: _Survey, block: str) -> None:
        missing = self._options.missing
        present = [cell for cell in block.split("\n") if cell not in missing]
        numbers = NUMBER.findall("\n".join(present))
        survey.numbers += len(numbers)
        survey.words += len(present) - len(numbers)
        if numbers and not survey.first_number:
            survey.first_number = numbers[0]
        if len(present) > len(numbers) and not survey.first_word:
            survey.first_word = next(cell for cell in present if not NUMBER.fullmatch(cell))
        for cell in _HAS_MARK.findall("\n".join(numbers)):
            if _TWO_WAY.fullmatch(cell):
                survey.two_way.setdefault(cell[-4], cell)
            else:
                survey.proof.setdefault("." if NUMBER_WITH["."].fullmatch(cell) else ",", cell)

    def _is_numeric(self, survey: _Survey) -> bool:
        if not survey.words:
            return True
        word, confirm = survey.first_word, f"text_columns=[{survey.position}]"
        if survey.numbers >= survey.words:
            line = self._line(survey, word)
            raise TableError(
                f"{survey.label} holds numbers, but {excerpt(word)} is not one. Pass missing={excerpt(word)} "
                f"to read it as NaN, skip_lines=[{line}] to leave out the row, or {confirm} to leave out "
                "the column.",
                line,
            )
        if survey.numbers:
            message = (
                f"{survey.label} was left out as text, because most of it is words such as {excerpt(word)}, "
                f"but here it holds {excerpt(survey.first_number)}. Pass {confirm} to confirm it, or "
                "missing= if the words stand for missing values."
            )
            self._doubts.append((self._line(survey, survey.first_number), message))
        elif word := self._decorated_example(survey):
            message = (
                f"{survey.label} was left out as text, because {excerpt(word)} is not a bare number. "
                f"Remove the symbols to read it, or pass {confirm} to confirm it."
            )
            self._doubts.append((self._line(survey, word), message))
        return False

    def _decorated_example(self, survey: _Survey) -> str:
        """A cell such as "1.5 V" if the column begins with mostly such cells, or else ""."""
        cells = (cell for block in self._body.columns[survey.position] for cell in block.split("\n"))
        first = list(islice((cell for cell in cells if cell not in self._options.missing), 100))
        decorated = list(filter(is_decorated_number, first))
        return decorated[0] if 2 * len(decorated) > len(first) else ""

    def _decimal_mark(self, survey: _Survey, marks_in_file: set[str]) -> str:
        """The caller's mark, or else the one that the column proves, or else the one that the file does."""
        given = self._options.decimal
        proven = sorted(survey.proof, key=lambda mark: self._line(survey, survey.proof[mark]))
        mark = given or next(iter(proven), None)
        for other in proven:
            if mark and other != mark:
                raise self._mixed_marks(survey, mark, other)
        if given or not survey.two_way:
            return mark or "."
        if mark is None:
            mark = self._mark_from_context(survey, marks_in_file)
        if cell := survey.two_way.get("," if mark == "." else "."):
            message = (
                f"{cell!r} in {survey.label} was read as {to_float(cell, mark):.0f}, because other numbers "
                f"have a decimal {_MARK_NAMES[mark]}. Pass decimal={mark!r} to confirm it."
            )
            self._doubts.append((self._line(survey, cell), message))
        return mark

    def _mark_from_context(self, survey: _Survey, marks_in_file: set[str]) -> str:
        only_points = "," not in survey.two_way
        if only_points and self._delimiter == ",":
            return "."
        if len(marks_in_file) == 1:
            return next(iter(marks_in_file))
        cell = survey.two_way.get(",") or survey.two_way["."]
        line = self._line(survey, cell)
        doubt = f"{cell!r} in {survey.label} may be {to_float(cell, '.'):g} or {to_float(cell, ','):g}"
        advice = "Pass decimal='.' for the first, or decimal=',' for the second."
        if not only_points:
            raise TableError(f"{doubt}. {advice}", line)
        # Spreadsheets export with semicolons or tabs in the countries where a point separates thousands.
        if (self._delimiter in ";\t" or marks_in_file) and not self._doubted_points:
            self._doubted_points = True
            self._doubts.append((line, f"{doubt}, and was read as the first. {advice}"))
        return "."

    def _mixed_marks(self, survey: _Survey, expected: str, found: str) -> TableError:
        cell = survey.proof[found]
        line = self._line(survey, cell)
        reason = f"decimal={expected!r} was passed"
        if not self._options.decimal:
            reason = f"{excerpt(survey.proof[expected])} above it has a decimal {_MARK_NAMES[expected]}"
        return TableError(
            f"{excerpt(cell)} in {survey.label} needs a decimal {_MARK_NAMES[found]}, but {reason}. Correct "
            f"it, or pass skip_lines=[{line}] or text_columns=[{survey.position}] to leave it out.",
            line,
        )

    def _convert(self, survey: _Survey, decimal: str) -> "array[float]":
        missing = self._options.missing
        column = array("d")
        lossy = None
        for block in self._body.columns[survey.position]:
            values = self._plain_values(block, decimal) or [
                math.nan if cell in missing else to_float(cell, decimal) for cell in block.split("\n")
            ]
            column.fromlist(values)
            lossy = lossy or _first_lossy_cell(block, values, missing)
        if lossy:
            message = f"{excerpt(lossy)} in {survey.label} does not fit in a float64"
            self._doubts.append(
                (self._line(survey, lossy), f"{message}, and became {to_float(lossy, decimal)!r}.")
            )
        return column


def _first_lossy_cell(block: str, values: list[float], missing: frozenset[str]) -> str | None:
    """A number that overflowed, or an integer, such as an identifier, that lost its last digits."""
    if math.inf in values or -math.inf in values:
        for cell, value in zip(block.split("\n"), values, strict=True):
            if math.isinf(value) and cell[-1].isdigit():
                return cell
    integers = _LONG_INTEGER.findall(block)
    return next((cell for cell in integers if cell not in missing and int(cell) != float(cell)), None)
