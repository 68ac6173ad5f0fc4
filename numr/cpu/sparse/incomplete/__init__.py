"""Incomplete LU and Cholesky factorisations, and the substitution that applies them."""
