"""The singular value decomposition."""

__all__: list[str] = []
