"""The distributions as records: a sampler in the scalar language, its parameters and their domains."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numr.ops as ops
from numr.contract import DType, bool_, int64, uint64
from numr.scalar.elements import Element
from numr.scalar.random import counts, gammas, inverted, others


class Domain(NamedTuple):
    """An interval. Its test takes Python numbers and arrays alike, and fails for NaN."""

    text: str
    holds: Callable[[Any], Any]


POSITIVE = Domain("positive and finite", lambda x: (x > 0) & (x < math.inf))
NOT_NEGATIVE = Domain("finite and not negative", lambda x: (x >= 0) & (x < math.inf))
FINITE = Domain("finite", lambda x: abs(x) < math.inf)
CHANCE = Domain("from 0 to 1", lambda x: (x >= 0) & (x <= 1))
SOME_CHANCE = Domain("above 0 and at most 1", lambda x: (x > 0) & (x <= 1))
TRIALS = Domain("a whole number from 0 to below 2**63", lambda x: (x >= 0) & (x < 2**63))
ITEMS = Domain("a whole number from 0 to below 10**9", lambda x: (x >= 0) & (x < 10**9))
RATE = Domain("from 0 to 9.2e18", lambda x: (x >= 0) & (x < counts.GREATEST_MEAN))


class Parameter(NamedTuple):
    name: str
    domain: Domain | None = None
    #: None stands for the device's default float.
    dtype: DType | None = None


@dataclass(frozen=True, eq=False)
class Law:
    #: `(*source, *parameters)`: one draw.
    sample: Callable[..., Element]
    parameters: tuple[Parameter, ...]
    #: What `sample` draws from: a word, a `unit` number with the digits of the result's dtype, a word and
    #: the `next`, or a `Supply`.
    source: Literal["word", "unit", "next", "supply"] = "word"
    #: The default dtype. None stands for the device's default float, and then only floats are allowed.
    dtype: DType | None = None
    #: What the parameters must satisfy together.
    relation: tuple[str, Callable[..., Any]] | None = None
    #: `(*parameters)`: a bound that no count passes in practice, which a narrow dtype must hold.
    greatest: Callable[..., Any] | None = None

    @cached_property
    def words(self) -> int:
        """How many words a draw uses up."""
        return 2 if self.source == "supply" else 1


def _positive(*names: str) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, POSITIVE) for name in names)


def _finite(*names: str) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, FINITE) for name in names)


def _poisson_bound(lam: Any) -> Any:
    return lam + 10 * lam**0.5 + 20


def _failures_bound(n: Any, p: Any) -> Any:
    return (n + 10 * n**0.5 + 45) * (1 - p) / p


def _hypergeometric_bound(good: Any, _bad: Any, sample: Any) -> Any:
    return ops.minimum(good, sample)


def _zipf_bound(a: Any) -> Any:
    return ops.exp2(ops.minimum(65 / (a - 1), 64))


_SCALE, _P, _N = Parameter("scale", NOT_NEGATIVE), Parameter("p", CHANCE), Parameter("n", TRIALS, int64)
_PLACED, _SOME_P = (Parameter("loc"), _SCALE), Parameter("p", SOME_CHANCE)

RANDOM = Law(lambda unit: unit, (), "unit")
UNIFORM = Law(
    inverted.uniform,
    _finite("low", "high"),
    "unit",
    relation=("high - low must be finite and not negative", lambda a, b: NOT_NEGATIVE.holds(b - a)),
)
NORMAL = Law(inverted.normal, _PLACED)
LOGNORMAL = Law(inverted.lognormal, (Parameter("mean"), Parameter("sigma", NOT_NEGATIVE)))
EXPONENTIAL = Law(inverted.exponential, (_SCALE,))
LAPLACE = Law(inverted.laplace, _PLACED)
LOGISTIC = Law(inverted.logistic, _PLACED)
GUMBEL = Law(inverted.gumbel, _PLACED)
CAUCHY = Law(inverted.cauchy, (_SCALE,))
RAYLEIGH = Law(inverted.rayleigh, (_SCALE,))
WEIBULL = Law(inverted.weibull, (Parameter("a", NOT_NEGATIVE),))
PARETO = Law(inverted.pareto, _positive("a"))
POWER = Law(inverted.power, _positive("a"))
TRIANGULAR = Law(
    inverted.triangular,
    _finite("left", "mode", "right"),
    relation=(
        "mode must be from left to right, and right - left positive and finite",
        lambda left, mode, right: (left <= mode) & (mode <= right) & POSITIVE.holds(right - left),
    ),
)

GAMMA = Law(gammas.gamma, (Parameter("shape", NOT_NEGATIVE), _SCALE), "supply")
SCALED_LOG_GAMMA = Law(gammas.scaled_log_gamma, (Parameter("shape"), Parameter("factor")), "supply")
BETA = Law(gammas.beta, _positive("a", "b"), "supply")
CHISQUARE = Law(gammas.chisquare, _positive("df"), "supply")
STUDENT = Law(gammas.student, _positive("df"), "supply")
FISHER = Law(gammas.f, _positive("dfnum", "dfden"), "supply")
_NONC = Parameter("nonc", NOT_NEGATIVE)
NONCENTRAL_CHISQUARE = Law(gammas.noncentral_chisquare, (*_positive("df"), _NONC), "supply")
NONCENTRAL_FISHER = Law(gammas.noncentral_f, (*_positive("dfnum", "dfden"), _NONC), "supply")
WALD = Law(others.wald, _positive("mean", "scale"), "supply")
VON_MISES = Law(others.vonmises, (Parameter("mu"), Parameter("kappa", NOT_NEGATIVE)), "supply")

INTEGERS = Law(
    inverted.integers, (Parameter("low", None, uint64), Parameter("span", None, uint64)), "next", int64
)
BERNOULLI = Law(inverted.bernoulli, (_P,), "word", bool_)
GEOMETRIC = Law(inverted.geometric, (_SOME_P,), "word", int64, greatest=lambda p: 1 + _failures_bound(0, p))
BINOMIAL = Law(counts.binomial, (_N, _P), "supply", int64, greatest=lambda n, _: n)
SPLIT = Law(
    counts.split, (Parameter("n", None, int64), Parameter("left"), Parameter("right")), "supply", int64
)
POISSON = Law(counts.poisson, (Parameter("lam", RATE),), "supply", int64, greatest=_poisson_bound)
NEGATIVE_BINOMIAL = Law(
    counts.negative_binomial,
    (*_positive("n"), _SOME_P),
    "supply",
    int64,
    (
        "n is too large, or p too small, for the counts to fit int64",
        lambda n, p: _failures_bound(n, p) < 9e18,
    ),
    lambda n, p: _poisson_bound(_failures_bound(n, p)),
)
HYPERGEOMETRIC = Law(
    counts.hypergeometric,
    (Parameter("ngood", ITEMS, int64), Parameter("nbad", ITEMS, int64), Parameter("nsample", TRIALS, int64)),
    "supply",
    int64,
    ("nsample must be at most ngood + nbad", lambda good, bad, sample: sample <= good + bad),
    _hypergeometric_bound,
)
ZIPF = Law(
    others.zipf,
    (Parameter("a", Domain("above 1 and finite", lambda x: (x > 1) & (x < math.inf))),),
    "supply",
    int64,
    greatest=_zipf_bound,
)
LOGSERIES = Law(
    others.logseries,
    (Parameter("p", Domain("from 0 to below 1", lambda x: (x >= 0) & (x < 1))),),
    "supply",
    int64,
    greatest=lambda p: 1 + _failures_bound(0, 1 - p),
)
