"""The error, gamma and beta functions and the orthogonal polynomials, beside SciPy's."""

import numpy as np
import scipy.special

import numr as nr

LIBRARIES = {"numr": (nr.special, nr.asarray), "scipy": (scipy.special, np.asarray)}
_SIZE = 20_000


def _even(low, high, shape=_SIZE, dtype="float64"):
    return lambda rng: rng.uniform(low, high, shape).astype(dtype)


def _plane(rng):
    return rng.uniform(-5, 5, _SIZE) + 1j * rng.uniform(-5, 5, _SIZE)


_LINE, _UNIT, _SIGNED, _SHAPE = _even(-4, 4), _even(0, 1), _even(-1, 1), _even(0, 30)
_OPERANDS = {
    "erf erfc erfcx ndtr log_ndtr expit": (_LINE,),
    "erfinv erfcinv ndtri logit entr": (_UNIT,),
    "gamma rgamma gammaln digamma": (_SHAPE,),
    "xlogy beta betaln gammainc gammaincc": (_SHAPE, _SHAPE),
    "gammaincinv gammainccinv": (_SHAPE, _UNIT),
    "betainc betaincinv": (_SHAPE, _SHAPE, _UNIT),
    "eval_legendre eval_chebyt eval_chebyu eval_hermite eval_laguerre": (20, _SIGNED),
    "eval_jacobi": (20, 0.5, 1.5, _SIGNED),
    "lpmv": (3, 20, _SIGNED),
    "sph_harm_y": (20, 3, _even(0, 3), _even(0, 6)),
    "logsumexp": (_even(-9, 9, (200, 500)), 1),
    "softmax log_softmax": (_even(-9, 9, (200, 500)), 1),
}


class Special:
    """A case starts with its function's name. An operand is a number, or a function of an rng."""

    cases = {
        **{name: operands for names, operands in _OPERANDS.items() for name in names.split()},
        **{f"{name} complex": (_plane,) for name in ("erf", "erfcx", "gamma", "digamma")},
        **{f"{name} float32": (_even(0, 4, dtype="float32"),) for name in ("erf", "gammaln")},
        "gammainc huge shape": (1e6, _even(0.995e6, 1.005e6)),
        "gammaincc small shape": (0.5, _even(0, 5)),
        "betainc huge shapes": (1e5, 1e5, _even(0.495, 0.505)),
        "betainc Student's t": (5.0, 0.5, _UNIT),
        "eval_chebyt degree 3": (3, _SIGNED),
        "eval_chebyt degree 500": (500, _SIGNED),
        "lpmv degree 2": (1, 2, _SIGNED),
        "logsumexp rows of 3": (_even(-9, 9, (_SIZE, 3)), 1),
        "logsumexp 10 values": (_even(-9, 9, 10),),
        "softmax 10 values": (_even(-9, 9, 10),),
    }
    param_names = ("library", "case")
    params = (list(LIBRARIES), list(cases))

    def setup(self, library, case):
        (module, convert), rng = LIBRARIES[library], np.random.default_rng(0)
        self.call = getattr(module, case.split()[0])
        self.operands = [convert(x(rng)) if callable(x) else x for x in self.cases[case]]
        self.time_call(library, case)  # loads or compiles the kernel

    def time_call(self, library, case):
        self.call(*self.operands)
