"""`numr.random` beside NumPy's default generator, and its designs beside SciPy's."""

import numpy as np
from scipy.stats import qmc

import numr as nr

N = 10**6
_EVEN = np.full(1000, 1e-3)

DRAWS = {
    "random": ("random", N),
    "random float32": ("random", N, "float32"),
    "uniform": ("uniform", 1, 2, N),
    "integers": ("integers", 0, 100, N),
    "integers wide": ("integers", 0, 10**18, N),
    "standard_normal": ("standard_normal", N),
    "lognormal": ("lognormal", 0, 1, N),
    "exponential": ("exponential", 2, N),
    "laplace": ("laplace", 0, 1, N),
    "gamma 0.5": ("gamma", 0.5, 1, N),
    "gamma 2.5": ("gamma", 2.5, 1, N),
    "beta": ("beta", 2, 3, N),
    "chisquare": ("chisquare", 7, N),
    "standard_t": ("standard_t", 5, N),
    "f": ("f", 5, 7, N),
    "noncentral_chisquare": ("noncentral_chisquare", 3, 20, N),
    "wald": ("wald", 1, 3, N),
    "vonmises": ("vonmises", 0, 4, N),
    "zipf": ("zipf", 2, N),
    "logseries": ("logseries", 0.9, N),
    "hypergeometric 10": ("hypergeometric", 30, 70, 10, N),
    "hypergeometric 1e4": ("hypergeometric", 30_000, 70_000, 10_000, N),
    "poisson 3": ("poisson", 3, N),
    "poisson 1e6": ("poisson", 1e6, N),
    "poisson of an array": ("poisson", np.linspace(0, 100, N)),
    "binomial 10": ("binomial", 10, 0.3, N),
    "binomial 1e6": ("binomial", 10**6, 0.3, N),
    "multinomial": ("multinomial", 100, [0.2] * 5, N // 10),
    "dirichlet": ("dirichlet", [1, 2, 3], N // 10),
    "multivariate_normal": ("multivariate_normal", np.zeros(10), np.eye(10) + 0.5, N // 10),
    "permutation": ("permutation", N),
    "choice with p": ("choice", 1000, N, True, _EVEN),
    "choice without replacement": ("choice", 10**9, N // 10, False),
    "one normal": ("normal",),
    "one integer": ("integers", 10),
}


class Draws:
    param_names = ("library", "case")
    params = (["numr", "numpy"], list(DRAWS))

    def setup(self, library, case):
        method, *self.arguments = DRAWS[case]
        self.draw = getattr((nr if library == "numr" else np).random.default_rng(1), method)
        self.time_call(library, case)  # loads or compiles the kernels

    def time_call(self, library, case):
        self.draw(*self.arguments)


class Designs:
    param_names = ("library", "design", "shape")
    params = (["numr", "scipy"], ["Sobol", "Halton", "LatinHypercube"], [(2**16, 3), (2**12, 100)])

    def setup(self, library, design, shape):
        self.design = getattr(nr.random if library == "numr" else qmc, design)
        self.time_call(library, design, shape)

    def time_call(self, library, design, shape):
        self.design(shape[1], rng=1).random(shape[0])
