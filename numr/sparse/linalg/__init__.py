"""Orderings, factorisations and solvers for sparse matrices."""

__all__: list[str] = []
