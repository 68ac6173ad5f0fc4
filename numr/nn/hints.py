"""What to use in place of the names of PyTorch's that are absent."""

from __future__ import annotations

from collections.abc import Mapping

_FUNCTIONS = {
    **{x: f"nn.{x.lower()}" for x in ("ReLU", "GELU", "SiLU", "ELU", "Sigmoid", "Softplus", "Softmax")},
    "LeakyReLU": "nn.leaky_relu",
    "Tanh": "numr.tanh",
    "MaxPool2d": "nn.max_pool2d",
    "CrossEntropyLoss": "nn.cross_entropy",
}
OF_PACKAGE = {
    **{old: f"use the function {new}" for old, new in _FUNCTIONS.items()},
    **dict.fromkeys(("BatchNorm1d", "BatchNorm2d", "BatchNorm3d"), "nn.BatchNorm takes any rank"),
    **dict.fromkeys(("ModuleList", "ParameterList"), "use a plain list"),
    **dict.fromkeys(("ModuleDict", "ParameterDict"), "use a plain dict"),
    "Parameter": "any array of floats that is assigned to a module is a parameter",
    "functional": "the functions are in numr.nn itself",
}
OF_OPTIMIZERS = {
    "zero_grad": "gradients are not kept, but are passed as in step(numr.grad(loss)(model, ...))",
    "state_dict": "use named_state(model), or nn.save_checkpoint(path, model, optimizer)",
    "load_state_dict": "use nn.load_checkpoint(path, model, optimizer)",
}


def missing(owner: str, name: str, hints: Mapping[str, str]) -> AttributeError:
    return AttributeError(
        f"{owner} has no attribute {name!r}" + (f"; {hints[name]}" if name in hints else "")
    )
