"""Banded systems."""

__all__: list[str] = []
