"""The error, gamma and beta functions and their kin. Their last bits are checked in tests/special/."""

import numpy as np
import scipy.special

from tests.support.cases import COMPLEX, FLOATS, Case, Values

ANY, UNIT, SHAPE = Values(), Values(low=0.01, high=0.9), Values(low=0.2, high=60)


def _case(name, *inputs, before=(), dtypes=FLOATS[:2], epsilons=16, **keywords):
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
    )


CASES = [
    *(_case(name, ANY, dtypes=FLOATS) for name in ["erf", "erfc", "ndtr", "log_ndtr", "expit"]),
    *(_case(name, ANY) for name in ["erfcx", "gamma", "rgamma", "gammaln", "digamma"]),
    *(_case(name, ANY, dtypes=COMPLEX, epsilons=64) for name in ["erf", "erfc", "erfcx", "gamma", "digamma"]),
    *(_case(name, UNIT) for name in ["erfinv", "erfcinv", "ndtri", "logit", "entr"]),
    *(
        _case(name, SHAPE, SHAPE, epsilons=64)
        for name in ["xlogy", "beta", "betaln", "gammainc", "gammaincc"]
    ),
    *(_case(name, SHAPE, UNIT) for name in ["gammaincinv", "gammainccinv"]),
    *(_case(name, SHAPE, SHAPE, UNIT) for name in ["betainc", "betaincinv"]),
    *(
        _case(f"eval_{name}", ANY, before=(7,))
        for name in ["legendre", "chebyt", "chebyu", "hermite", "laguerre"]
    ),
    _case("eval_jacobi", UNIT, UNIT, ANY, before=(7,)),
    _case("lpmv", UNIT, before=(3, 7)),
    _case("sph_harm_y", ANY, ANY, before=(7, -3)),
    *(_case(name, ANY, dtypes=FLOATS, axis=1) for name in ["logsumexp", "softmax", "log_softmax"]),
]
