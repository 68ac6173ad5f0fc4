"""Kernels that search sorted values."""
