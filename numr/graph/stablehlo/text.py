"""StableHLO's text, in the generic form of MLIR, which is the same for every operation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from numr.contract import DType, bool_, int64, real_dtype, uint8
from numr.core.shapes import Shape

_FLOATS = {"float8_e4m3fn": "f8E4M3FN", "float8_e5m2": "f8E5M2", "bfloat16": "bf16"}


class Unsupported(Exception):
    """The operation has no equivalent. Whoever knows its name words the error."""


class Tensor(NamedTuple):
    name: str
    shape: Shape
    dtype: DType

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.dtype)


def _element_type(dtype: DType) -> str:
    if dtype.kind == "c":
        return f"complex<{_element_type(real_dtype(dtype))}>"
    return "i1" if dtype is bool_ else _FLOATS.get(dtype.name, f"{dtype.kind.replace('u', 'ui')}{dtype.bits}")


def tensor_type(shape: Shape, dtype: DType) -> str:
    return f"tensor<{''.join(f'{length}x' for length in shape)}{_element_type(dtype)}>"


def integers(values: Iterable[int]) -> str:
    listed = ", ".join(map(str, values))
    return f"array<i64{listed and ': '}{listed}>"


class Writer:
    """The lines of one function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def fresh(self, shape: Shape, dtype: DType) -> Tensor:
        return Tensor(f"%v{next(self._numbers)}", tuple(shape), dtype)

    def several(
        self,
        name: str,
        operands: Sequence[Tensor],
        results: Sequence[tuple[Shape, DType]],
        regions: Sequence[list[str]] = (),
        **attributes: object,
    ) -> list[Tensor]:
        made = [self.fresh(*x) for x in results]
        opening = (
            f'{", ".join(x.name for x in made)} = "stablehlo.{name}"({", ".join(x.name for x in operands)})'
        )
        listed = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        types = f"({', '.join(x.type for x in operands)}) -> ({', '.join(x.type for x in made)})"
        closing = f"{listed and f' {{{listed}}}'} : {types}"
        if not regions:
            self.lines.append(opening + closing)
            return made
        self.lines.append(opening + " ({")
        for region in regions:
            self.lines += *(f"  {line}" for line in region), "}, {"
        self.lines[-1] = "})" + closing
        return made

    def __call__(
        self,
        name: str,
        *operands: Tensor,
        shape: Shape | None = None,
        dtype: DType | None = None,
        **attributes: object,
    ) -> Tensor:
        """Write an operation whose result is, unless it is said otherwise, like its last operand."""
        result = operands[-1].shape if shape is None else shape, dtype or operands[-1].dtype
        return self.several(name, operands, [result], (), **attributes)[0]

    def region(
        self, types: Sequence[tuple[Shape, DType]], body: Callable[..., Sequence[Tensor]]
    ) -> list[str]:
        outer, self.lines, parameters = self.lines, [], [self.fresh(*x) for x in types]
        returned = body(*parameters)
        inner, self.lines = self.lines, outer
        names, kinds = ", ".join(x.name for x in returned), ", ".join(x.type for x in returned)
        opening = f"^entry({', '.join(f'{x.name}: {x.type}' for x in parameters)}):"
        return [opening, *inner, f'"stablehlo.return"({names}) : ({kinds}) -> ()']

    def literal(self, data: bytes, shape: Shape, dtype: DType) -> Tensor:
        """The bytes are the elements in row-major order, or else one element for all."""
        if dtype is bool_:
            return self.convert(self.literal(data, shape, uint8), bool_)
        content = f'"0x{data.hex().upper()}"' if math.prod(shape) else ""
        return self(
            "constant", shape=shape, dtype=dtype, value=f"dense<{content}> : {tensor_type(shape, dtype)}"
        )

    def full(self, number: complex, shape: Shape, dtype: DType) -> Tensor:
        return self.literal(np.array(number, dtype.storage).tobytes(), shape, dtype)

    def like(self, number: complex, x: Tensor) -> Tensor:
        return self.full(number, x.shape, x.dtype)

    def convert(self, x: Tensor, dtype: DType) -> Tensor:
        return x if x.dtype is dtype else self("convert", x, dtype=dtype)

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        return x if x.shape == tuple(shape) else self("reshape", x, shape=shape)

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        axes = integers(range(len(shape) - len(x.shape), len(shape)))
        return (
            x
            if x.shape == tuple(shape)
            else self("broadcast_in_dim", x, shape=shape, broadcast_dimensions=axes)
        )

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        if list(axes) == sorted(axes):
            return x
        return self("transpose", x, shape=tuple(x.shape[at] for at in axes), permutation=integers(axes))

    def compare(self, direction: str, a: Tensor, b: Tensor) -> Tensor:
        return self(
            "compare", a, b, dtype=bool_, comparison_direction=f"#stablehlo<comparison_direction {direction}>"
        )

    def sliced(self, x: Tensor, ranges: Sequence[range]) -> Tensor:
        """The ranges rise."""
        starts, stops, steps = zip(
            *((at.start, at[-1] + 1, at.step) if at else (0, 0, 1) for at in ranges), strict=True
        )
        bounds = {
            "start_indices": integers(starts),
            "limit_indices": integers(stops),
            "strides": integers(steps),
        }
        shape = tuple(map(len, ranges))
        return x if shape == x.shape else self("slice", x, shape=shape, dtype=None, **bounds)

    def along(self, x: Tensor, axis: int, start: int, stop: int) -> Tensor:
        return self.sliced(
            x, [range(start, stop) if at == axis else range(n) for at, n in enumerate(x.shape)]
        )

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        shape = [
            sum(x.shape[axis] for x in parts) if at == axis else n for at, n in enumerate(parts[0].shape)
        ]
        return self("concatenate", *parts, shape=tuple(shape), dimension=f"{axis} : i64")

    def iota(self, shape: Shape, axis: int) -> Tensor:
        return self("iota", shape=shape, dtype=int64, iota_dimension=f"{axis} : i64")

    def positions(self, shape: Shape, steps: Sequence[int], first: int = 0) -> Tensor:
        """Return `first` plus each coordinate times its step."""
        total = self.full(first, shape, int64)
        for axis, step in enumerate(steps):
            if step and shape[axis] > 1:
                total = self("add", total, self("multiply", self.iota(shape, axis), self.like(step, total)))
        return total
