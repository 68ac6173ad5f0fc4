"""Searching sorted values, and sets."""

from numr.ops.searching.places import searchsorted

__all__ = ["searchsorted"]
