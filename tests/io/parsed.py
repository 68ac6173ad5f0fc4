"""Runs the parser on text, and gives its result in a form that is easy to compare."""

import math
from typing import NamedTuple

from numr.io.options import check_options
from numr.io.parsing import parse_table


class Parsed(NamedTuple):
    columns: dict  # By name, or by position when there is no header. NaN becomes None.
    doubts: list


def parse(content, **options):
    data = content if isinstance(content, bytes) else content.encode()
    doubts = []
    table = parse_table(data, check_options(**options), doubts)
    columns = {
        table.header[position] if table.header else position: [None if math.isnan(x) else x for x in values]
        for position, values in table.columns.items()
    }
    return Parsed(columns, doubts)
