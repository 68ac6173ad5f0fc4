"""Norms."""

__all__: list[str] = []
