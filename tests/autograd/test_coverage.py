"""Every operation has a rule, or one of the few reasons to have none."""

import importlib
import pkgutil

import numr
from numr.core.op import Op, View

_BACKENDS = ("numr.cpu", "numr.cuda", "numr.gpu", "numr.metal", "numr.scalar", "numr.__main__")


def operations():
    found = {}
    for module in pkgutil.walk_packages(numr.__path__, "numr."):
        if not module.name.startswith(_BACKENDS):
            for name, value in vars(importlib.import_module(module.name)).items():
                members = (
                    value.values() if isinstance(value, dict) else value if type(value) is tuple else [value]
                )
                found.update(
                    (x, f"{module.name}.{name}")
                    for x in members
                    if isinstance(x, Op | View) and x not in found
                )
    return found


def test_every_operation_has_a_rule():
    missing = sorted({where for op, where in operations().items() if op.derivative is None})
    assert missing == []
