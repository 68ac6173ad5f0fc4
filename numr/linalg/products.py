"""The array standard's products."""

from numr.ops import matmul, matrix_transpose

__all__ = ["matmul", "matrix_transpose"]
