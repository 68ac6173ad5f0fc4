"""Neural networks."""

import typing as _typing

from numr.nn import (
    activations,
    attention,
    checkpoints,
    convolution,
    embeddings,
    hints,
    losses,
    masking,
    norms,
    pooling,
)
from numr.nn import init as init
from numr.nn import optim as optim
from numr.nn.activations import *  # noqa: F403
from numr.nn.attention import *  # noqa: F403
from numr.nn.checkpoints import *  # noqa: F403
from numr.nn.convolution import *  # noqa: F403
from numr.nn.embeddings import *  # noqa: F403
from numr.nn.layers import containers, convolving, dense, dropping, normalizing
from numr.nn.layers.containers import *  # noqa: F403
from numr.nn.layers.convolving import *  # noqa: F403
from numr.nn.layers.dense import *  # noqa: F403
from numr.nn.layers.dropping import *  # noqa: F403
from numr.nn.layers.normalizing import *  # noqa: F403
from numr.nn.losses import *  # noqa: F403
from numr.nn.masking import *  # noqa: F403
from numr.nn.module import Module
from numr.nn.norms import *  # noqa: F403
from numr.nn.pooling import *  # noqa: F403

__all__ = ["Module", "init", "optim"]
__all__ += containers.__all__
__all__ += convolving.__all__
__all__ += dense.__all__
__all__ += dropping.__all__
__all__ += normalizing.__all__
__all__ += convolution.__all__
__all__ += pooling.__all__
__all__ += activations.__all__
__all__ += attention.__all__
__all__ += checkpoints.__all__
__all__ += embeddings.__all__
__all__ += losses.__all__
__all__ += masking.__all__
__all__ += norms.__all__

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        raise hints.missing("module 'numr.nn'", name, hints.OF_PACKAGE)
