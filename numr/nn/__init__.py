"""Neural networks."""

from numr.nn import activations, convolution, embeddings, losses, masking, norms, pooling
from numr.nn.activations import *  # noqa: F403
from numr.nn.convolution import *  # noqa: F403
from numr.nn.embeddings import *  # noqa: F403
from numr.nn.losses import *  # noqa: F403
from numr.nn.masking import *  # noqa: F403
from numr.nn.norms import *  # noqa: F403
from numr.nn.pooling import *  # noqa: F403

__all__: list[str] = []
__all__ += convolution.__all__
__all__ += pooling.__all__
__all__ += activations.__all__
__all__ += embeddings.__all__
__all__ += losses.__all__
__all__ += masking.__all__
__all__ += norms.__all__
