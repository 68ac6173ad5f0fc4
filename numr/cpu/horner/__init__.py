"""Polynomials by Horner's rule."""
