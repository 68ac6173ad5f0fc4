"""The Metal backend."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

from numr.contract import ALL_DTYPES, DType, complex128, float32, float64
from numr.core.op import forget_prepared_calls
from numr.gpu.backend import GpuBackend
from numr.gpu.views import View
from numr.metal.commands import Operands
from numr.metal.convolution import MetalConvolving
from numr.metal.dense import MetalFactoring
from numr.metal.fft import MetalTransforming
from numr.metal.gemm import MetalMultiplying
from numr.metal.indexing import MetalIndexing
from numr.metal.runtime import MetalRuntime
from numr.metal.scanning import MetalScanning
from numr.metal.sorting import MetalSorting
from numr.metal.sparse import MetalSparse
from numr.metal.spectra import MetalDiagonalising
from numr.scalar.expression import Expression


class MetalBackend(
    MetalConvolving,
    MetalTransforming,
    MetalSparse,
    MetalIndexing,
    MetalScanning,
    MetalSorting,
    MetalDiagonalising,
    MetalFactoring,
    MetalMultiplying,
    GpuBackend,
):
    """See `numr.core.backend.Backend`."""

    dtypes: Collection[DType] = frozenset(ALL_DTYPES) - {float64, complex128}
    default_float = float32
    runtime: MetalRuntime

    def __init__(self, number: int) -> None:
        super().__init__(MetalRuntime(number))
        self.runtime.commands.on_loss = self._forget_caches

    @property
    def last_failure(self) -> str | None:
        """Why the last command buffer that failed did so."""
        with self.runtime.lock:
            self.runtime.commands.retire_finished()
        return self.runtime.commands.failure

    def _forget_caches(self) -> None:
        """They may hold arrays that are lost."""
        self.fourier_tables.clear()
        forget_prepared_calls()

    def run_map(self, expression: Expression, *views: View) -> None:
        self._with_operands(super().run_map, Operands(views, len(expression.inputs)), expression, *views)

    def _with_operands(self, launch: Callable[..., Any], operands: Operands, *arguments: Any) -> Any:
        """Tell the queue which views are only read, so that a failure spares them."""
        commands = self.runtime.commands
        with self.runtime.lock:
            outer, commands.operands = commands.operands, operands
            try:
                return launch(*arguments)
            finally:
                commands.operands = outer


def _naming_operands(primitive: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(primitive)
    def prepare(self: MetalBackend, *arguments: Any) -> Any:
        launch = primitive(self, *arguments)
        # Only `assign_true` writes to one of its inputs, the first.
        first, inputs = int(primitive.__name__ == "assign_true"), len(arguments[-2])
        return launch and (
            lambda *views: self._with_operands(
                launch, Operands(views[first:] + views[:first], inputs - first), *views
            )
        )

    return prepare


for _name, _method in inspect.getmembers(MetalBackend, inspect.isfunction):
    if _name[0] != "_" and "outputs" in inspect.signature(_method).parameters:
        setattr(MetalBackend, _name, _naming_operands(_method))
