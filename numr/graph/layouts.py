"""The strides that a traced array would have, which decide whether a reshape is a view or a copy."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from numr.core.op import View
from numr.core.spec import Spec, spec_of
from numr.gpu.base import GpuBase
from numr.gpu.views import View as Layout
from numr.gpu.views import row_major_strides


class _Nowhere(GpuBase):
    """A GPU's views are worked out without touching memory, so they serve where there is none."""

    def __init__(self) -> None:
        pass

    def aligned(self, view: Layout) -> Layout:
        return view


_NOWHERE: Any = _Nowhere()


@lru_cache(maxsize=1024)
def row_major(spec: Spec) -> Layout:
    strides = row_major_strides(spec.shape, spec.dtype.itemsize)
    return Layout(None, None, 0, spec.shape, strides, spec.dtype.storage)


def viewed(view: View, options: Any, layout: Layout, spec: Spec) -> tuple[Layout, Spec]:
    """Return the layout and the spec of a view, or raise what taking it would."""
    taken = view.take(_NOWHERE, layout, options)
    return taken, spec_of(taken.shape, view.dtype(spec.dtype) if view.dtype else spec.dtype, spec.device)
