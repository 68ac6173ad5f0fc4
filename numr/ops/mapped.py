"""From a scalar function to an element-wise operation: its rule, and the expression that it launches."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NamedTuple

from numpy.exceptions import ComplexWarning

from numr.contract import DType, Promotable, bool_, can_cast, promote
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Derivative
from numr.core.device import Device
from numr.core.errors import warn
from numr.core.op import Op
from numr.core.shapes import broadcast_together, broadcasts_to
from numr.core.spec import Spec, check_supported
from numr.ops.signatures import Signature, Typing, answering_in
from numr.scalar import Expression, record
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Element, where
from numr.scalar.language import constant


class Keywords(NamedTuple):
    """The options of an element-wise operation, in full."""

    out: Spec | None = None
    dtype: DType | None = None
    casting: str = "same_kind"
    #: The operands end with a mask, and then with the array of `out`, if there is one.
    masked: bool = False

    @property
    def added_operands(self) -> int:
        return (1 if self.out is None else 2) if self.masked else 0


NO_KEYWORDS = Keywords()


class WeakSpec(Spec):
    """The spec of a Python number, which still promotes by its kind alone once it is an array."""

    __slots__ = ("kind",)

    def __init__(self, kind: type, dtype: DType, device: Device) -> None:
        super().__init__((), dtype, device)
        self.kind = kind


@dataclass(frozen=True, eq=False, slots=True)
class Elementwise(Op):
    """Its options are None, the spec of the array that the result is to be written into, or `Keywords`."""

    function: Callable[..., Any] = field(kw_only=True)
    typing: Typing = field(kw_only=True)
    #: How many results it has.
    results: int = field(default=1, kw_only=True)
    #: `function` takes a narrow float as its bits, and not as a float32.
    keeps_narrow: bool = field(default=False, kw_only=True)

    def signature(self, options: Keywords | Spec | None, inputs: Specs) -> Signature:
        return _signature_of_specs(self, _in_full(options), inputs)

    def expression(self, options: Keywords | Spec | None, inputs: Specs, outputs: Specs) -> Expression:
        dtypes = (tuple(x.dtype for x in specs) for specs in (inputs, outputs))
        return _expression(self, self.signature(options, inputs), *dtypes)

    def evaluate(self, signature: Signature, *elements: Element) -> tuple[Element, ...]:
        """Record the function with the casts that `signature` asks for, before it and after it."""
        operands = map(cast, elements, signature.operands)
        returned = self.function(*(operands if self.keeps_narrow else map(computable, operands)))
        return tuple(map(cast, returned if self.results > 1 else (returned,), signature.results))


def elementwise(
    function: Callable[..., Element | tuple[Element, ...]],
    typing: Typing,
    name: str | None = None,
    *,
    results: int = 1,
    keeps_narrow: bool = False,
    derivative: Derivative | None = None,
) -> Elementwise:
    """Return the operation that applies a function of the scalar language to broadcast operands."""

    def rule(options: Keywords | Spec | None, *inputs: Spec) -> Spec | Specs:
        keywords = _in_full(options)
        shape = broadcast_together(op.name, [x.shape for x in inputs])
        dtypes = _signature_of_specs(op, keywords, inputs).results
        if keywords.out is not None:
            check_fits(op.name, inputs[0].replace(shape, dtypes[0]), keywords.out, keywords.casting)
            return inputs[0].replace(keywords.out.shape, keywords.out.dtype)
        outputs = tuple(inputs[0].replace(shape, dtype) for dtype in dtypes)
        return outputs if results > 1 else outputs[0]

    def prepare(backend: Backend, options: Keywords | Spec | None, inputs: Specs, outputs: Specs) -> Launch:
        return backend.map(op.expression(options, inputs, outputs), inputs, outputs)

    op = Elementwise(
        name or function.__name__,
        rule,
        prepare,
        derivative=derivative,
        function=function,
        typing=typing,
        results=results,
        keeps_narrow=keeps_narrow,
    )
    return op


def check_fits(name: str, result: Spec, out: Spec, casting: str) -> None:
    if not broadcasts_to(result.shape, out.shape):
        raise ValueError(
            f"{name}: a result of shape {result.shape} does not fit the output's shape {out.shape}"
        )
    if not can_cast(result.dtype, out.dtype, casting):
        raise TypeError(
            f"{name}: a {result.dtype} result cannot be stored as {out.dtype} under the rule {casting!r}; "
            "use astype(), or casting='unsafe'"
        )


def signature_of(op: Elementwise, keywords: Keywords, device: Device, *operands: Promotable) -> Signature:
    """Return the dtypes that `op` works in for these operands, or raise a TypeError."""
    default_float, dtype = device._backend.default_float, keywords.dtype
    natural = op.typing(default_float, *operands)
    signature = natural if dtype is None else answering_in(dtype, op.typing, default_float, *operands)
    if signature is None:
        names = " and ".join(map(_describe, operands))
        answer = "" if dtype is None else f" with dtype={dtype}"
        raise TypeError(f"{op.name} is not defined for {names}{answer}; convert with astype() first")
    for operand, wanted in zip(operands, signature.operands, strict=True):
        if wanted not in device._backend.dtypes:
            _refuse_wide(op.name, operands, wanted, device)
        if signature != natural or keywords.casting in ("no", "equiv"):
            _check_cast(op.name, operand, wanted, keywords.casting)
    return signature


def warn_of_lost_parts(op: Elementwise, keywords: Keywords, inputs: Specs) -> None:
    """Warn if an unsafe cast, of an operand or of the result, takes a complex number to a real one."""
    signature = _signature_of_specs(op, keywords, inputs)
    casts = list(zip((x.dtype for x in inputs), signature.operands, strict=False))
    casts += [(signature.result, keywords.out.dtype)] if keywords.out else []
    for source, target in casts:
        if source.kind == "c" and target.kind not in "bc":
            warn(f"{op.name}: casting {source} to {target} discards the imaginary part", ComplexWarning)


def _refuse_wide(name: str, operands: tuple[Promotable, ...], wanted: DType, device: Device) -> None:
    """Name the operands, since the caller may never have written the dtype that they meet in."""
    try:
        check_supported(wanted, device)
    except TypeError as error:
        names = " and ".join(map(_describe, operands))
        raise TypeError(f"{name} of {names} works in {wanted}, but {error}") from None


def _check_cast(name: str, operand: Promotable, wanted: DType, casting: str) -> None:
    source = operand if isinstance(operand, DType) else promote(wanted, operand)
    if not can_cast(source, wanted, casting):
        raise TypeError(
            f"{name}: {_describe(operand)} cannot be cast to {wanted} under the rule {casting!r}; "
            "use astype(), or casting='unsafe'"
        )


def _describe(operand: Promotable) -> str:
    return operand.name if isinstance(operand, DType) else f"a Python {operand.__name__}"


def _in_full(options: Keywords | Spec | None) -> Keywords:
    return options if isinstance(options, Keywords) else Keywords(options)


@lru_cache(maxsize=4096)  # a derivative asks at each call
def _signature_of_specs(op: Elementwise, keywords: Keywords, inputs: Specs) -> Signature:
    own = inputs[: len(inputs) - keywords.added_operands]
    operands = (x.kind if isinstance(x, WeakSpec) else x.dtype for x in own)
    return signature_of(op, keywords, inputs[0].device, *operands)


@cache
def _expression(
    op: Elementwise, signature: Signature, inputs: tuple[DType, ...], outputs: tuple[DType, ...]
) -> Expression:
    count = len(signature.operands)

    def with_casts(*elements: Any) -> tuple[Element, ...]:
        results = tuple(map(cast, op.evaluate(signature, *elements[:count]), outputs))
        if len(elements) == count:
            return results
        mask, *old = elements[count:]
        return tuple(
            where(mask, x, old[0] if old else cast(constant(bool_, False), x.dtype)) for x in results
        )

    return record(with_casts, *inputs)
