"""What follows from singular values and vectors."""

__all__: list[str] = []
