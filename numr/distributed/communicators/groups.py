"""Laying ranks out on a grid, for the kinds of parallelism that training uses."""

from __future__ import annotations

import math

from numr.core.shapes import as_integer, unravel
from numr.distributed.agreement import agreed
from numr.distributed.protocol import Communicator

_NAME = "ProcessGroups"
#: Launchers put consecutive ranks on one node, so the dimension that talks most comes last.
_DIMENSIONS = ("pipeline", "data", "expert", "tensor")


class ProcessGroups:
    """The ranks of `comm` on a grid of pipeline, data, expert and tensor, of which the last varies fastest.

    Each of these four attributes is the communicator of the ranks that differ from this one only along that
    dimension, so `groups.pipeline.rank` is this rank's stage. `data` takes the ranks that are left.

    >>> from numr.distributed import init
    >>> groups = ProcessGroups(init(), tensor=1)
    >>> groups.tensor.size, groups.data.size == groups.world.size
    (1, True)
    """

    def __init__(
        self,
        comm: Communicator,
        *,
        data: int | None = None,
        tensor: int = 1,
        pipeline: int = 1,
        expert: int = 1,
    ) -> None:
        if not isinstance(comm, Communicator):
            raise TypeError(f"{_NAME}: comm must be a Communicator, as init() returns, not {comm!r}")
        with agreed(comm, _NAME) as terms:
            given = zip(_DIMENSIONS, (pipeline, 1 if data is None else data, expert, tensor), strict=True)
            shape = {name: as_integer(_NAME, name, length) for name, length in given}
            if data is None and min(shape.values()) > 0:
                shape["data"] = max(comm.size // math.prod(shape.values()), 1)
            if min(shape.values()) < 1 or math.prod(shape.values()) != comm.size:
                grid = " x ".join(f"{length} {name}" for name, length in shape.items())
                raise ValueError(f"{_NAME}: {comm.size} ranks cannot be laid out as {grid}")
            terms.update(shape)
        self.world = comm
        #: The length of each dimension, and this rank's place along it.
        self.shape = shape
        self.coordinates = dict(zip(_DIMENSIONS, unravel(comm.rank, (*shape.values(),)), strict=True))
        self.pipeline, self.data, self.expert, self.tensor = map(self.along, _DIMENSIONS)

    def along(self, *dimensions: str) -> Communicator:
        """Return a new communicator of the ranks that differ only along these dimensions. All must call it.

        >>> from numr.distributed import init
        >>> ProcessGroups(init()).along("expert", "tensor").size
        1
        """
        with agreed(self.world, "along") as terms:
            if unknown := [name for name in dimensions if name not in _DIMENSIONS]:
                raise ValueError(f"along: the dimensions are {', '.join(_DIMENSIONS)}, not {unknown[0]!r}")
            terms["the dimensions"] = sorted(set(dimensions))
        color = 0
        for name, length in self.shape.items():
            color = color * length + (0 if name in dimensions else self.coordinates[name])
        return self.world.split(color)

    def __repr__(self) -> str:
        return f"<{_NAME}: {', '.join(f'{x} {self.coordinates[x]} of {self.shape[x]}' for x in _DIMENSIONS)}>"
