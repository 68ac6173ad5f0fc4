"""Running a schedule on the arrays of modules and optimisers, which it changes in place."""

from __future__ import annotations

from collections.abc import Sequence

from numr.core.array import Array
from numr.graph.planning.launching import Runner
from numr.graph.state import Held
from numr.ops.casting import assign


def keeping(state: Sequence[Held], run: Runner) -> Runner:
    """Return a runner that takes only the arguments, and gives only the results."""
    if not state:
        return run
    arrays, changed = [x.array for x in state], [x.array for x in state if x.after is not None]

    def run_on_state(*inputs: Array) -> tuple[Array, ...]:
        found = run(*inputs, *arrays)
        count = len(found) - len(changed)
        for target, value in zip(changed, found[count:], strict=True):
            if value._storage is not target._storage:
                assign(target, value)
        return found[:count]

    return run_on_state


def guarding(state: Sequence[Held], run: Runner) -> Runner:
    """Return a runner that counts its writes, and copies any argument that they would change."""
    changed = [x.array for x in state if x.after is not None]
    owners = {x._owned() for x in changed}
    if not changed:
        return run

    def apart(x: Array, exposed: list[Array]) -> Array:
        overlap = x.device._backend.overlap
        is_shared = x._owner in owners or any(
            y.device is x.device and overlap(x._storage, y._storage) != "none" for y in exposed
        )
        return x.copy() if is_shared else x

    def run_apart(*inputs: Array) -> tuple[Array, ...]:
        is_exposed = False
        for owner in owners:
            owner.writes += 1
            is_exposed |= owner.is_exposed
        exposed = [x for x in changed if x._owned().is_exposed] if is_exposed else []
        return run(*[apart(x, exposed) if exposed or x._owner in owners else x for x in inputs])

    return run_apart
