"""The launches of matrix products."""

from __future__ import annotations

from numr.contract import DType
from numr.gpu.reducing import Reducing
from numr.gpu.views import View
from numr.gpu.words import blocks_for, number_words, stack_words


class Multiplying(Reducing):
    def multiply(
        self,
        dtype: DType,
        a: View,
        b: View,
        c: View,
        *,
        scale: float = 1.0,
        adds: bool = False,
        conjugates: tuple[bool, bool] = (False, False),
        lower: bool = False,
    ) -> None:
        """Set `c` to `scale * a @ b`, or add that to it. All are stacks of one length, with any strides.

        With `lower`, only the elements of `c` on and below its diagonal are read or written.
        """
        kernel = self.kernel("gemm.plain", "plain_product", 128, dtype, conjugates)
        words = *stack_words(a), *stack_words(b), *stack_words(c), *c.shape, a.shape[-1], adds, lower
        kernel(blocks_for(c.size, 128), *words, *number_words(scale, dtype))
