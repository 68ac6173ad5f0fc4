"""The NumPy namespace, by topic. Internal: `numr` exports what each topic lists in its `__all__`.

Topics use one another as `ops.name`, which is looked up at the call, so their order does not matter.
"""

import sys
from typing import TYPE_CHECKING

from numr.ops.calculus import *
from numr.ops.casting import *
from numr.ops.contractions import *
from numr.ops.conversion import *
from numr.ops.creation import *
from numr.ops.datatypes import *
from numr.ops.dlpack import *
from numr.ops.dlpack import dlpack_device as dlpack_device
from numr.ops.dlpack import to_capsule as to_capsule
from numr.ops.elementary import *
from numr.ops.elementwise import *
from numr.ops.float_events import *
from numr.ops.indexing import *
from numr.ops.manipulation import *
from numr.ops.overlap import *
from numr.ops.packing import *
from numr.ops.printing import *
from numr.ops.products import *
from numr.ops.reductions import *
from numr.ops.searching import *
from numr.ops.shortcuts import find_shortcut as find_shortcut
from numr.ops.sorting import *
from numr.ops.subscripts import get_item as get_item
from numr.ops.subscripts import set_item as set_item
from numr.ops.views import *
from numr.ops.views import view as view

if not TYPE_CHECKING:
    _topics = [x for name, x in list(sys.modules.items()) if name.rpartition(".")[0] == __name__]
    __all__ = sorted(name for topic in _topics for name in getattr(topic, "__all__", ()))
