"""What all optimisers do: match gradients to parameters, and run the update as a compiled function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numr import ops
from numr.contract import DType, compute_dtype
from numr.core.array import Array
from numr.core.tracing import recordings, tapes
from numr.graph.compiling import compile
from numr.graph.state import current, first_overlap, is_original, keepers
from numr.graph.trees import flatten
from numr.nn.hints import OF_OPTIMIZERS, missing
from numr.nn.module import Module, Versioned
from numr.nn.optim.groups import ParamGroup, checked, listed
from numr.nn.structure import Members


class Optimizer(Versioned):
    """The base of `SGD`, `Adam` and `AdamW`, which is not for subclassing.

    `params` is a module, its `parameters()`, any nest of arrays, or a list of `ParamGroup`s or of dicts like
    PyTorch's. What it keeps for a narrow parameter is in float32.
    """

    def __init__(self, params: Any, **defaults: Any) -> None:
        self._defaults = {name: checked(name, value) for name, value in defaults.items()}
        self._groups: tuple[ParamGroup, ...] = ()
        params = listed(params)
        are_groups = isinstance(params, list | tuple) and any(map(_is_group, params))
        for group in params if are_groups else [params if _is_group(params) else ParamGroup(params)]:
            self.add_param_group(group)
        if not self._parameters():
            raise ValueError(f"{type(self).__name__}: it was given no parameters")
        is_nest = not (are_groups or _is_group(params) or any(map(_is_module, _parts(params))))
        #: How gradients that are plain arrays are nested. None is a list.
        self._nest = flatten(params)[1].build(range(len(self._parameters()))) if is_nest else None

    @property
    def param_groups(self) -> tuple[ParamGroup, ...]:
        return self._groups

    def add_param_group(self, param_group: ParamGroup | Mapping[str, Any]) -> None:
        """Take on more parameters."""
        name = type(self).__name__
        if not _is_group(param_group):
            raise TypeError(f'{name}: a group is a ParamGroup, or a dict with "params"')
        group = param_group if isinstance(param_group, ParamGroup) else ParamGroup(**param_group)
        settings = group._completed(name, self._defaults)
        if shared := first_overlap([*self._parameters(), *group.params]):
            raise ValueError(
                f"{name}: parameters {shared[0]} and {shared[1]} share memory; give it just once"
            )
        zeros = {
            kind: tuple(ops.zeros(x.shape, compute_dtype(x.dtype), device=x.device) for x in group.params)
            for kind in self._kept_for(settings)
        }
        group._start(settings, zeros)
        self._groups, self._nest = (*self._groups, group), None

    def _kept_for(self, settings: Mapping[str, Any]) -> Sequence[str]:
        """Return the names of the arrays that each parameter needs."""
        raise NotImplementedError

    def _factors(self, group: ParamGroup, steps: Array) -> Sequence[Array]:
        """Return the numbers that all of a group's updates share, in this step."""
        raise NotImplementedError

    def _updated(
        self, factors: Sequence[Array], value: Array, gradient: Array, *kept: Array
    ) -> Sequence[Array]:
        """Return the new parameter, and the new kept arrays."""
        raise NotImplementedError

    def _parameters(self) -> list[Array]:
        return [x for group in self._groups for x in vars(group)["_params"]]

    def step(self, gradients: Any) -> None:
        """Update the parameters in place.

        `gradients` is what `grad` gave for their module, or a tuple of those, which add up. For plain arrays,
        it is nested as they were; or, if there are groups, it is a list in their order.
        """
        if tapes.count or (recordings.count and keepers.outermost is None):
            raise TypeError("step: it changes the parameters, so call it after the derivative, not under it")
        attributes = vars(self)
        if (update := attributes.get("_compiled")) is None:
            update = attributes["_compiled"] = compile(self._update)
        update(*self._matched(gradients))

    def _matched(self, gradients: Any) -> list[Array]:
        """Return the gradient of each parameter, in order."""
        parameters, parts = self._parameters(), _parts(gradients)
        found = dict[int, Array]()
        for key, x in (pair for part in parts if _is_module(part) for pair in _by_parameter(part)):
            found[key] = found[key] + x if key in found else x  # modules may share a parameter
        rest = [x for x in parameters if id(x) not in found]
        if self._nest is not None and not found:
            plain = flatten(self._nest)[1].leaves_of("step", listed(gradients), "the gradients")
        else:
            plain = [x for x in parts if not _is_module(x)]
        if len(plain) != len(rest):
            raise ValueError(
                f"step: {len(rest)} of the optimiser's parameters are in no module whose gradient was given, "
                f"but there are {len(plain)} other gradients. Make the optimiser after any model.to(), "
                "and again if a parameter is replaced"
            )
        if rest and recordings.count:
            raise TypeError(
                "step: a compiled function follows only the parameters of a Module, so it needs the gradient "
                "for one, and not plain arrays. A bare nn.Module() can hold any arrays as attributes"
            )
        found.update(zip(map(id, rest), plain, strict=True))
        return [_fitting(at, x, found[id(x)]) for at, x in enumerate(parameters)]

    def _update(self, *gradients: Array) -> None:
        given = iter(gradients)
        for group in self._groups:
            own = vars(group)
            steps = current(own["_steps"])
            steps += 1
            factors, converted = self._factors(group, steps[()]), dict[Any, list[Array]]()
            for arrays in zip(own["_params"], *own["_kept"].values(), strict=True):
                value, *kept = map(current, arrays)
                work, device = compute_dtype(value.dtype), value.device
                if (work, device) not in converted:
                    converted[work, device] = [x.astype(work).to_device(device) for x in factors]
                operands = (x.astype(work, copy=False) for x in (value, next(given)))
                results = self._updated(converted[work, device], *operands, *kept)
                for target, result in zip((value, *kept), results, strict=True):
                    target[...] = result

    def named_state(self, model: Module) -> dict[str, Array]:
        """Return the arrays that resuming needs, under names made from the model's. They are not copies."""
        names = {id(x): name for name, x in Members(model).parameters}
        state: dict[str, Array] = {}
        for at, own in enumerate(map(vars, self._groups)):
            if any(id(x) not in names for x in own["_params"]):
                raise ValueError(
                    f"{type(self).__name__}: its group {at} has a parameter that the model lacks"
                )
            entries = {"steps": own["_steps"], **own["_settings"]}
            for kind, arrays in own["_kept"].items():
                entries.update(
                    (f"{kind}.{names[id(x)]}", y) for x, y in zip(own["_params"], arrays, strict=True)
                )
            state.update((f"{at}.{name}", current(x)) for name, x in entries.items())
        return state

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise missing(f"{type(self).__name__!r} object", name, OF_OPTIMIZERS)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        version, attributes = super().__getstate__()
        return version, {name: x for name, x in attributes.items() if name != "_compiled"}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._groups))})"


