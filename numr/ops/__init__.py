"""The NumPy namespace, by topic. Internal: `numr` exports what each topic lists in its `__all__`.

Topics use one another as `ops.name`. A topic is imported only when a name is missed in those before it,
so that a short script does not wait for all of them.
"""

import importlib
from typing import TYPE_CHECKING

from numr.ops.dlpack import dlpack_device as dlpack_device
from numr.ops.dlpack import to_capsule as to_capsule
from numr.ops.functional import transfer as transfer
from numr.ops.shortcuts import find_shortcut as find_shortcut
from numr.ops.subscripts import get_item as get_item
from numr.ops.subscripts import set_item as set_item
from numr.ops.views import view as view

#: The most used come first.
_TOPICS = (
    "conversion",
    "casting",
    "views",
    "products",
    "creation",
    "elementwise",
    "reductions",
    "elementary",
    "manipulation",
    "indexing",
    "sorting",
    "datatypes",
    "searching",
    "calculus",
    "contractions",
    "summation",
    "multiplication",
    "statistics",
    "printing",
    "float_events",
    "overlap",
    "packing",
    "dlpack",
)

if TYPE_CHECKING:
    from numr.ops import indexing as indexing
    from numr.ops import reductions as reductions
    from numr.ops.calculus import *
    from numr.ops.casting import *
    from numr.ops.contractions import *
    from numr.ops.conversion import *
    from numr.ops.creation import *
    from numr.ops.datatypes import *
    from numr.ops.dlpack import *
    from numr.ops.elementary import *
    from numr.ops.elementwise import *
    from numr.ops.float_events import *
    from numr.ops.indexing import *
    from numr.ops.manipulation import *
    from numr.ops.multiplication import *
    from numr.ops.overlap import *
    from numr.ops.packing import *
    from numr.ops.printing import *
    from numr.ops.products import *
    from numr.ops.reductions import *
    from numr.ops.searching import *
    from numr.ops.sorting import *
    from numr.ops.statistics import *
    from numr.ops.summation import *
    from numr.ops.views import *
else:

    def _topics():
        """Always in the same order, or the imports of two threads could wait for each other."""
        return (importlib.import_module(f"{__name__}.{name}") for name in _TOPICS)

    def public(name):
        """Return what has this public name, or None."""
        for topic in () if name.startswith("_") else _topics():
            if name in topic.__all__:
                return getattr(topic, name)
        return None

    def __getattr__(name):
        if name in _TOPICS:
            return next(x for x in _topics() if x.__name__ == f"{__name__}.{name}")
        if name == "__all__":
            return sorted(public for topic in _topics() for public in topic.__all__)
        if (found := public(name)) is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, found)
