"""Statistics, distances and polynomials, each beside NumPy's or SciPy's."""

import numpy as np
import scipy.spatial.distance
import scipy.stats

from ._table import _Table

N = 10**6
PEERS = {"stats": scipy.stats, "spatial": scipy.spatial.distance, "polynomial": np.polynomial.polynomial}


def _call(path, *arguments, **options):
    """Return the call of `name` or `package.name`, with these arguments after the operands."""
    package, _, name = path.rpartition(".")

    def call(xp, *operands):
        home = xp if not package else PEERS[package] if xp is np else getattr(xp, package)
        return getattr(home, name)(*operands, *arguments, **options)

    return call


def _gappy(*shape):
    return lambda rng: np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape))


def _ties(*shape):
    return lambda rng: rng.integers(0, 100, shape)


def _bits(*shape):
    return lambda rng: rng.random(shape) < 0.5


def _symmetric(order):
    return lambda rng: scipy.spatial.distance.squareform(rng.random(order * (order - 1) // 2))


def _weighted(name, *arguments, **options):
    return lambda xp, a, w: getattr(xp, name)(a, *arguments, weights=w, **options)


THREE, UNEVEN = [0.05, 0.5, 0.95], np.geomspace(1, 9, 101)


class Quantiles(_Table):
    cases = {
        **{f"quantile {n}": (_call("quantile", THREE), "f8", n) for n in (20, 10**4, N)},
        "quantile 1000 of 1e5": (_call("quantile", np.linspace(0, 1, 1000)), "f8", 10**5),
        "percentile rows": (_call("percentile", 90, 1), "f8", (1000, 1000)),
        "percentile columns": (_call("percentile", 90, 0), "f8", (1000, 1000)),
        "percentile short rows": (_call("percentile", [25, 75], 1), "f8", (10**5, 8)),
        "weighted quantile": (_weighted("quantile", THREE, method="inverted_cdf"), "f8", 10**5, 10**5),
        "nanmedian 20": (_call("nanmedian"), "f8", _gappy(20)),
        "nanmedian 1e6": (_call("nanmedian"), "f8", _gappy(N)),
        "nanmedian short columns": (_call("nanmedian", 0), "f8", _gappy(12, 10**4)),
        "nanquantile rows": (_call("nanquantile", THREE, 1), "f8", _gappy(300, 1000)),
    }


class Histograms(_Table):
    cases = {
        **{f"histogram {n}": (_call("histogram", 100), "f8", n) for n in (100, 10**4, N)},
        "histogram float32": (_call("histogram", 100), "f4", N),
        "histogram uint8": (_call("histogram", 256, (0, 256)), "u1", N),
        "histogram 1e5 bins": (_call("histogram", 10**5), "f8", N),
        "histogram uneven 100": (_call("histogram", UNEVEN), "f8", 100),
        "histogram uneven 1e6": (_call("histogram", UNEVEN), "f8", N),
        "histogram weighted": (_weighted("histogram", 100), "f8", N, N),
        "histogram integer weights": (_weighted("histogram", 100), "i8", N, N),
        "histogram auto": (_call("histogram", "auto"), "f8", 10**5),
        "histogram2d 100": (_call("histogram2d"), "f8", 100, 100),
        "histogram2d 1e5": (_call("histogram2d", 64), "f8", 10**5, 10**5),
        "histogramdd": (_call("histogramdd"), "f8", (10**5, 3)),
    }


class Moments(_Table):
    cases = {
        **{
            f"cov {m} x {n}": (_call("cov"), "f8", (m, n))
            for m, n in [(3, 20), (2, N), (4, 10**5), (5, 10**5), (8, 10**5), (64, 10**4), (1000, 300)]
        },
        "cov columns 1e5 x 3": (_call("cov", rowvar=False), "f8", (10**5, 3)),
        "cov columns 1e4 x 64": (_call("cov", rowvar=False), "f8", (10**4, 64)),
        "cov weighted": (lambda xp, a, w: xp.cov(a, aweights=w), "f8", (20, 10**4), 10**4),
        "corrcoef pair 100": (_call("corrcoef"), "f8", 100, 100),
        "corrcoef pair 1e5": (_call("corrcoef"), "f8", 10**5, 10**5),
        "corrcoef 1000 x 300": (_call("corrcoef"), "f8", (1000, 300)),
        **{
            f"{name} {shape} axis {axis}": (_call(f"stats.{name}", axis), "f8", shape)
            for name in ("skew", "kurtosis", "zscore")
            for shape, axis in [(100, 0), (N, 0), ((1000, 1000), 0), ((10**5, 8), 1)]
        },
    }


class Ranks(_Table):
    cases = {
        "mode 100": (_call("stats.mode"), "i8", _ties(100)),
        "mode 1e6": (_call("stats.mode"), "i8", _ties(N)),
        "mode distinct 1e6": (_call("stats.mode"), "f8", N),
        "mode columns": (_call("stats.mode"), "i8", _ties(300, 1000)),
        "mode short rows": (_call("stats.mode", 1), "i8", _ties(10**4, 9)),
        "rankdata 100": (_call("stats.rankdata"), "f8", 100),
        "rankdata 1e6": (_call("stats.rankdata"), "f8", N),
        "rankdata dense ties": (_call("stats.rankdata", "dense"), "i8", _ties(N)),
        "rankdata columns": (_call("stats.rankdata", axis=0), "f8", (300, 1000)),
    }


METRICS = ("sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "hamming", "mahalanobis")
SHAPES = [(5, 5, 3), (100, 100, 3), (1500, 1500, 2), (1500, 1500, 32), (200, 200, 2000), (20000, 10, 30)]
THIN = [(1, 10**5, 3), (10**5, 1, 3), (10**4, 3, 100), (1, 1000, 1000), (2, 2, 10**5)]


class Distances(_Table):
    cases = {
        **{
            f"cdist {m} x {n} x {d}": (_call("spatial.cdist"), "f8", (m, d), (n, d))
            for m, n, d in SHAPES + THIN
        },
        **{f"cdist {x}": (_call("spatial.cdist", x), "f8", (400, 32), (400, 32)) for x in METRICS},
        **{
            f"cdist minkowski {p}": (_call("spatial.cdist", "m", p=p), "f8", (200, 32), (200, 32))
            for p in (3, 1.5)
        },
        "cdist jaccard": (_call("spatial.cdist", "jaccard"), "?", _bits(400, 256), _bits(400, 256)),
        "cdist cosine 5 x 5 x 3": (_call("spatial.cdist", "cosine"), "f8", (5, 3), (5, 3)),
        "cdist cosine 1 x 1e4 x 128": (_call("spatial.cdist", "cosine"), "f8", (1, 128), (10**4, 128)),
        "cdist float32": (_call("spatial.cdist"), "f4", (1000, 32), (1000, 32)),
        **{
            f"pdist {n} x {d}": (_call("spatial.pdist"), "f8", (n, d))
            for n, d in [(10, 3), (2000, 3), (1000, 64)]
        },
        **{
            f"squareform to matrix {n}": (_call("spatial.squareform"), "f8", n * (n - 1) // 2)
            for n in (10, 200, 2000)
        },
        **{
            f"squareform to vector {n}": (_call("spatial.squareform"), "f8", _symmetric(n))
            for n in (10, 200, 2000)
        },
    }


class Polynomials(_Table):
    cases = {
        **{f"polyval {k} at {n}": (_call("polyval"), "f8", k, n) for k, n in [(3, 10), (3, N), (30, 10**5)]},
        "polyval complex": (_call("polyval"), "c16", 10, 10**5),
        "polyval of several": (_call("polynomial.polyval"), "f8", 10**4, (12, 10)),
        "polyval at a number": (lambda xp, c: _call("polynomial.polyval")(xp, 0.5, c), "f8", 5),
        **{
            f"polyfit {k} to {n}": (_call("polyfit", k), "f8", n, n)
            for k, n in [(1, 20), (3, 1000), (8, 10**5)]
        },
        "polyfit columns": (_call("polynomial.polyfit", 3), "f8", 200, (200, 1000)),
        **{f"roots {n}": (_call("roots"), "f8", n + 1) for n in (3, 20, 200)},
        "polyroots 5": (_call("polynomial.polyroots"), "f8", 6),
        **{f"polyfromroots {n}": (_call("polynomial.polyfromroots"), "f8", n) for n in (3, 100)},
        **{f"polymul {n}": (_call("polynomial.polymul"), "f8", n, n) for n in (5, 2000)},
        **{
            f"{x} {n}": (_call(f"polynomial.{x}"), "f8", n) for x in ("polyder", "polyint") for n in (5, 1000)
        },
    }
