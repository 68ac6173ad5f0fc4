"""Layers that normalise, and then scale and shift."""

from __future__ import annotations

from collections.abc import Sequence

from numr import ops
from numr.contract import DTypeLike, compute_dtype, int64
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.core.shapes import Shape
from numr.nn import init
from numr.nn.layers.making import blank, count, settings
from numr.nn.module import Module
from numr.nn.norms import batch_norm, group_norm, layer_norm, rms_norm

__all__ = ["BatchNorm", "GroupNorm", "LayerNorm", "RMSNorm"]


def _shape(layer: Module, lengths: int | Sequence[int]) -> Shape:
    given = lengths if isinstance(lengths, Sequence) else [lengths]
    return tuple(count(layer, "normalized_shape", x) for x in given)


class LayerNorm(Module):
    """Gives the last axes, of `normalized_shape`, mean 0 and variance 1.

    >>> LayerNorm(2, eps=0, dtype="float64")([[1.0, 3.0]])
    Array([[-1.,  1.]])
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape, self.eps = _shape(self, normalized_shape), eps
        zeros = blank(self, self.normalized_shape, device, dtype)
        self.weight = init.ones_(zeros.copy()) if elementwise_affine else None
        self.bias = zeros if elementwise_affine and bias else None

    def forward(self, input: ArrayLike) -> Array:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {settings(self, 'eps')}"


class RMSNorm(Module):
    """Gives the last axes, of `normalized_shape`, a root mean square of 1.

    >>> RMSNorm(2, eps=0, dtype="float64")([[3.0, -3.0]])
    Array([[ 1., -1.]])
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape, self.eps = _shape(self, normalized_shape), eps
        zeros = blank(self, self.normalized_shape, device, dtype)
        self.weight = init.ones_(zeros) if elementwise_affine else None

    def forward(self, input: ArrayLike) -> Array:
        return rms_norm(input, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {settings(self, 'eps')}"


def _with_channels(layer: Module, input: ArrayLike, channels: int) -> Array:
    if (x := ops.asarray(input)).shape[1:2] != (channels,):
        raise ValueError(f"{type(layer).__name__}: the input must be (N, {channels}, ...), not {x.shape}")
    return x


class GroupNorm(Module):
    """Normalises each sample's channels in `num_groups` groups.

    >>> GroupNorm(1, 2, eps=0, dtype="float64")([[1.0, 3.0]])
    Array([[-1.,  1.]])
    """

    weight: Array | None
    bias: Array | None

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_groups, self.eps = count(self, "num_groups", num_groups, 1), eps
        self.num_channels = count(self, "num_channels", num_channels)
        if num_channels % num_groups:
            raise ValueError(f"GroupNorm: {num_channels} channels cannot form {num_groups} equal groups")
        zeros = blank(self, (self.num_channels,), device, dtype)
        self.weight, self.bias = (init.ones_(zeros.copy()), zeros) if affine else (None, None)

    def forward(self, input: ArrayLike) -> Array:
        x = _with_channels(self, input, self.num_channels)
        return group_norm(x, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, {settings(self, 'eps')}"


class BatchNorm(Module):
    """Normalises each channel of an input `(N, C, ...)` of any rank.

    Training uses the batch's statistics, and moves `running_mean` and `running_var` toward them by the share
    `momentum`. Evaluation uses those. They are in float32 even if the parameters are narrower.

    >>> layer = BatchNorm(1, eps=0, dtype="float64")
    >>> layer([[1.0], [3.0]]).T, layer.running_mean
    (Array([[-1.,  1.]]), Array([0.2]))
    """

    weight: Array | None
    bias: Array | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if momentum is None or not 0 <= momentum <= 1:
            raise ValueError(f"BatchNorm: the momentum must be from 0 to 1, not {momentum}")
        self.num_features, self.eps, self.momentum = count(self, "num_features", num_features), eps, momentum
        zeros = blank(self, (self.num_features,), device, dtype)
        self.weight, self.bias = (init.ones_(zeros.copy()), zeros) if affine else (None, None)
        self.running_mean = self.running_var = None
        if track_running_stats:
            wide = zeros.astype(compute_dtype(zeros.dtype))
            self.register_buffer("running_mean", wide)
            self.register_buffer("running_var", init.ones_(wide.copy()))
            self.num_batches_tracked = ops.zeros((), int64, device=device)

    def forward(self, input: ArrayLike) -> Array:
        x, mean = _with_channels(self, input, self.num_features), self.running_mean
        uses_batch = self.training or mean is None
        y = batch_norm(x, mean, self.running_var, self.weight, self.bias, uses_batch, self.momentum, self.eps)
        if self.training and mean is not None:
            self.num_batches_tracked += 1
        return y

    def extra_repr(self) -> str:
        return f"{self.num_features}, {settings(self, 'eps', 'momentum')}"
