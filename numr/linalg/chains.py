"""Products of many matrices."""

__all__: list[str] = []
