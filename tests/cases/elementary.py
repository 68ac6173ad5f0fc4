"""The elementary functions. Their last bits are checked in tests/scalar/."""

import numpy as np

from tests.support.cases import EVERY, ORDERED, Case, Values

ANY, POSITIVE, UNIT, BEYOND_ONE = Values(), Values(low=0.1), Values(low=-0.99, high=0.99), Values(low=1)


def _case(names, *inputs, dtypes=EVERY, **options):
    def call(xp, *operands):
        return [getattr(xp, name)(*operands) for name in names.split()]

    return Case(names, call, inputs, dtypes, epsilons=4, floats_integers=True, **options)


CASES = [
    *(
        _case(name, ANY)
        for name in ["exp", "exp2", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sinc"]
    ),
    *(_case(name, POSITIVE) for name in ["sqrt", "log", "log2", "log10", "log1p"]),
    *(_case(names, UNIT) for names in ["asin arcsin", "acos arccos", "atanh arctanh"]),
    _case("atan arctan", POSITIVE),
    _case("asinh arcsinh", ANY),
    _case("acosh arccosh", BEYOND_ONE),
    _case("rsqrt", POSITIVE, reference=lambda x: 1 / np.sqrt(x)),
    *(_case(names, ANY, dtypes=ORDERED) for names in ["cbrt", "deg2rad radians", "rad2deg degrees"]),
    *(
        _case(names, ANY, Values((37,)), dtypes=ORDERED)
        for names in ["hypot", "atan2 arctan2", "logaddexp", "logaddexp2"]
    ),
    Case("angle", lambda xp, z: [xp.angle(z), xp.angle(z, deg=True)], epsilons=4, floats_integers=True),
]
