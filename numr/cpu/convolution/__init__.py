"""Convolution by its defining sums."""
