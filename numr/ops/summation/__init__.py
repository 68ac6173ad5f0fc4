"""Einstein's notation for sums of products."""

from numr.ops.summation.evaluation import einsum

__all__ = ["einsum"]
