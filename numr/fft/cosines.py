"""The discrete cosine and sine transforms."""

__all__: list[str] = []
