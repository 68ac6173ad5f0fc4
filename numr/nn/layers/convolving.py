"""Layers that convolve."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from numr.contract import DTypeLike
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.nn.convolution import conv1d, conv2d
from numr.nn.layers.making import blank, count, settings, weight_and_bias
from numr.nn.module import Module
from numr.ops.windows.geometry import per_axis

__all__ = ["Conv1d", "Conv2d"]


class _Convolution(Module):
    _axes: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | str = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        rng: Any = None,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        kind, self.groups = type(self).__name__, count(self, "groups", groups, 1)
        self.in_channels = count(self, "in_channels", in_channels)
        self.out_channels = count(self, "out_channels", out_channels)
        for name, channels in (("in_channels", in_channels), ("out_channels", out_channels)):
            if channels % groups:
                raise ValueError(f"{kind}: {name}={channels} cannot form {groups} equal groups")
        self.kernel_size = self._sizes("kernel_size", kernel_size, 1)
        self.stride, self.dilation = self._sizes("stride", stride, 1), self._sizes("dilation", dilation, 1)
        self.padding = padding if isinstance(padding, str) else self._sizes("padding", padding, 0)
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise ValueError(f'{kind}: the padding is in integers, or "same" or "valid", not {padding!r}')
        shape = self.out_channels, self.in_channels // self.groups, *self.kernel_size
        weight = blank(self, shape, device, dtype)
        self.weight, self.bias = weight_and_bias(weight, self.out_channels if bias else None, rng)

    def _sizes(self, name: str, value: int | Sequence[int], least: int) -> tuple[int, ...]:
        return per_axis(type(self).__name__, name, value, self._axes, least)[-self._axes :]

    def extra_repr(self) -> str:
        shown = settings(self, "kernel_size", "stride", "padding", "dilation", "groups")
        return f"{self.in_channels}, {self.out_channels}, {shown}, bias={self.bias is not None}"


class Conv1d(_Convolution):
    """`conv1d` of an input `(N, in_channels, length)`.

    >>> import numr as nr
    >>> Conv1d(2, 4, 3, stride=2, rng=0)(nr.ones((1, 2, 9), "float32")).shape
    (1, 4, 4)
    """

    _axes = 1

    def forward(self, input: ArrayLike) -> Array:
        return conv1d(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)


class Conv2d(_Convolution):
    """`conv2d` of an input `(N, in_channels, height, width)`.

    >>> import numr as nr
    >>> Conv2d(3, 16, 3, padding="same", rng=0)(nr.ones((1, 3, 8, 8), "float32")).shape
    (1, 16, 8, 8)
    """

    _axes = 2

    def forward(self, input: ArrayLike) -> Array:
        return conv2d(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)
