"""Products of arrays over chosen axes."""

from numr.ops.contractions.dots import dot, inner, matvec, tensordot, vdot, vecdot, vecmat
from numr.ops.contractions.outer_products import cross, kron, outer

__all__ = ["cross", "dot", "inner", "kron", "matvec", "outer", "tensordot", "vdot", "vecdot", "vecmat"]
