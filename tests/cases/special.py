"""The special functions. Their last bits are checked in tests/special/."""

import numpy as np
import scipy.special

from tests.support.cases import COMPLEX, FLOATS, Case, Slopes, Values

ANY, UNIT, SHAPE = Values(), Values(low=0.01, high=0.9), Values(low=0.2, high=60)


def _case(name, *inputs, before=(), dtypes=FLOATS[:2], epsilons=16, orders=0, **keywords):
    def call(module, *operands):
        return getattr(module, name)(*before, *operands, **keywords)

    def reference(*operands):
        """SciPy is more accurate in double precision."""
        found = call(scipy.special, *(x.astype(complex if x.dtype.kind == "c" else float) for x in operands))
        return found.astype(np.result_type(*operands, 1j if found.dtype.kind == "c" else 1.0))

    label = " ".join(map(str, [*keywords, *(["complex"] if dtypes is COMPLEX else [])]))
    return Case(
        f"special.{name}",
        lambda xp, *x: call(xp.special, *x),
        inputs,
        dtypes,
        reference,
        epsilons,
        label=label,
        slopes=Slopes(fixed=tuple(range(orders))),
    )


CASES = [
    *(_case(name, ANY, dtypes=FLOATS) for name in ["erf", "erfc", "ndtr", "log_ndtr", "expit"]),
    *(_case(name, ANY) for name in ["erfcx", "gamma", "rgamma", "gammaln", "digamma"]),
    *(_case(name, ANY, dtypes=COMPLEX, epsilons=64) for name in ["erf", "erfc", "erfcx", "gamma", "digamma"]),
    *(_case(name, UNIT) for name in ["erfinv", "erfcinv", "ndtri", "logit", "entr"]),
    *(_case(name, SHAPE, SHAPE, epsilons=64) for name in ["xlogy", "beta", "betaln"]),
    *(_case(name, SHAPE, SHAPE, epsilons=64, orders=1) for name in ["gammainc", "gammaincc"]),
    *(_case(name, SHAPE, UNIT, orders=1) for name in ["gammaincinv", "gammainccinv"]),
    *(_case(name, SHAPE, SHAPE, UNIT, orders=2) for name in ["betainc", "betaincinv"]),
    *(
        _case(f"eval_{name}", ANY, before=(7,))
        for name in ["legendre", "chebyt", "chebyu", "hermite", "laguerre"]
    ),
    _case("eval_jacobi", UNIT, UNIT, ANY, before=(7,), orders=2),
    _case("lpmv", UNIT, before=(3, 7)),
    _case("sph_harm_y", ANY, ANY, before=(7, -3)),
    *(_case(name, ANY, dtypes=FLOATS, axis=1) for name in ["logsumexp", "softmax", "log_softmax"]),
]

POSITIVE, ORDER, PARAMETER = Values(low=0.5, high=20), Values(low=0, high=3), Values(low=0.5, high=3)


def _several(name):
    def reference(x):
        return [part.astype(x.dtype) for part in getattr(scipy.special, name)(x.astype(float))]

    return Case(
        f"special.{name}", lambda xp, x: getattr(xp.special, name)(x), (ANY,), FLOATS[:2], reference, 32
    )


CASES += [
    *(_case(name, ANY, dtypes=FLOATS) for name in ["j0", "j1"]),
    *(_case(name, POSITIVE) for name in ["y0", "y1", "i0", "i1", "i0e", "i1e", "k0", "k1", "k0e", "k1e"]),
    *(
        _case(name, ORDER, POSITIVE, epsilons=512, orders=1)
        for name in ["jv", "yv", "iv", "ive", "kv", "kve"]
    ),
    *(_several(name) for name in ["airy", "fresnel"]),
    *(_case(name, UNIT) for name in ["ellipk", "ellipe"]),
    *(_case(name, ANY, UNIT) for name in ["ellipkinc", "ellipeinc"]),
    _case("hyp1f1", PARAMETER, PARAMETER, ANY, epsilons=128, orders=2),
    _case("hyp2f1", PARAMETER, PARAMETER, PARAMETER, Values(high=0.5), epsilons=512, orders=3),
]
