"""What every communicator does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from numr.core.array import Array, ArrayLike
from numr.core.device import Device

ReduceOp: TypeAlias = Literal["sum", "prod", "min", "max"]


@runtime_checkable
class Communicator(Protocol):
    """A group of processes, its ranks, that exchange arrays. `init` returns one.

    Every rank must make the same collective calls in the same order, from one thread at a time. If they
    disagree, or if the arguments of one are wrong, all raise the same error, and may then carry on.

    A result is new memory on the device of `x`, or else is `out`. That must have exactly the result's shape
    and dtype, and may overlap `x`.
    """

    @property
    def rank(self) -> int:
        """This process's number, from 0."""

    @property
    def size(self) -> int:
        """The number of ranks."""

    @property
    def device(self) -> Device:
        """Where arrays travel from without a copy: this rank's GPU with NCCL, and otherwise the CPU."""

    def all_reduce(self, x: ArrayLike, op: ReduceOp = "sum", *, out: Array | None = None) -> Array:
        """Combine the ranks' arrays element by element, and give every rank the same bits.

        The dtype contract is that of `numr.sum`, `prod`, `min` and `max`.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.all_reduce([1.0, 2.0]) / comm.size
        Array([1., 2.])
        """

    def broadcast(self, x: ArrayLike | None, root: int = 0, *, out: Array | None = None) -> Array:
        """Return the root's array. Another rank passes None, or an array of the same shape and dtype.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.broadcast([3, 4] if comm.rank == 0 else None)
        Array([3, 4])
        """

    def all_gather(self, x: ArrayLike, *, axis: int = 0, out: Array | None = None) -> Array:
        """Concatenate the ranks' arrays along `axis`, on which they may differ. A number counts as a vector.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.all_gather(comm.rank).tolist() == list(range(comm.size))
        True
        """

    def reduce_scatter(
        self,
        x: ArrayLike,
        op: ReduceOp = "sum",
        *,
        axis: int = 0,
        counts: Sequence[int] | None = None,
        out: Array | None = None,
    ) -> Array:
        """Return this rank's piece of `all_reduce(x, op)`, which is cut along `axis` as by `array_split`.

        `counts`, the same on every rank, gives the pieces other lengths. Floats may round differently.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.reduce_scatter([5, 6] * comm.size, "max")
        Array([5, 6])
        """

    def all_to_all(
        self,
        x: ArrayLike,
        *,
        split_axis: int = 0,
        concat_axis: int = 0,
        counts: Sequence[int] | None = None,
        out: Array | None = None,
    ) -> Array:
        """Cut `x` along `split_axis`, send piece i to rank i, and join what arrives along `concat_axis`.

        The cut is that of `array_split`, or has the lengths `counts`. The pieces that meet on a rank may
        differ only along `concat_axis`.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.all_to_all([comm.rank] * comm.size).tolist() == list(range(comm.size))
        True
        """

    def send(self, x: ArrayLike, dest: int) -> None:
        """Send an array to the rank `dest`, which gets them in order. `x` may be changed at once.

        It may wait for `dest`. Ranks that all send before they receive do finish, but `exchange` is quicker.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.send([7, 8], (comm.rank + 1) % comm.size)
        >>> comm.recv((comm.rank - 1) % comm.size)
        Array([7, 8])
        """

    def recv(self, source: int, *, out: Array | None = None) -> Array:
        """Wait for the next array that the rank `source` sends. See `send`.

        With NCCL, what was on a GPU arrives on this rank's. All else arrives on the CPU.
        """

    def exchange(
        self, outgoing: Mapping[int, ArrayLike], sources: Iterable[int] | Mapping[int, Array | None]
    ) -> dict[int, Array]:
        """Send to some ranks and receive from some, all at once. Only those ranks take part.

        `sources` may map each rank to its `out`. The result maps each to its array.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
        >>> comm.exchange({right: [7, 8]}, [left])[left]
        Array([7, 8])
        """

    def barrier(self) -> None:
        """Wait until every rank has called this."""

    def split(self, color: int, key: int = 0) -> Communicator:
        """Return the communicator of the ranks that gave this `color`, in order of `key` and then of rank.

        >>> from numr.distributed import init
        >>> comm = init()
        >>> comm.split(comm.rank).size
        1
        """
