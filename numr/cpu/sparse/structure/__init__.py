"""Kernels on the arrays behind a sparse array. Most depend on its values only through their size."""
