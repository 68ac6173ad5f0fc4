"""New arrays."""

from numr.ops.creation.filled import empty, empty_like, full, full_like, ones, ones_like, zeros, zeros_like
from numr.ops.creation.grids import fromfunction, indices, meshgrid, mgrid, ogrid
from numr.ops.creation.matrices import (
    diag,
    diag_embed,
    diag_indices,
    diag_indices_from,
    diagflat,
    eye,
    fill_diagonal,
    identity,
    vander,
)
from numr.ops.creation.ranges import arange, geomspace, linspace, logspace
from numr.ops.creation.shorthands import c_, index_exp, r_, s_
from numr.ops.creation.sources import frombuffer, fromiter
from numr.ops.creation.triangles import (
    tri,
    tril,
    tril_indices,
    tril_indices_from,
    triu,
    triu_indices,
    triu_indices_from,
)

__all__ = [
    "arange",
    "c_",
    "diag",
    "diag_embed",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "empty",
    "empty_like",
    "eye",
    "fill_diagonal",
    "frombuffer",
    "fromfunction",
    "fromiter",
    "full",
    "full_like",
    "geomspace",
    "identity",
    "index_exp",
    "indices",
    "linspace",
    "logspace",
    "meshgrid",
    "mgrid",
    "ogrid",
    "ones",
    "ones_like",
    "r_",
    "s_",
    "tri",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "vander",
    "zeros",
    "zeros_like",
]
