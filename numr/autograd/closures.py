"""A linear function apart from the arrays that it closes over, for solvers that are given only a function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.autograd.transforms import Pullback
from numr.core.array import Array
from numr.graph import interpreter
from numr.graph.calls import recorded_inner
from numr.graph.graph import Graph
from numr.ops.gradients import zeros_beside


class LinearClosure(NamedTuple):
    #: It takes the vector, and then the arrays.
    graph: Graph

    def times(self, arrays: Sequence[Array], x: Array) -> Array:
        return interpreter.run(self.graph, [x, *arrays])[0]

    def adjoint(self, arrays: Sequence[Array]) -> Callable[[Array], Array]:
        """Return the adjoint's product. The function is linear, so its derivative at any point gives that."""
        graph = self.graph
        origin, image = zeros_beside(graph.specs[graph.inputs[0]]), graph.specs[graph.outputs[0]]
        back = Pullback(graph.name, lambda x: self.times(arrays, x), [origin], False)
        return lambda y: back.pull([y.astype(image.dtype, copy=False)])[0]

    def gradients(self, arrays: Sequence[Array], needs: Sequence[bool], y: Array, x: Array) -> list[Array]:
        """Return the gradients that are needed, of the inner product of `y` with the image of `x`."""
        places = [at for at, needed in enumerate(needs) if needed]

        def image(*chosen: Array) -> Array:
            given = dict(zip(places, chosen, strict=True))
            return self.times([given.get(at, each) for at, each in enumerate(arrays)], x).astype(y.dtype)

        return Pullback(self.graph.name, image, [arrays[at] for at in places], False).pull([y], keeps=False)


def opened(name: str, function: Callable[[Array], Array], like: Array) -> tuple[LinearClosure, list[Array]]:
    """Record the function for vectors like this one. Also return all the other arrays that it uses."""
    graph, operands = recorded_inner(name, function, [like], {})
    return LinearClosure(graph), operands[1:]
