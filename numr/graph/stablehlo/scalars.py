"""Element-wise work. What StableHLO does as the contract asks is one operation; the rest is spelt out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numr.contract import (
    DType,
    bool_,
    compute_dtype,
    float8_e4m3fn,
    float64,
    int32,
    is_narrow_float,
    real_dtype,
)
from numr.core.shapes import Shape
from numr.graph.stablehlo.text import Tensor, Unsupported, Writer, integers
from numr.ops.casting import cast_expression
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.printer import python_function

#: The operations on floats and complex numbers that StableHLO has, by our names.
_OF_ANY = {
    **{
        name: name
        for name in ("add", "subtract", "multiply", "divide", "sqrt", "rsqrt", "log", "tanh", "tan", "power")
    },
    **{"negative": "negate", "exp": "exponential", "expm1": "exponential_minus_one", "log1p": "log_plus_one"},
    **{"sin": "sine", "cos": "cosine", "abs": "abs"},
}
_OF_REALS = {"cbrt": "cbrt", "atan2": "atan2", "expit": "logistic", "fmod": "remainder"}
_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "square": lambda write, x: write("multiply", x, x),
    "reciprocal": lambda write, x: write("divide", write.like(1, x), x),
    "fma": lambda write, a, b, c: write("add", write("multiply", a, b), c),
    "add_mul": lambda write, a, b, c: write("multiply", write("add", a, b), c),
    "exp2": lambda write, x: write("power", write.like(2, x), x),
    "log2": lambda write, x: write("divide", write("log", x), write("log", write.like(2, x))),
    "log10": lambda write, x: write("divide", write("log", x), write("log", write.like(10, x))),
}


def _floor_division(write: Writer, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """StableHLO's remainder has the sign of `a`."""
    rest, zero = write("remainder", a, b), write.like(0, a)
    signs = (write.compare("LT", x, zero) for x in (rest, b))
    is_short = write("and", write.compare("NE", rest, zero), write("xor", *signs))
    whole = write("round_nearest_even", write("divide", write("subtract", a, rest), b))
    whole = write("select", is_short, write("subtract", whole, write.like(1, a)), whole)
    whole = write("select", write.compare("EQ", b, zero), write("divide", a, b), whole)
    return whole, write("select", is_short, write("add", rest, b), rest)


_REAL_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "atan": lambda write, x: write("atan2", x, write.like(1, x)),
    "floor_divide": lambda write, a, b: _floor_division(write, a, b)[0],
    "remainder": lambda write, a, b: _floor_division(write, a, b)[1],
}
_ACTIVATIONS = "elu", "gelu", "gelu_tanh", "sigmoid", "silu", "softplus"
#: Their own formulas lose no more than the rounding of their operands would, if products are rounded too.
MAY_UNFUSE = {
    *(
        "sinh",
        "cosh",
        "asin",
        "acos",
        "asinh",
        "acosh",
        "atanh",
        "hypot",
        "angle",
        "power",
        "sign",
        "polyval",
    ),
    *("logaddexp", "logaddexp2", "logit", "softmax", "log_softmax", "logsumexp", "erf", "erfc", "ndtr"),
    *("chain_multiply", "chain_divide", "sech_squared", "logsumexp_share"),
    *("expit_slope", "power_slope", "square_slope", "reciprocal_slope"),
    *(name + end for name in _ACTIVATIONS for end in ("", "_slope")),
    *("normalize", "batch_norm", "cross_entropy", "cross_entropy_gradient"),
    *("binary_cross_entropy_with_logits", "binary_cross_entropy_slope"),
}


