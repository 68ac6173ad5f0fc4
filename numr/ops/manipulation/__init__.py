"""Joining, splitting and rearranging arrays."""

__all__: list[str] = []
