"""The gamma distribution, and the continuous ones that are made from it."""

from __future__ import annotations

import numr.random.laws as laws
from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Out
from numr.random.arguments import Kind, Place, Size
from numr.random.drawing import Drawing


class GammaFamily(Drawing):
    """Part of `Generator`."""

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: Kind = None,
        out: Out = None,
        *,
        device: Place = None,
    ) -> Array:
        """Draw from the gamma distribution with scale 1.

        >>> from numr.random import default_rng
        >>> default_rng(1).standard_gamma(3, 2)
        Array([3.58378603, 2.906852  ])
        """
        if out is not None:
            return self._draw_into("standard_gamma", laws.GAMMA, (shape, 1.0), size, dtype, device, out)
        return self._draw("standard_gamma", laws.GAMMA, (shape, 1.0), size, dtype, device)

    def gamma(
        self,
        shape: ArrayLike,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw from the density proportional to `x**(shape - 1) exp(-x / scale)`.

        >>> from numr.random import default_rng
        >>> default_rng(1).gamma([1, 100], 2)
        Array([  4.33572389, 202.19970748])
        """
        return self._draw("gamma", laws.GAMMA, (shape, scale), size, dtype, device)

    def beta(
        self, a: ArrayLike, b: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw from the density proportional to `x**(a - 1) (1 - x)**(b - 1)`.

        >>> from numr.random import default_rng
        >>> default_rng(1).beta(2, 5, 2)
        Array([0.3382049 , 0.43704432])
        """
        return self._draw("beta", laws.BETA, (a, b), size, dtype, device)

    def chisquare(
        self, df: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw from the chi-square distribution with `df` degrees of freedom.

        >>> from numr.random import default_rng
        >>> default_rng(1).chisquare(4, 2)
        Array([4.82216378, 3.71601258])
        """
        return self._draw("chisquare", laws.CHISQUARE, (df,), size, dtype, device)

    def standard_t(
        self, df: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw from Student's t distribution with `df` degrees of freedom.

        >>> from numr.random import default_rng
        >>> default_rng(1).standard_t(4, 2)
        Array([-1.04720783, -0.94738476])
        """
        return self._draw("standard_t", laws.STUDENT, (df,), size, dtype, device)

    def f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw ratios of two chi-square numbers, each divided by its degrees of freedom.

        >>> from numr.random import default_rng
        >>> default_rng(1).f(4, 9, 2)
        Array([1.28700597, 2.0442222 ])
        """
        return self._draw("f", laws.FISHER, (dfnum, dfden), size, dtype, device)

    def noncentral_chisquare(
        self, df: ArrayLike, nonc: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw sums of `df` squares of unit normal numbers, the squares of whose means sum to `nonc`.

        >>> from numr.random import default_rng
        >>> default_rng(1).noncentral_chisquare(3, 20, 2)
        Array([21.09572866, 20.63309059])
        """
        return self._draw("noncentral_chisquare", laws.NONCENTRAL_CHISQUARE, (df, nonc), size, dtype, device)

    def noncentral_f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        nonc: ArrayLike,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw as `f` does, but with a noncentral numerator.

        >>> from numr.random import default_rng
        >>> default_rng(1).noncentral_f(3, 9, 20, 2)
        Array([9.33996601, 7.68293599])
        """
        return self._draw("noncentral_f", laws.NONCENTRAL_FISHER, (dfnum, dfden, nonc), size, dtype, device)
