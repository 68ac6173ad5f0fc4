"""Determinants."""

__all__: list[str] = []
