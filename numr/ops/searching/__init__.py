"""Searching in sorted values, and sets."""

__all__: list[str] = []
