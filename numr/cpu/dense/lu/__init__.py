"""LU with partial pivoting, and linear systems."""
