"""The launches of matrix products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from numr.contract import DType, bool_, float64
from numr.core.launch import Launch, Specs
from numr.gpu.base import nothing
from numr.gpu.gemm.plans import (
    FEW_TERMS,
    SHALLOW,
    SHORT_SIDE,
    Packing,
    Plan,
    plan_product,
    update_words,
)
from numr.gpu.gemm.recipes import IN_FLOAT64, Recipe, Shortcut, of_floats, recipes_for
from numr.gpu.gemm.tiles import Tiling
from numr.gpu.reducing import Reducing
from numr.gpu.runtime import Runtime
from numr.gpu.views import VECTOR_BYTES, View
from numr.scalar import Expression, monoids, record
from numr.scalar.contractions import SELECTIVE, Contraction, terms_of
from numr.scalar.language import Value, constant, convert

#: From so many terms, a look at the sizes of long integers should repay its launches.
SURVEYED_TERMS = 1 << 24
_MOST_PLANS = 1 << 14


class Multiplying(Reducing):
    #: Whether products of float32 may round their operands to 11 bits. It is read when a call is prepared.
    allows_tf32 = False
    #: For long integers, the quickest first, and the float in which their sizes are compared.
    shortcuts: tuple[Shortcut, ...] = (IN_FLOAT64,)
    size_dtype = float64

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self.tiling = Tiling()
        self._update_plans: dict[object, Plan] = {}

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
        if 0 in c.shape:
            return
        # Results are written along rows, so a column-major one is taken as the transposed product.
        is_turned = abs(c.strides[1]) < abs(c.strides[2]) and min(c.shape[1:]) > 1
        alignment = a.address % VECTOR_BYTES, b.address % VECTOR_BYTES
        key = dtype, conjugates, lower, alignment, a.shape, b.shape, c.shape, a.strides, b.strides, c.strides
        if (plan := self._update_plans.get(key)) is None:
            if len(self._update_plans) >= _MOST_PLANS:
                self._update_plans.clear()
            first, second = (flag and dtype.kind == "c" for flag in conjugates)
            recipe = of_floats(dtype, (dtype, dtype), None, (second, first) if is_turned else (first, second))
            views, triangle = ((b.mT, a, c.mT), -lower) if is_turned else ((a, b.mT, c), +lower)
            plan = self._update_plans[key] = plan_product(self.runtime, self.tiling, recipe, views, triangle)
        self._follow(plan, (b, a) if is_turned else (a, b), (c, *update_words(dtype, scale, adds)))

    def gemm(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        (a, b), result = inputs[:2], outputs[0]
        if not result.size:
            return nothing
        depth = a.shape[-1]
        rows, columns = a.shape[-2] if a.ndim > 1 else 1, b.shape[-1] if b.ndim > 1 else 1
        may_survey = result.size * depth >= SURVEYED_TERMS and min(rows, columns, depth) > SHORT_SIDE // 2
        dtypes = a.dtype, b.dtype, result.dtype
        recipes = recipes_for(
            contraction, *dtypes, depth, self.shortcuts, tf32=self.allows_tf32, may_survey=may_survey
        )
        if _is_a_reduction(contraction, result.size, rows, columns, depth):
            return self._by_reduction(contraction, inputs, outputs)
        products, ending = [self._by_recipe(x) for x in recipes], recipes[0].tiled_ending
        if not ending.reports and len(recipes) == 1:
            update = () if ending.finish else update_words(ending.sums[0], 1.0, False)
            return lambda *views: products[0](views, update)
        survey = self._survey(inputs[:2], len(recipes)) if len(recipes) > 1 else lambda *_: [()]

        def launch(*views: View) -> int:
            gates = survey(*views[:2])
            with self.status() as status:
                for product, gate in zip(products, gates, strict=True):
                    product(views, (*[status.slot] * ending.reports, *gate))
            return status

        return launch

    def _by_recipe(self, recipe: Recipe) -> Callable[[Sequence[View], Sequence[View | int]], int]:
        """Return what takes a launch's views, and the words that the recipe's ending needs after them."""
        plans: dict[object, Plan] = {}

        def product(views: Sequence[View], last: Sequence[View | int]) -> int:
            a, b, *rest = views
            key = a.address % VECTOR_BYTES, b.address % VECTOR_BYTES, *[x.strides for x in views]
            if (plan := plans.get(key)) is None:
                plan = plans[key] = plan_product(self.runtime, self.tiling, recipe, _as_matrices(a, b, *rest))
            self._follow(plan, (a, b), (*rest, *last), last[-1:] if recipe.tiled_ending.is_gated else ())
            return 0

        return product

    def _follow(
        self,
        plan: Plan,
        operands: Sequence[View],
        last: Sequence[View | int],
        gate: Sequence[View | int] = (),
    ) -> None:
        (kernel, blocks, words), packings, join, count, dtypes = plan
        if packings:
            operands = [self._packed(x, how) if how else x for x, how in zip(operands, packings, strict=True)]
        if join is None:
            kernel(blocks, *operands, *last, *words)
            return
        parts = [self.empty((count,), dtype) for dtype in dtypes]
        kernel(blocks, *operands, *parts, *gate, *words)
        join.kernel(join.blocks, *parts, *last, *join.words)

    def _packed(self, view: View, packing: Packing) -> View:
        (dtype, word), shape, source_strides, target_strides, padded, clears = packing
        packed = (self.cleared if clears else self.empty)(padded, word)
        self.convert(
            view.restrided(shape, source_strides), dtype, packed.restrided(shape, target_strides), word
        )
        return packed

    def _survey(self, operands: Specs, count: int) -> Callable[..., Sequence[Sequence[View]]]:
        """Return what leaves so many gates on the device, and opens that of the first exact recipe."""
        dtype, depth = self.size_dtype, operands[0].shape[-1]
        greatest, size = monoids.extreme(dtype, "max"), (self.spec((), dtype),)
        reductions = [
            self.reduce(greatest, _size(x.dtype, dtype), tuple(range(x.ndim)), (x,), size) for x in operands
        ]
        deciding = _deciding(
            dtype, *((x.term_limit(depth), x.greatest_element) for x in self.shortcuts[: count - 1])
        )

        def survey(*views: View) -> Sequence[Sequence[View]]:
            sizes, gates = (
                [self.empty((), dtype) for _ in views],
                [self.empty((), bool_) for _ in range(count)],
            )
            for reduce, view, found in zip(reductions, views, sizes, strict=True):
                reduce(view, found)
            self.run_map(deciding, *sizes, *gates)
            return [(gate,) for gate in gates]

        return survey

    def _by_reduction(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        """Return the launch that sums `a[..., i, None, :] * b.mT[..., None, j, :]` over its last axis."""
        (a, b), result = inputs, outputs[0]
        terms = terms_of(contraction, a.dtype, b.dtype, result.dtype)
        whole = a.replace((*result.shape, a.shape[-1]))
        reduce = self.reduce(terms.monoid, terms.elements, (result.ndim,), (whole, whole), outputs)

        def launch(x: View, y: View, out: View) -> int:
            y = y.mT if y.ndim > 1 else y
            if min(x.ndim, y.ndim) > 1:
                x, y = x[..., None, :], y[..., None, :, :]
            return reduce(x, y, out)

        return launch


def _is_a_reduction(contraction: Contraction, results: int, rows: int, columns: int, depth: int) -> bool:
    """A thin product uses each element too seldom to repay a tile, but short sums are quicker directly."""
    dtype, semiring, epilogue = contraction
    if epilogue or (semiring in SELECTIVE and dtype.kind != "f"):
        return False
    if depth > SHALLOW:
        return min(rows, columns) == 1 or rows * columns <= SHORT_SIDE
    return min(rows, columns) == 1 and depth > SHORT_SIDE // 2 and results * depth > FEW_TERMS


def _as_matrices(a: View, b: View, *rest: View) -> list[View]:
    """Return the views of a `Geometry`. Beside a vector there are no extras."""
    *extras, result = rest
    result = result if b.ndim > 1 else result[..., None]
    result = result if a.ndim > 1 else result[..., None, :]
    return [a if a.ndim > 1 else a[None], b.mT if b.ndim > 1 else b[None], *extras, result]


@cache
def _size(dtype: DType, size_dtype: DType) -> Expression:
    return record(lambda x: abs(convert(x, size_dtype)), dtype)


@cache
def _deciding(dtype: DType, *limits: tuple[int, float]) -> Expression:
    """Each shortcut has a limit on the terms, and one on the elements."""

    def gates(a: Value, b: Value) -> tuple[Value, ...]:
        opened, is_undecided = [], constant(bool_, True)
        for term, element in limits:
            serves = (a * b < float(term)) & (a < float(element)) & (b < float(element))
            opened.append(is_undecided & serves)
            is_undecided &= ~serves
        return *opened, is_undecided

    return record(gates, dtype, dtype)
