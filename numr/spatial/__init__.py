"""Distances between points, with the arguments of `scipy.spatial.distance`."""

from numr.spatial.condensed import squareform
from numr.spatial.distances import cdist, pdist

__all__ = ["cdist", "pdist", "squareform"]
