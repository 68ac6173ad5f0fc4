"""Differences, integrals and interpolation of sampled values."""

__all__: list[str] = []
