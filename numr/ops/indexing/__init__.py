"""Reading and writing by arrays of indices and by masks."""

__all__: list[str] = []
