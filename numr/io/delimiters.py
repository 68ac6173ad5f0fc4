"""Finding the delimiter, by trying each on the first lines."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from numr.io.cells import is_evenly_spaced, is_number, is_ordered, is_value
from numr.io.errors import Doubts, TableError, excerpt
from numr.io.options import Options
from numr.io.rows import WHITESPACE, is_comment, split_plain

# The rarer a mark is in ordinary text and numbers, the sooner it comes, and it wins a tie.
_CANDIDATES = ("\t", ";", "|", ",", WHITESPACE)
# A table of one column is read with a delimiter that it does not hold.
_ONE_COLUMN = "\t"
_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 200_000
_REGULAR_SHARE = 0.8
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"((?:[^"]|"")*+)"(?![^\s,;|])')
_PUNCTUATION = re.compile(r"[\t;|,]")


@dataclass(frozen=True)
class _Trial:
    """What one delimiter makes of the sample."""

    delimiter: str
    numeric_lines: list[str]
    first_line: str
    is_regular: bool
    is_clean: bool
    header_width: int
    width: int

    @property
    def has_header(self) -> bool:
        return self.header_width == self.width

    @property
    def score(self) -> int:
        return self.is_regular + self.is_clean + self.has_header


def find_delimiter(lines: Iterable[tuple[int, str]], options: Options, doubts: Doubts) -> str:
    """Return the delimiter that gives regular rows of whole numbers, or raise if two do."""
    sample = _sample(lines, options.comment)
    texts = [text for _, text in sample if not is_comment(text, options.comment)]
    trials = [trial for mark in _CANDIDATES if (trial := _try_delimiter(mark, sample, options.comment))]
    if any("\t\t" in text.strip() for text in texts) and trials and trials[0].delimiter == "\t":
        # Splitting at whitespace would close up the empty cells and shift their neighbours.
        trials = [trial for trial in trials if trial.delimiter != WHITESPACE]
    lone_numbers = sum(is_number(text.strip()) for text in texts)
    most = max([lone_numbers, *(len(trial.numeric_lines) for trial in trials)])
    trials = [t for t in trials if 2 * len(t.numeric_lines) > most or (t.delimiter == "," and t.has_header)]
    if not trials:
        return _ONE_COLUMN if lone_numbers else _commonest_mark(texts)

    best = max(trials, key=lambda trial: trial.score)
    line = next(number for number, text in sample if text == best.first_line)
    if _may_be_one_column(best):
        return _one_column_or_several(best, line, lone_numbers > len(best.numeric_lines), options, doubts)
    tied = [trial.delimiter for trial in trials if trial.score == best.score]
    if tied == [",", WHITESPACE]:
        raise TableError(
            f"{excerpt(best.first_line)} can be split at commas or at spaces. "
            "Pass delimiter=',' or delimiter=' '.",
            line,
        )
    return best.delimiter


def _sample(lines: Iterable[tuple[int, str]], comment: str | None) -> list[tuple[int, str]]:
    """The first lines, with a placeholder for each quoted cell. Of the comments, only a possible header."""
    kept: list[tuple[int, str]] = []
    last_comment = None
    size = 0
    for number, text in lines:
        if is_comment(text, comment):
            last_comment = (number, text.replace('"', ""))
        elif text.strip():
            kept += [last_comment, (number, text)] if last_comment else [(number, text)]
            last_comment = None
            size += len(text)
            if len(kept) >= _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(kept) > 10):
                break
    masked = _QUOTED_CELL.sub(_placeholder, "\n".join(text for _, text in kept)).split("\n")
    return [(number, text) for (number, _), text in zip(kept, masked, strict=False) if text]


def _placeholder(quoted: re.Match[str]) -> str:
    # The exponent keeps two quoted numbers from passing for the halves of one.
    return ("1e0" if is_number(quoted[1].strip()) else "text") + "\n" * quoted[1].count("\n")


def _try_delimiter(delimiter: str, sample: list[tuple[int, str]], comment: str | None) -> _Trial | None:
    rows = []
    for index, (_, text) in enumerate(sample):
        cells = [cell.strip() for cell in split_plain(text, delimiter)]
        if len(cells) > 1 and not is_comment(text, comment) and any(map(is_number, cells)):
            rows.append((index, cells))
    if not rows:
        return None
    width, count = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0]
    first = next(index for index, cells in rows if len(cells) == width)
    above = next((text for _, text in reversed(sample[:first]) if not is_number(text.strip())), "")
    if comment and is_comment(above, comment):
        above = above.strip().removeprefix(comment)
    return _Trial(
        delimiter=delimiter,
        numeric_lines=[sample[index][1] for index, _ in rows],
        first_line=sample[first][1],
        is_regular=count >= _REGULAR_SHARE * len(rows),
        is_clean=2 * sum(any(map(_is_unsplit, cells)) for _, cells in rows) < len(rows),
        header_width=len(split_plain(above, delimiter)) if above else 0,
        width=width,
    )


def _is_unsplit(cell: str) -> bool:
    """Whether `cell` still holds what looks like the true delimiter."""
    if not cell or is_value(cell):
        return False
    pieces = [piece.strip() for piece in _PUNCTUATION.split(cell)]
    if len(pieces) > 1:
        return not pieces[0] or not pieces[-1] or any(map(is_number, pieces))
    return all(map(is_value, cell.split()))


def _may_be_one_column(trial: _Trial) -> bool:
    """Whether every line, such as "12,5" or "1 250", is also a single number."""
    if trial.header_width > 1 or not all(is_number(text.strip()) for text in trial.numeric_lines):
        return False
    return trial.delimiter == "," or trial.header_width == 1


def _one_column_or_several(
    trial: _Trial, line: int, has_lone_numbers: bool, options: Options, doubts: Doubts
) -> str:
    may_be_decimal = trial.delimiter == "," and trial.width == 2
    if may_be_decimal and options.decimal:
        return _ONE_COLUMN if options.decimal == "," else ","
    remedy = "decimal=','" if may_be_decimal else "delimiter=';'"
    doubt = f"{excerpt(trial.first_line)} may be one number or {trial.width}"
    advice = f"Pass delimiter={trial.delimiter!r} for {trial.width} columns, or {remedy} for one."
    if has_lone_numbers or not _favours_columns(trial):
        raise TableError(f"{doubt}. {advice}", line)
    doubts.append((line, f"{doubt}, and was read as {trial.width}. {advice}"))
    return trial.delimiter


def _favours_columns(trial: _Trial) -> bool:
    """Whether the first field runs like an index, or the second is unlike the digits of a fraction."""
    rows = [split_plain(text.strip(), trial.delimiter) for text in trial.numeric_lines]
    if len(rows) < 2 or not all(cells[0].removeprefix("-").isdecimal() for cells in rows):
        return False
    firsts, seconds = [float(cells[0]) for cells in rows], [cells[1] for cells in rows]
    if trial.header_width == 1:
        # The line above may be the name of a single column, so it takes more to outweigh it.
        return is_evenly_spaced(firsts)
    has_leading_zero = any(len(cell) > 1 and cell[0] == "0" for cell in seconds)
    return is_ordered(firsts) or (len(set(map(len, seconds))) > 1 and not has_leading_zero)


def _commonest_mark(texts: list[str]) -> str:
    """The best delimiter for a sample with no numbers, whose later rows may yet hold some."""
    counts = Counter(mark for text in islice(texts, 100) for mark in _PUNCTUATION.findall(text))
    return counts.most_common(1)[0][0] if counts else WHITESPACE