def native(write: Writer, name: str, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> Tensor | None:
    """Return a function of operands that are first cast to floats, if StableHLO has it. Narrow ones widen."""
    if len({*dtypes}) != 1 or dtypes[0].kind not in "fc":
        return None
    is_real, work = dtypes[0].kind == "f", compute_dtype(dtypes[0])
    word = _OF_ANY.get(name) or (is_real and _OF_REALS.get(name))
    formula = _FORMULAS.get(name) or (is_real and _REAL_FORMULAS.get(name))
    if not word and not formula:
        return None
    widened = [cast(write, cast(write, x, dtypes[0]), work) for x in operands]
    if formula:
        return formula(write, *widened)
    return write(str(word), *widened, dtype=real_dtype(work) if name == "abs" else None)


def cast(write: Writer, x: Tensor, dtype: DType) -> Tensor:
    """StableHLO leaves open what a float becomes beyond an integer's range, and may round twice."""
    source = x.dtype
    is_plain = dtype.kind in "fc" and not is_narrow_float(dtype) and (source.kind != "c" or dtype.kind == "c")
    rounds_once = (
        is_narrow_float(dtype) and dtype is not float8_e4m3fn and source.kind == "f" and source is not float64
    )
    if source is dtype or is_plain or rounds_once or (source.kind in "biu" and dtype.kind in "iu"):
        return write.convert(x, dtype)
    return evaluate(write, cast_expression(source, dtype), [x])[0]


def evaluate(
    write: Writer,
    expression: Expression,
    operands: Sequence[Tensor],
    shape: Shape | None = None,
    unfuses: bool = False,
) -> list[Tensor]:
    """Spell out an expression. One that needs a fused multiply-add is refused, unless that may be unfused."""
    shape = operands[0].shape if shape is None else shape
    parts = [part for x in operands for part in _parts_of(write, write.broadcast(x, shape))]
    results = iter(python_function(expression, _Vocabulary(write, shape, unfuses))(*parts))
    return [_from_parts(write, x, [next(results) for _ in machine_parts(x)]) for x in expression.outputs]


def _parts_of(write: Writer, x: Tensor) -> list[Tensor]:
    first, *others = machine_parts(x.dtype)
    if others:
        return [write(name, x, dtype=first) for name in ("real", "imag")]
    return [x if x.dtype is first else write("bitcast_convert", x, dtype=first)]


def _from_parts(write: Writer, dtype: DType, parts: Sequence[Tensor]) -> Tensor:
    if dtype.kind == "c":
        return write("complex", *parts, dtype=dtype)
    return parts[0] if parts[0].dtype is dtype else write("bitcast_convert", parts[0], dtype=dtype)


def _word(name: str) -> Callable[..., Tensor]:
    return lambda self, *operands: self.write(name, *operands)


def _comparison(direction: str) -> Callable[..., Tensor]:
    return lambda self, a, b: self.write.compare(direction, a, b)


class _Vocabulary:
    """See `numr.scalar.printer`. Every element takes every branch, as in a vector."""

    def __init__(self, write: Writer, shape: Shape, unfuses: bool) -> None:
        self.write, self._shape, self._unfuses = write, shape, unfuses
        #: The float constants, and the results of arithmetic with one.
        self._constants: set[Tensor] = set()
        self._offset: set[Tensor] = set()

    def _arithmetic(self, name: str, *operands: Tensor) -> Tensor:
        """XLA would join the constants of `(x + c) - c`, by which our formulas round."""
        if not self._constants.intersection(operands):
            return self.write(name, *operands)
        kept = (self.write("optimization_barrier", x) if x in self._offset else x for x in operands)
        self._offset.add(result := self.write(name, *kept))
        return result

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self._arithmetic("add", a, b)

    def subtract(self, a: Tensor, b: Tensor) -> Tensor:
        return self._arithmetic("subtract", a, b)

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return self._arithmetic("multiply", a, b)

    divide = quotient = _word("divide")
    negate, absolute, sqrt, floor, rint = map(_word, ("negate", "abs", "sqrt", "floor", "round_nearest_even"))
    bit_and, bit_or, bit_xor, bit_not = map(_word, ("and", "or", "xor", "not"))
    shift_left, select = map(_word, ("shift_left", "select"))
    less, less_equal, equal = map(_comparison, ("LT", "LE", "EQ"))

    def shift_right(self, x: Tensor, count: Tensor) -> Tensor:
        return self.write(
            "shift_right_arithmetic" if x.dtype.kind == "i" else "shift_right_logical", x, count
        )

    def fma(self, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        if not self._unfuses:
            raise Unsupported
        return self.add(self.multiply(a, b), c)

    def constant(self, dtype: DType, bits: int) -> Tensor:
        made = self.write.literal(bits.to_bytes(dtype.itemsize, "little"), self._shape, dtype)
        self._constants.update([made] * (dtype.kind == "f"))
        return made

    def convert(self, dtype: DType, x: Tensor) -> Tensor:
        return self.write.convert(x, dtype)

    def bitcast(self, dtype: DType, x: Tensor) -> Tensor:
        return self.write("bitcast_convert", x, dtype=dtype)

    def lookup(self, *_: Any) -> Tensor:
        raise Unsupported

    def named(self, name: str, x: Tensor, body: Any, captured: Sequence[Tensor]) -> Any:
        return body(x, *captured)

    def branch(
        self, condition: Tensor, otherwise: Sequence[Tensor], body: Any, captured: Sequence[Tensor]
    ) -> Any:
        return [
            self.write("select", condition, *pair) for pair in zip(body(*captured), otherwise, strict=True)
        ]

    def loop(
        self, limit: int, active: Tensor, state: Sequence[Tensor], body: Any, captured: Sequence[Tensor]
    ) -> Any:
        write = self.write

        def goes_on(rounds: Tensor, active: Tensor, *_: Tensor) -> list[Tensor]:
            either = write.region([((), bool_)] * 2, lambda a, b: [write("or", a, b)])
            axes = integers(range(len(active.shape)))
            (some,) = write.several(
                "reduce", (active, write.full(0, (), bool_)), [((), bool_)], [either], dimensions=axes
            )
            return [write("and", some, write.compare("LT", rounds, write.like(limit, rounds)))]

        def step(rounds: Tensor, active: Tensor, *current: Tensor) -> list[Tensor]:
            unfinished, *following = body(*current, *captured)
            kept = [write("select", active, *pair) for pair in zip(following, current, strict=True)]
            return [write("add", rounds, write.like(1, rounds)), write("and", active, unfinished), *kept]

        carried = write.full(0, (), int32), active, *state
        types = [(x.shape, x.dtype) for x in carried]
        return write.several("while", carried, types, [write.region(types, x) for x in (goes_on, step)])[2:]
