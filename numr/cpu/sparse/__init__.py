"""Kernels for sparse arrays and their factorisations."""
