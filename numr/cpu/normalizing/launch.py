"""The backend's norms and softmax. Numba is not imported here."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from numr.core.launch import Launch, Specs
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.cpu.memory import allocator, with_scratch
from numr.cpu.normalizing.layouts import NOT_ROW_MAJOR, Layout
from numr.scalar import record
from numr.store.loader import load_entry
from numr.store.target import host_target

_SAMPLES, _CHANNELS, _SCORES, _LABELS = (
    f"numr.cpu.normalizing.{x}" for x in ("samples", "channels", "scores", "labels")
)
#: Lines that lie so many registers apart are taken in wider strips, so that each page gives more.
_WIDE = 16


class Normalizing:
    """See `numr.ops.normalizing` and `numr.ops.likelihoods`. No operand is empty."""

    def normalize(self, options: Any, shape: Shape, inputs: Specs, outputs: Specs) -> Launch:
        entry = _of_samples("normalize", options.is_centred, shape, inputs[0])
        return _for_any_strides(partial(entry, options.eps, *shape), inputs)

    def normalize_gradient(self, options: Any, shape: Shape, inputs: Specs, outputs: Specs) -> Launch:
        entry = _of_samples("normalize_gradient", options.is_centred, shape, inputs[0])
        return _for_any_strides(with_scratch(entry, options.eps, *shape), inputs)

    def batch_norm_training(self, options: Any, shape: Shape, inputs: Specs, outputs: Specs) -> Launch:
        return _of_channels("batch_norm_training", options.eps, shape, inputs, options.epilogue)

    def batch_norm_gradient(self, options: Any, shape: Shape, inputs: Specs, outputs: Specs) -> Launch:
        return _of_channels("batch_norm_gradient", options.eps, shape, inputs)

    def batch_norm_inference(self, options: Any, shape: Shape, inputs: Specs, outputs: Specs) -> Launch:
        return _of_channels("batch_norm_inference", options.eps, shape, inputs, options.epilogue)

    def frozen_norm_gradient(self, options: Any, shape: Shape, inputs: Specs, outputs: Specs) -> Launch:
        return _of_channels("frozen_norm_gradient", options.eps, shape, inputs)

    def softmax(self, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        return _for_any_strides(
            _of_scores("softmax", options.axis, inputs[0], options.is_logarithmic), inputs
        )

    def softmax_gradient(self, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        return _for_any_strides(
            _of_scores("softmax_gradient", options.axis, inputs[0], options.is_logarithmic), inputs
        )

    def cross_entropy(self, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        entry = _for_any_strides(_of_labels("cross_entropy", options, inputs[0]), inputs)
        if not options.smoothing:
            return entry
        spreads = allocator(outputs[1].shape, outputs[1].dtype.storage)
        return lambda *arrays: entry(*arrays, spreads())

    def cross_entropy_gradient(self, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        return _for_any_strides(_of_labels("cross_entropy_gradient", options, inputs[0]), inputs)


def _of_labels(name: str, options: Any, x: Spec) -> Launch:
    ignored, reduction, smoothing = options
    entry = _of_scores(name, 1, x, *[smoothing > 0] * (name == "cross_entropy"), module=_LABELS)
    return partial(entry, ignored, reduction != "none", reduction == "mean", smoothing)


def _layout(x: Spec, run: int, is_abreast: bool = False) -> Layout:
    filled = run * x.dtype.itemsize / host_target().level.vector_bytes
    return Layout(x.dtype, 1 if filled <= 1 else 4 if is_abreast and filled >= _WIDE else 2, is_abreast)


def _of_samples(name: str, is_centred: bool, shape: Shape, x: Spec) -> Launch:
    channels, positions = shape[2:]
    layout = _layout(x, positions if positions > 1 else channels)
    return load_entry(_SAMPLES, name, layout, positions > 1, is_centred)


def _of_channels(name: str, eps: float, shape: Shape, inputs: Specs, *parameters: object) -> Launch:
    samples, channels, _, positions = shape
    layout = _layout(inputs[0], positions if positions > 1 else channels, positions == 1)
    entry = load_entry(_CHANNELS, name, layout, *parameters)
    return _for_any_strides(partial(entry, eps, samples, channels, positions), inputs)


def _of_scores(name: str, axis: int, x: Spec, *parameters: object, module: str = _SCORES) -> Launch:
    outer, length, inner = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    layout = _layout(x, inner if inner > 1 else length, inner > 1)
    return partial(load_entry(module, name, layout, *parameters), outer, length, inner)


def _for_any_strides(entry: Launch, inputs: Specs) -> Launch:
    """The kernel itself says when it needs copies, which is quicker than asking each array."""
    copiers: dict[int, Launch] = {}

    def row_major(at: int, array: Any) -> Any:
        if array.flags.c_contiguous:
            return array
        if at not in copiers:
            copiers[at] = load_entry(
                "numr.cpu.map.kernel", "map_entry", record(lambda x: x, inputs[at].dtype)
            )
        copiers[at](array, copy := allocator(array.shape, array.dtype)())
        return copy

    def launch(*arrays: Any) -> int:
        status = entry(*arrays)
        return entry(*map(row_major, range(len(arrays)), arrays)) if status == NOT_ROW_MAJOR else status

    return launch
