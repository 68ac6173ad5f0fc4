"""Hermitian eigenproblems."""

__all__: list[str] = []
