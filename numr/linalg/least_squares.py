"""Least squares."""

__all__: list[str] = []
