"""A device whose memory the host cannot read, and which lacks float64.

It borrows the CPU's kernels, but offers only the protocol's primitives, and holds the front end to
the protocol's terms. So code that assumes NumPy storage, a CPU override or float64 fails here.
"""

import collections
import functools
import inspect

import numpy as np

import numr as nr
from numr.contract import ALL_DTYPES
from numr.core.backend import Backend
from numr.core.device import register_backend
from numr.core.spec import spec_of
from numr.cpu.backend import CpuBackend


class Remote:
    """Storage with views and nothing else."""

    __slots__ = ("_hidden",)

    def __init__(self, hidden):
        self._hidden = hidden

    shape = property(lambda self: self._hidden.shape)
    strides = property(lambda self: self._hidden.strides)
    real = property(lambda self: Remote(self._hidden.real))
    imag = property(lambda self: Remote(self._hidden.imag))

    def __getitem__(self, index):
        view = self._hidden[index]
        assert isinstance(view, np.ndarray), "the host read an element"
        return Remote(view)

    def transpose(self, axes):
        return Remote(self._hidden.transpose(axes))

    def reshape(self, shape, *, copy):
        assert copy is False
        return Remote(self._hidden.reshape(shape, copy=False))

    def copy(self):
        assert self.shape == ()
        return Remote(self._hidden.copy())

    def __array__(self, *_, **__):
        raise AssertionError("the host read device memory")


def _primitive(name):
    @functools.wraps(getattr(Backend, name))
    def prepare(self, *arguments):
        *options, inputs, outputs = arguments
        specs = (*inputs, *outputs)
        assert all(spec.device == "pretend" and spec.dtype in self.dtypes for spec in specs)
        on_cpu = ([spec_of(x.shape, x.dtype, nr.Device("cpu")) for x in part] for part in (inputs, outputs))
        launch = getattr(self._cpu, name)(*options, *map(tuple, on_cpu))

        def checked(*storage):
            arrays = [remote._hidden for remote in storage]
            assert [(x.shape, x.dtype) for x in arrays] == [(x.shape, x.dtype.storage) for x in specs]
            self.counts[name] += 1
            return launch(*arrays)

        return checked

    return prepare


class PretendBackend:
    dtypes = frozenset(ALL_DTYPES) - {nr.float64, nr.complex128}
    default_float = nr.float32

    def __init__(self):
        self._cpu, self.counts = CpuBackend(), collections.Counter()

    def allocator(self, spec):
        def allocate():
            # All ones is NaN or -1, so an element that no kernel wrote shows.
            memory = np.full(spec.size * spec.dtype.itemsize, 255, np.uint8)
            return Remote(memory.view(spec.dtype.storage).reshape(spec.shape))

        return allocate

    def zeros(self, spec):
        return Remote(self._cpu.zeros(spec))

    def upload(self, values):
        assert values.dtype.name not in ("float64", "complex128")
        self.counts["upload"] += 1
        return Remote(values.copy())

    def download(self, storage):
        self.counts["download"] += 1
        return storage._hidden.copy()

    def synchronize(self):
        self.counts["synchronize"] += 1

    def broadcast(self, storage, shape):
        return Remote(self._cpu.broadcast(storage._hidden, shape))

    def restride(self, storage, shape, strides, writable):
        return Remote(self._cpu.restride(storage._hidden, shape, strides, writable))

    def reinterpret(self, storage, dtype):
        assert dtype in self.dtypes
        return Remote(self._cpu.reinterpret(storage._hidden, dtype))

    def is_writable(self, storage):
        return self._cpu.is_writable(storage._hidden)

    def overlap(self, a, b):
        return self._cpu.overlap(a._hidden, b._hidden)


for _name, _method in inspect.getmembers(Backend, inspect.isfunction):
    if "outputs" in inspect.signature(_method).parameters:
        setattr(PretendBackend, _name, _primitive(_name))

BACKEND = PretendBackend()
register_backend("pretend", lambda: BACKEND)