def _is_group(x: Any) -> bool:
    return isinstance(x, ParamGroup) or (isinstance(x, Mapping) and "params" in x)


def _is_module(x: Any) -> bool:
    return isinstance(x, Module)


def _parts(nest: Any) -> list[Any]:
    return flatten(listed(nest), whole=_is_module)[0]


def _by_parameter(gradients: Module) -> list[tuple[int, Array]]:
    if is_original(gradients):
        raise TypeError("step: it takes the gradient for a module, which grad() returns, not the module")
    members = Members(gradients)
    found, originals = dict(members.parameters), Members(gradients._original).parameters
    names = ((x, name if name in found else members.first_name(name)) for name, x in originals)
    return [(id(x), current(found[name])) for x, name in names if name in found]


def _fitting(at: int, parameter: Array, gradient: Any) -> Array:
    if gradient is None:
        raise TypeError(f"step: the gradient of parameter {at} is None")
    x = gradient if isinstance(gradient, Array) else ops.asarray(gradient, device=parameter.device)
    if x.shape != parameter.shape or x.device is not parameter.device or x.dtype.kind == "c":
        raise ValueError(
            f"step: parameter {at} is {parameter.dtype}{list(parameter.shape)} on {parameter.device}, "
            f"but its gradient is {x.dtype}{list(x.shape)} on {x.device}"
        )
    return x


def negligible(dtype: DType) -> float:
    """A dead unit's averages decay for ever, and subnormal arithmetic is slow. Below this they are zero."""
    return float(ops.finfo(dtype).smallest_normal) * 2**16
