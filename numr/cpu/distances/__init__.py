"""Distances between all pairs of points, in register tiles."""
