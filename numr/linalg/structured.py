"""Matrices that are built from others."""

__all__: list[str] = []
