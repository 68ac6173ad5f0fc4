"""How the table reader reports what it cannot read, and what it had to assume."""

_LONGEST_EXCERPT = 60


class TableError(ValueError):
    """A file is not a table of numbers, or can be read in more than one way.

    `line` counts from 1, and is None when the whole file is at fault.

    >>> TableError("this row has 2 cells.", line=7).line
    7
    """

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class TableWarning(UserWarning):
    """A table was read, but something in it was left out or assumed.

    >>> issubclass(TableWarning, UserWarning)
    True
    """


# Doubts that do not stop the reading, as (line, message). Each becomes a TableWarning.
Doubts = list[tuple[int, str]]


def excerpt(text: str) -> str:
    """Quote `text` for a message, cut short if it is long."""
    return repr(text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + "...")
