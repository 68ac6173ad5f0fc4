"""The Matrix Market exchange format."""

from numr.io.market.reading import mminfo, mmread
from numr.io.market.writing import mmwrite

__all__ = ["mminfo", "mmread", "mmwrite"]
