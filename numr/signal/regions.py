"""Which part of a full convolution is wanted."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, NamedTuple, TypeAlias

from numr.core.shapes import Shape

Mode: TypeAlias = Literal["full", "same", "valid"]
MODES = ("full", "same", "valid")


class Region(NamedTuple):
    """A box within the full convolution. It is the same whichever operand comes first."""

    starts: Shape
    shape: Shape

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(start, start + count) for start, count in zip(*self, strict=True))


def check_choice(name: str, what: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices[:-1]))
        raise ValueError(f"{name}: {what} must be {listed} or {choices[-1]!r}, not {value!r}")


def region_of(name: str, a: Shape, b: Shape, mode: str, axes: Collection[int]) -> Region:
    """Return the region of SciPy's `mode`. Along all but `axes`, the operands broadcast."""
    if mode == "valid" and any(a[at] < b[at] for at in axes) and any(a[at] > b[at] for at in axes):
        raise ValueError(
            f"{name}: for mode='valid' one operand must be at least as large as the other along every axis, "
            f"but the shapes are {a} and {b}"
        )
    starts, shape = [], []
    for axis, (n, m) in enumerate(zip(a, b, strict=True)):
        if axis not in axes and n != m and 1 not in (n, m):
            raise ValueError(
                f"{name}: the shapes {a} and {b} do not broadcast along axis {axis}, which is not convolved"
            )
        full = n + m - 1 if axis in axes else max(n, m)
        count = n if mode == "same" else abs(n - m) + 1 if mode == "valid" and axis in axes else full
        starts.append((full - count) // 2)
        shape.append(count)
    return Region(tuple(starts), tuple(shape))
