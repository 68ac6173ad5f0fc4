"""The routines in lanes, called without a front end so that a test knows which route it takes."""

import numpy as np

import numr as nr
from numr.cpu.lanes.launch import in_lanes
from tests.support.guarded import beside_unreadable_pages


def launch(routine, inputs, outputs, *options):
    specs = [tuple(nr.asarray(array)._spec for array in arrays) for arrays in (inputs, outputs)]
    return in_lanes(routine, *specs, *options)


def empty_outputs(routine, a, b=None):
    stack, (rows, columns), real = a.shape[:-2], (1, *a.shape)[-2:], a.real.dtype
    least = min(rows, columns)
    if b is not None:
        stack = np.broadcast_shapes(stack, b.shape[:-2])
        return [np.empty((*stack, *a.shape[-2:-1], *b.shape[1:][-1:]), a.dtype)]
    forms = {
        "lu": [(a.shape[-2:], a.dtype), ((least,), np.int32)],
        "det": [((), a.dtype)],
        "slogdet": [((), a.dtype), ((), real)],
        "qr reduced": [((rows, least), a.dtype), ((least, columns), a.dtype)],
        "qr complete": [((rows, rows), a.dtype), ((rows, columns), a.dtype)],
        "qr r": [((least, columns), a.dtype)],
    }
    return [np.empty((*stack, *shape), x) for shape, x in forms.get(routine, [(a.shape[-2:], a.dtype)])]


def status_and_outputs(routine, *inputs, options=()):
    """Run a routine on outputs that border unreadable memory."""
    outputs = [beside_unreadable_pages(x, at_end=True) for x in empty_outputs(routine, *inputs)]
    before = [x.tobytes() for x in inputs]
    status = launch(routine.split()[0], inputs, outputs, *options)(*inputs, *outputs)
    assert [x.tobytes() for x in inputs] == before
    return status, outputs


def run(routine, *inputs, options=()):
    status, outputs = status_and_outputs(routine, *inputs, options=options)
    assert status == 0
    return outputs if len(outputs) > 1 else outputs[0]
