"""Neural networks."""

from numr.nn import convolution
from numr.nn.convolution import *  # noqa: F403

__all__: list[str] = []
__all__ += convolution.__all__
