"""`fftn` and `ifftn`."""

import itertools

import numpy as np

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (it registers the device)
from numr.distributed import fftn, ifftn
from numr.distributed.pieces import even_counts
from tests.support.collectives import raises_everywhere
from tests.support.matrices import gaussian
from tests.support.spread import Metered, host, own, splits


def transforms(comm, whole, device="cpu", split=0, result_split=None, **options):
    for counts, (ours, name) in itertools.product(
        splits(whole.shape[split], comm), [(fftn, "fftn"), (ifftn, "ifftn")]
    ):
        expected = host(getattr(nr.fft, name)(whole, **options))
        slab = np.moveaxis(np.moveaxis(whole, split, 0)[own(counts, comm)], 0, split)
        given = nr.array(slab, device=device)
        found = ours(given, **options, split_axis=split, result_split_axis=result_split, comm=comm)
        along = split if result_split is None else result_split
        if (along - split) % whole.ndim or expected.shape[split] != whole.shape[split]:
            counts = even_counts(expected.shape[along], comm.size)
        assert (found.shape[along], found.device) == (counts[comm.rank], device)
        error = 20 * np.finfo(expected.dtype).eps * abs(expected).max()
        np.testing.assert_allclose(host(comm.all_gather(found, axis=along)), expected, 0, error, strict=True)
        np.testing.assert_array_equal(host(given), slab)


def check_fftn(comm):
    rng = np.random.default_rng(0)
    cube, plane = gaussian(rng, (7, 3, 10), "complex128"), rng.normal(size=(9, 2))
    transforms(comm, cube)
    transforms(comm, plane, norm="ortho")
    transforms(comm, cube, result_split=1, norm="forward")
    transforms(comm, cube, split=-1, result_split=0)
    transforms(comm, cube, split=1, axes=(1,))
    transforms(comm, cube, s=(10, 4), axes=(0, 2))
    transforms(comm, cube, s=(4, -1, 3))
    transforms(comm, plane, axes=(), result_split=1)
    transforms(comm, np.arange(3)[None])


def check_fftn_turns_the_slabs_no_more_than_it_must(comm):
    for options, turns in [({}, 2), ({"result_split_axis": 1}, 1), ({"axes": (1, 2)}, 0)]:
        fftn(nr.ones((2, 4 * comm.size, 3)), **options, comm=(metered := Metered(comm)))
        assert metered.sizes("all_to_all") == [2 * 4 * comm.size * 3 * 16] * turns * (comm.size > 1)


def check_fftn_on_a_device(comm):
    transforms(comm, gaussian(np.random.default_rng(1), (5, 4), "complex64"), "pretend")


def check_fftn_mistakes(comm):
    is_odd, x = comm.rank == comm.size - 1, np.ones((2, 4))
    for kind, words, call in [
        (ValueError, "two axes or more", lambda: fftn(x[0] if is_odd else x, comm=comm)),
        (ValueError, "norm must be", lambda: ifftn(x, norm="unit" if is_odd else None, comm=comm)),
        (ValueError, "length must be at least 1", lambda: fftn(x[:0], comm=comm)),
        (np.exceptions.AxisError, "axis 2", lambda: fftn(x, split_axis=2 * is_odd, comm=comm)),
        (np.exceptions.AxisError, "axis 2", lambda: fftn(x, axes=(2,), comm=comm)),
    ]:
        raises_everywhere(comm, kind, words, call)
    if comm.size == 1:
        return
    for what, call in [
        ("the other axes", lambda: fftn(x[:, is_odd:], comm=comm)),
        ("the dtype", lambda: fftn(x.astype("float32") if is_odd else x, comm=comm)),
        ("s, axes and norm", lambda: fftn(x, axes=(int(is_odd),), comm=comm)),
        ("split_axis and", lambda: fftn(x, result_split_axis=int(is_odd), comm=comm)),
    ]:
        raises_everywhere(comm, ValueError, f"disagree on {what}", call)
    raises_everywhere(
        comm, RuntimeError, "different calls", lambda: (ifftn if is_odd else fftn)(x, comm=comm)
    )


def sweep_fftn(comm):
    rng = np.random.default_rng(2)
    for dtype, shape in itertools.product(("float32", "complex64", "complex128"), [(67, 130), (33, 20, 48)]):
        for split, result_split in itertools.product((0, 1, -1), repeat=2):
            transforms(comm, gaussian(rng, shape, dtype), split=split, result_split=result_split)
