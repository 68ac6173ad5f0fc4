"""The launches of matrix products."""

from __future__ import annotations

from numr.contract import DType
from numr.core.launch import Launch, Specs
from numr.gpu.base import nothing
from numr.gpu.reducing import Reducing
from numr.gpu.views import View
from numr.gpu.words import blocks_for, number_words, stack_words
from numr.scalar.contractions import Contraction, terms_of


class Multiplying(Reducing):
    allows_tf32 = False

    def gemm(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        (a, b, *_), result, epilogue = inputs, outputs[0], contraction.epilogue
        if not result.size:
            return nothing
        sums = contraction.dtype if epilogue else result.dtype
        terms = terms_of(contraction._replace(epilogue=None), a.dtype, b.dtype, sums)
        whole = a.replace((*result.shape, a.shape[-1]))
        reduce = self.reduce(terms.monoid, terms.elements, (result.ndim,), (whole, whole), (result,))

        def launch(x: View, y: View, *rest: View) -> int:
            y = y.mT if y.ndim > 1 else y
            if min(x.ndim, y.ndim) > 1:
                x, y = x[..., None, :], y[..., None, :, :]
            if not epilogue:
                return reduce(x, y, rest[-1])
            reduce(x, y, totals := self.empty(result.shape, sums))
            self.run_map(epilogue, totals, *rest)
            return 0

        return launch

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
