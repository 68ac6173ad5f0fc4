"""Reductions, scans, sorts and products, with the contract's accumulators written out."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, bool_, int64, integer_range, is_integer, uint64
from numr.core.primitives.sorting import Ordering
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.gpu.views import row_major_strides
from numr.graph.stablehlo.scalars import cast, evaluate
from numr.graph.stablehlo.text import Tensor, Unsupported, Writer, integers
from numr.scalar.contractions import Contraction, terms_of
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid, Scan

FULL_PRECISION = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"


def reduce(
    write: Writer,
    monoid: Monoid,
    expression: Expression,
    axes: tuple[int, ...],
    operands: Sequence[Tensor],
    out: Spec,
) -> Tensor:
    """The monoid's state is the accumulator: float32 for a narrow float, and limbs for an exact sum."""
    sources, parameters = operands[: len(expression.inputs)], operands[len(expression.inputs) :]
    shape, axes = broadcast_together("reduce", [x.shape for x in sources]), tuple(sorted(axes))
    kept, lengths = tuple(n for at, n in enumerate(shape) if at not in axes), tuple(shape[at] for at in axes)
    steps = dict(zip(axes, row_major_strides(lengths, 1), strict=True)) if monoid.uses_position else {}
    position = write.positions(shape, [steps.get(at, 0) for at in range(len(shape))])
    states = evaluate(
        write, monoid.lift, [*evaluate(write, expression, sources, shape, True), position], shape, True
    )
    types = [((), x) for x in monoid.state]
    combine = write.region(types * 2, lambda *pair: evaluate(write, monoid.combine, pair, (), True))
    start, results = evaluate(write, monoid.identity, (), ()), [(kept, x) for x in monoid.state]
    totals = write.several("reduce", [*states, *start], results, [combine], dimensions=integers(axes))
    count = write.full(row_major_strides((1, *lengths), 1)[0] * (0 not in lengths), (), int64)
    return write.reshape(
        evaluate(write, monoid.finish, [*totals, count, *parameters], kept, True)[0], out.shape
    )


def scan(
    write: Writer, scan: Scan, expression: Expression, axis: int, operands: Sequence[Tensor], out: Spec
) -> Tensor:
    """Each round joins a state to the one twice as far back as in the last."""
    (elements, *others), tree = evaluate(write, expression, operands), scan.tree
    if tree is None or others:
        raise Unsupported
    states, length, distance = evaluate(write, tree.lift, [elements]), elements.shape[axis], 1
    while distance < length:
        earlier, later = (
            [write.along(x, axis, *ends) for x in states]
            for ends in ((0, length - distance), (distance, length))
        )
        joined = evaluate(write, tree.merge, [*earlier, *later], None, True)
        states = [
            write.concatenate([write.along(x, axis, 0, distance), y], axis)
            for x, y in zip(states, joined, strict=True)
        ]
        distance *= 2
    result = evaluate(write, tree.finish, states)[0]
    if out.shape[axis] == length:
        return result
    (first,) = evaluate(write, scan.of_none, (), (*out.shape[:axis], 1, *out.shape[axis + 1 :]))
    return write.concatenate([first, result], axis)


def _sorted(write: Writer, ordering: Ordering, x: Tensor, *carried: Tensor) -> list[Tensor]:
    if x.dtype.kind == "c":
        raise Unsupported

    def precedes(*pair: Tensor) -> list[Tensor]:
        a, b = pair[1::-1] if ordering.descending else pair[:2]
        is_before_nan = write("and", write.compare("NE", b, b), write.compare("EQ", a, a))
        return [write("or", write.compare("LT", a, b), is_before_nan)]

    region = write.region([((), each.dtype) for each in (x, *carried) for _ in range(2)], precedes)
    types = [(each.shape, each.dtype) for each in (x, *carried)]
    return write.several(
        "sort", (x, *carried), types, [region], dimension=f"{ordering.axis} : i64", is_stable="true"
    )


def sort(write: Writer, ordering: Ordering, operands: Sequence[Tensor], out: Spec) -> Tensor:
    return _sorted(write, ordering, operands[0])[0]


def argsort(write: Writer, ordering: Ordering, operands: Sequence[Tensor], out: Spec) -> Tensor:
    return _sorted(write, ordering, operands[0], write.iota(out.shape, ordering.axis))[1]


