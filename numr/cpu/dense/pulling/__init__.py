"""Gradients pulled back through triangular factors: each factorisation, run in reverse."""
