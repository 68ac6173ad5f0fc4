"""A whole training step beside PyTorch's, at equal threads. A compiled MLP's is to be 1.2x."""

import itertools
from functools import partial

import numpy as np

import numr as nr
from numr import nn

CLASSES = 10


def _with_numr(model, x, labels, wrapper=nr.compile):
    optimizer = nn.optim.Adam(model.parameters())

    def step(x, labels):
        loss, gradients = nr.value_and_grad(lambda model: nn.cross_entropy(model(x), labels))(model)
        optimizer.step(gradients)
        return loss

    return partial(wrapper(step), nr.array(x), nr.array(labels))


def _with_torch(model, x, labels, fused=None):
    import torch

    torch.set_num_threads(nr.get_num_threads())
    # Or subnormal averages would slow it, as the one batch is learnt.
    torch.set_flush_denormal(True)
    optimizer, x, labels = torch.optim.Adam(model.parameters(), fused=fused), *map(torch.tensor, (x, labels))

    def step():
        optimizer.zero_grad()
        (loss := torch.nn.functional.cross_entropy(model(x), labels)).backward()
        optimizer.step()
        return loss

    return step


class _Training:
    param_names = ("library", "case")
    steppers = {
        "numr": _with_numr,
        "numr eager": partial(_with_numr, wrapper=lambda function: function),
        "torch": _with_torch,
        "torch, fused Adam": partial(_with_torch, fused=True),
    }

    def setup(self, library, case):
        (shape, *sizes), rng = self.cases[case], np.random.default_rng(0)
        model = (self.ours if library.startswith("numr") else self.theirs)(shape, *sizes)
        x, labels = rng.standard_normal(shape, "float32"), rng.integers(CLASSES, size=shape[0])
        self.call = self.steppers[library](model, x, labels)
        self.call()

    def teardown(self, library, case):
        if library.startswith("torch"):
            import torch

            torch.set_flush_denormal(False)

    def time_step(self, library, case):
        self.call()


class MLPStep(_Training):
    cases = {
        "64-128-10, batch 32": ((32, 64), 128),
        "784-512-512-10, batch 64": ((64, 784), 512, 512),
        "784-512-512-10, batch 256": ((256, 784), 512, 512),
        "1024-2048-2048-10, batch 512": ((512, 1024), 2048, 2048),
    }
    params = (list(_Training.steppers), list(cases))

    def ours(self, shape, *hidden):
        return nn.MLP([shape[1], *hidden, CLASSES], rng=0)

    def theirs(self, shape, *hidden):
        from torch import nn

        pairs = itertools.pairwise([shape[1], *hidden, CLASSES])
        return nn.Sequential(*(x for pair in pairs for x in (nn.Linear(*pair), nn.ReLU())))[:-1]


class CNNStep(_Training):
    cases = {"8x8, batch 64": ((64, 1, 8, 8), 32, 64), "32x32, batch 64": ((64, 3, 32, 32), 32, 64, 128)}
    params = (list(_Training.steppers), list(cases))

    def _stacked(self, nn, after_convolution, shape, channels):
        layers = []
        for before, after in itertools.pairwise([shape[1], *channels]):
            layers += [nn.Conv2d(before, after, 3, padding=1, bias=False), *after_convolution(after)]
        features = channels[-1] * (shape[2] >> len(channels)) ** 2
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(features, CLASSES))

    def ours(self, shape, *channels):
        pool = partial(nn.max_pool2d, kernel_size=2)
        return self._stacked(nn, lambda count: (nn.BatchNorm(count), nn.relu, pool), shape, channels)

    def theirs(self, shape, *channels):
        from torch import nn

        return self._stacked(
            nn, lambda count: (nn.BatchNorm2d(count), nn.ReLU(), nn.MaxPool2d(2)), shape, channels
        )