def gemm(write: Writer, contraction: Contraction, operands: Sequence[Tensor], out: Spec) -> Tensor:
    (dtype, semiring, epilogue), (a, b, *extras) = contraction, operands
    a, b = (
        write.reshape(a, a.shape if a.shape[1:] else (1, *a.shape)),
        write.reshape(b, b.shape if b.shape[1:] else (*b.shape, 1)),
    )
    batch = broadcast_together("matmul", (a.shape[:-2], b.shape[:-2]))
    if semiring == "plus_times" and dtype.kind in "fc":
        sums = write.reshape(_dot(write, cast(write, a, dtype), cast(write, b, dtype), batch), out.shape)
        return evaluate(write, epilogue, [sums, *extras])[0] if epilogue else cast(write, sums, out.dtype)
    if semiring == "plus_times" and a.shape[-1] * _greatest(a.dtype) * _greatest(b.dtype) < 2**63:
        sums = write.reshape(_dot(write, write.convert(a, int64), write.convert(b, int64), batch), out.shape)
        return (
            _clamped(write, sums, out.dtype) if epilogue is None else _finished(write, epilogue, sums, extras)
        )
    if epilogue is not None or (is_integer(dtype) and semiring != "plus_times"):
        raise Unsupported
    terms = terms_of(contraction, a.dtype, b.dtype, out.dtype)
    factors = write.reshape(a, (*a.shape, 1)), write.reshape(b, (*b.shape[:-2], 1, *b.shape[-2:]))
    return reduce(write, terms.monoid, terms.elements, (len(batch) + 1,), factors, out)


def _greatest(dtype: DType) -> float:
    return 1 if dtype is bool_ else max(map(abs, integer_range(dtype))) if is_integer(dtype) else float("inf")


def _dot(write: Writer, a: Tensor, b: Tensor, batch: Shape) -> Tensor:
    """One matrix on the right is shared by the whole stack, and is not repeated."""
    shape, shared = (*batch, a.shape[-2], b.shape[-1]), list(range(len(batch))) if b.shape[2:] else []
    a, b = (
        write.broadcast(a, (*batch, *a.shape[-2:])),
        write.broadcast(b, (*batch[: len(shared)], *b.shape[-2:])),
    )
    together = f"lhs_batching_dimensions = {shared}, rhs_batching_dimensions = {shared}, " * bool(shared)
    summed = f"lhs_contracting_dimensions = [{len(batch) + 1}], rhs_contracting_dimensions = [{len(shared)}]"
    numbers = f"#stablehlo.dot<{together}{summed}>"
    return write(
        "dot_general", a, b, shape=shape, dot_dimension_numbers=numbers, precision_config=FULL_PRECISION
    )


def _clamped(write: Writer, sums: Tensor, dtype: DType) -> Tensor:
    least, greatest = integer_range(dtype)
    bounded = write("clamp", write.like(least, sums), sums, write.like(min(greatest, 2**63 - 1), sums))
    return write.convert(bounded, dtype)


def _finished(write: Writer, epilogue: Expression, sums: Tensor, extras: Sequence[Tensor]) -> Tensor:
    """An epilogue takes an exact sum as limbs, of which the upper ones here only repeat the sign."""
    kinds, sign = (
        epilogue.inputs[: len(epilogue.inputs) - len(extras)],
        write("shift_right_arithmetic", sums, write.like(63, sums)),
    )
    assert {*kinds} <= {int64, uint64}
    limbs = [write.convert(sign if at else sums, dtype) for at, dtype in enumerate(kinds)]
    return evaluate(write, epilogue, [*limbs, *extras])[0]


def fft(
    write: Writer, axis: int, inverse: bool, scale: float, operands: Sequence[Tensor], out: Spec
) -> Tensor:
    (x,), length = operands, out.shape[axis]
    x = write.along(x, axis, 0, min(length, x.shape[axis]))
    if missing := length - x.shape[axis]:
        x = write.concatenate(
            [x, write.full(0, (*x.shape[:axis], missing, *x.shape[axis + 1 :]), x.dtype)], axis
        )
    order = [*(at for at in range(out.ndim) if at != axis), axis]
    kind = f"#stablehlo<fft_type {'IFFT' if inverse else 'FFT'}>"
    x = write("fft", write.transpose(x, order), fft_type=kind, fft_length=integers([length]))
    x = write(
        "multiply", x, write.like(scale * length if inverse else scale, x)
    )  # its inverse divides by itself
    return write.transpose(x, [order.index(at) for at in range(out.ndim)])


def cholesky(write: Writer, lenient: bool, operands: Sequence[Tensor], out: Spec) -> Tensor:
    factor = write("cholesky", operands[0], lower="true")
    is_lower = write.compare("GE", write.iota(out.shape, out.ndim - 2), write.iota(out.shape, out.ndim - 1))
    return write("select", is_lower, factor, write.like(0, factor))


def triangular_solve(
    write: Writer, lower: bool, unit_diagonal: bool, lenient: bool, operands: Sequence[Tensor], out: Spec
) -> Tensor:
    (a, b), is_vector = operands, len(operands[1].shape) == 1
    shape = (*out.shape, 1) if is_vector else out.shape
    a, b = (
        write.broadcast(a, (*shape[:-1], shape[-2])),
        write.broadcast(write.reshape(b, (*b.shape, *[1] * is_vector)), shape),
    )
    flags = {"left_side": "true", "lower": str(lower).lower(), "unit_diagonal": str(unit_diagonal).lower()}
    x = write(
        "triangular_solve",
        a,
        b,
        shape=None,
        dtype=None,
        transpose_a="#stablehlo<transpose NO_TRANSPOSE>",
        **flags,
    )
    return write.reshape(x, out.shape)
