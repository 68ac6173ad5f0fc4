"""Neural networks."""

from numr.nn import convolution, pooling
from numr.nn.convolution import *  # noqa: F403
from numr.nn.pooling import *  # noqa: F403

__all__: list[str] = []
__all__ += convolution.__all__
__all__ += pooling.__all__
