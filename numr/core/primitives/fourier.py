"""The primitive of the Fourier transforms."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from numr.core.launch import Launch, Specs


class Transform(NamedTuple):
    """A Fourier transform over distinct axes, counted from the front.

    The input is cut or padded with zeros to the `lengths`. Half a spectrum is short along the last of `axes`.
    """

    axes: tuple[int, ...]
    lengths: tuple[int, ...]
    inverse: bool
    scale: float


class Cosines(NamedTuple):
    """A cosine or sine transform over distinct axes, which a backend may offer as the override `dctn`.

    It is SciPy's forward transform of that `type`, times `scale`. The lengths are the output's.
    """

    axes: tuple[int, ...]
    type: int
    is_sine: bool
    orthogonalize: bool
    scale: float


class FourierPrimitives(Protocol):
    """Part of `Backend`."""

    def fft(self, axis: int, inverse: bool, scale: float, inputs: Specs, outputs: Specs) -> Launch:
        """`x -> y`, both complex: `y[k] = scale * sum(x[j] * exp(-2πi j k / n))`, or `+2πi` if `inverse`.

        `n` is the output's length along `axis`, to which `x` is cut or padded with zeros.
        """
