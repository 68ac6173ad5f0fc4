"""Activations, norms and losses beside PyTorch's, in float32 and at equal threads."""

import numpy as np

import numr as nr
from numr import nn

_ROW, _ROWS, _IMAGES, _SMALL_IMAGES = (1, 768), (4096, 768), (32, 64, 56, 56), (64, 32, 8, 8)
_LOGITS = (64, 50257)


def _named(name, *arguments, **keywords):
    return lambda functions, *arrays: getattr(functions, name)(*arrays, *arguments, **keywords)


def _layer_norm(functions, x, *affine):
    return functions.layer_norm(x, (768,), *affine)


def _batch_norm(functions, x, *affine):
    return functions.batch_norm(x, None, None, *affine, training=True)


def _dropout(functions, x):
    return functions.dropout(x, 0.1, **({"key": [0, 0]} if functions is nn else {}))


class Functions:
    #: A call, the shapes of the arrays that take gradients, and then any that do not.
    cases = {
        **{
            name: (_named(name), [_ROWS])
            for name in ("relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "softplus")
        },
        "gelu tanh, one row": (_named("gelu", approximate="tanh"), [_ROW]),
        "softmax": (_named("softmax", 1), [_LOGITS]),
        "log_softmax across": (_named("log_softmax", 1), [_SMALL_IMAGES]),
        "linear": (_named("linear"), [(512, 768), (768, 768), (768,)]),
        "layer_norm": (_layer_norm, [_ROWS, (768,), (768,)]),
        "layer_norm, one row": (_layer_norm, [_ROW, (768,), (768,)]),
        "rms_norm": (_named("rms_norm", (768,)), [_ROWS]),
        "group_norm": (_named("group_norm", 8), [_IMAGES]),
        "batch_norm": (_batch_norm, [_IMAGES, (64,), (64,)]),
        "batch_norm, small images": (_batch_norm, [_SMALL_IMAGES, (32,), (32,)]),
        "batch_norm, features": (_batch_norm, [(256, 1024), (1024,), (1024,)]),
        "batch_norm, inference": (_named("batch_norm"), [_IMAGES], *np.ones((2, 64), "float32")),
        "cross_entropy": (_named("cross_entropy"), [_LOGITS], np.arange(64) * 700),
        "cross_entropy, digits": (_named("cross_entropy"), [(128, 10)], np.arange(128) % 10),
        "mse_loss": (_named("mse_loss"), [_ROWS, _ROWS]),
        "binary_cross_entropy": (_named("binary_cross_entropy_with_logits"), [_ROWS, _ROWS]),
        "embedding": (
            lambda functions, w, x: functions.embedding(x, w),
            [(50257, 768)],
            np.arange(1024) * 49,
        ),
        "dropout": (_dropout, [_ROWS]),
    }
    params = (["numr", "torch"], list(cases))
    param_names = ("library", "case")

    def setup(self, library, case):
        (call, shapes, *fixed), rng = self.cases[case], np.random.default_rng(0)
        varied = [rng.standard_normal(shape, "float32") for shape in shapes]
        if library == "numr":
            functions, convert = nn, nr.array
        else:
            import torch

            torch.set_num_threads(nr.get_num_threads())
            functions, convert = torch.nn.functional, torch.tensor
        varied, fixed = list(map(convert, varied)), list(map(convert, fixed))
        self.forward = lambda: call(functions, *varied, *fixed)
        g = self.forward()
        if library == "numr":
            self.both = lambda: nr.vjp(lambda *x: call(nn, *x, *fixed), *varied)[1](g)
        else:
            leaves = [x.clone().requires_grad_() for x in varied]
            self.both = lambda: torch.autograd.grad(call(functions, *leaves, *fixed), leaves, g)
        self.both()

    def time_forward(self, *_):
        self.forward()

    def time_forward_and_backward(self, *_):
        self.both()
