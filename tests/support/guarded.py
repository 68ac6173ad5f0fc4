"""Arrays next to memory that cannot be touched, so that a kernel which overruns one crashes."""

import ctypes
import mmap

import numpy as np


def beside_unreadable_pages(values, at_end):
    """Return a copy whose last byte, or else its first, borders an unreadable page."""
    page = mmap.PAGESIZE
    room = -(-values.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), page, 0) == 0
    start = page + (room - values.nbytes if at_end else 0)
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
