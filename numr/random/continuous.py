"""The continuous distributions of one variable."""

from __future__ import annotations

import numr.random.laws as laws
from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Out
from numr.random.arguments import Kind, Place, Size
from numr.random.drawing import Drawing


class Continuous(Drawing):
    """Part of `Generator`."""

    def random(
        self, size: Size = None, dtype: Kind = None, out: Out = None, *, device: Place = None
    ) -> Array:
        """Draw evenly from [0, 1), with all the digits of the dtype.

        >>> from numr.random import default_rng
        >>> default_rng(1).random(2)
        Array([0.06680201, 0.07901298])
        """
        if out is not None:
            return self._draw_into("random", laws.RANDOM, (), size, dtype, device, out)
        return self._draw("random", laws.RANDOM, (), size, dtype, device)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw evenly from [low, high). As in NumPy, rounding can give `high` itself.

        >>> from numr.random import default_rng
        >>> default_rng(1).uniform([0, 10], 20)
        Array([ 1.33604019, 10.79012982])
        """
        return self._draw("uniform", laws.UNIFORM, (low, high), size, dtype, device)

    def standard_normal(
        self, size: Size = None, dtype: Kind = None, out: Out = None, *, device: Place = None
    ) -> Array:
        """Draw from the normal distribution with mean 0 and variance 1.

        >>> from numr.random import default_rng
        >>> default_rng(1).standard_normal(2)
        Array([-1.50004009, -1.41174192])
        """
        if out is not None:
            return self._draw_into("standard_normal", laws.NORMAL, (0.0, 1.0), size, dtype, device, out)
        return self._draw("standard_normal", laws.NORMAL, (0.0, 1.0), size, dtype, device)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the normal distribution with mean `loc` and standard deviation `scale`.

        >>> from numr.random import default_rng
        >>> default_rng(1).normal([0, 100], 2)
        Array([-3.00008018, 97.17651616])
        """
        return self._draw("normal", laws.NORMAL, (loc, scale), size, dtype, device)

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw numbers whose logarithms are normal, with this mean and standard deviation.

        >>> from numr.random import default_rng
        >>> default_rng(1).lognormal(size=2)
        Array([0.22312122, 0.24371837])
        """
        return self._draw("lognormal", laws.LOGNORMAL, (mean, sigma), size, dtype, device)

    def standard_exponential(
        self,
        size: Size = None,
        dtype: Kind = None,
        method: str = "zig",
        out: Out = None,
        *,
        device: Place = None,
    ) -> Array:
        """Draw from the exponential distribution with mean 1. Either `method` gives the same draws.

        >>> from numr.random import default_rng
        >>> default_rng(1).standard_exponential(2)
        Array([0.06913789, 0.08230934])
        """
        if method not in ("zig", "inv"):
            raise ValueError(f"standard_exponential: method must be 'zig' or 'inv', not {method!r}")
        if out is not None:
            return self._draw_into("standard_exponential", laws.EXPONENTIAL, (1.0,), size, dtype, device, out)
        return self._draw("standard_exponential", laws.EXPONENTIAL, (1.0,), size, dtype, device)

    def exponential(
        self, scale: ArrayLike = 1.0, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw from the exponential distribution with mean `scale`.

        >>> from numr.random import default_rng
        >>> default_rng(1).exponential(5, 2)
        Array([0.34568946, 0.41154669])
        """
        return self._draw("exponential", laws.EXPONENTIAL, (scale,), size, dtype, device)

    def laplace(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the density proportional to `exp(-|x - loc| / scale)`.

        >>> from numr.random import default_rng
        >>> default_rng(1).laplace(size=2)
        Array([-2.01287494, -1.84499593])
        """
        return self._draw("laplace", laws.LAPLACE, (loc, scale), size, dtype, device)

    def logistic(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the distribution function `1 / (1 + exp((loc - x) / scale))`.

        >>> from numr.random import default_rng
        >>> default_rng(1).logistic(size=2)
        Array([-2.63688423, -2.45583377])
        """
        return self._draw("logistic", laws.LOGISTIC, (loc, scale), size, dtype, device)

    def gumbel(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the distribution function `exp(-exp((loc - x) / scale))`.

        >>> from numr.random import default_rng
        >>> default_rng(1).gumbel(size=2)
        Array([2.67165233, 2.49727071])
        """
        return self._draw("gumbel", laws.GUMBEL, (loc, scale), size, dtype, device)

    def standard_cauchy(self, size: Size = None, *, dtype: Kind = None, device: Place = None) -> Array:
        """Draw from the density proportional to `1 / (1 + x²)`.

        >>> from numr.random import default_rng
        >>> default_rng(1).standard_cauchy(2)
        Array([-4.69481356, -3.94549294])
        """
        return self._draw("standard_cauchy", laws.CAUCHY, (1.0,), size, dtype, device)

    def rayleigh(
        self, scale: ArrayLike = 1.0, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw the lengths of pairs of normal numbers with standard deviation `scale`.

        >>> from numr.random import default_rng
        >>> default_rng(1).rayleigh(size=2)
        Array([0.37185452, 0.40573227])
        """
        return self._draw("rayleigh", laws.RAYLEIGH, (scale,), size, dtype, device)

    def weibull(self, a: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None) -> Array:
        """Draw from the distribution function `1 - exp(-x**a)`.

        >>> from numr.random import default_rng
        >>> default_rng(1).weibull(2, 2)
        Array([0.26294085, 0.28689604])
        """
        return self._draw("weibull", laws.WEIBULL, (a,), size, dtype, device)

    def pareto(self, a: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None) -> Array:
        """Draw from the distribution function `1 - (1 + x)**-a`, which starts at 0 as NumPy's does.

        >>> from numr.random import default_rng
        >>> default_rng(1).pareto(3, 2)
        Array([0.02331357, 0.02781629])
        """
        return self._draw("pareto", laws.PARETO, (a,), size, dtype, device)

    def power(self, a: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None) -> Array:
        """Draw from the distribution function `x**a` on [0, 1].

        >>> from numr.random import default_rng
        >>> default_rng(1).power(3, 2)
        Array([0.97721757, 0.97293651])
        """
        return self._draw("power", laws.POWER, (a,), size, dtype, device)

    def triangular(
        self,
        left: ArrayLike,
        mode: ArrayLike,
        right: ArrayLike,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the density that rises in a line from `left` to `mode`, and falls to `right`.

        >>> from numr.random import default_rng
        >>> default_rng(1).triangular(0, 1, 4, 2)
        Array([0.51692169, 0.56218496])
        """
        return self._draw("triangular", laws.TRIANGULAR, (left, mode, right), size, dtype, device)

    def wald(
        self,
        mean: ArrayLike,
        scale: ArrayLike,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the inverse Gaussian distribution, whose variance is `mean**3 / scale`.

        >>> from numr.random import default_rng
        >>> default_rng(1).wald(1, 3, 2)
        Array([0.50586488, 0.8041838 ])
        """
        return self._draw("wald", laws.WALD, (mean, scale), size, dtype, device)

    def vonmises(
        self, mu: ArrayLike, kappa: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw angles in [-π, π], from the density proportional to `exp(kappa cos(x - mu))`.

        >>> from numr.random import default_rng
        >>> default_rng(1).vonmises(0, 4, 2)
        Array([0.34430357, 0.24780542])
        """
        return self._draw("vonmises", laws.VON_MISES, (mu, kappa), size, dtype, device)
