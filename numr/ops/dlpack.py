"""Exchanging memory with other libraries through DLPack."""

__all__: list[str] = []
