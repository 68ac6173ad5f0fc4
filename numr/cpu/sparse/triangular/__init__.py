"""Solving with one triangle of a sparse matrix."""
