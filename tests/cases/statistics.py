"""Statistics, distances and polynomials."""

import numpy as np
import scipy.spatial.distance
import scipy.stats

from tests.support.cases import Case, Slopes, Values

FLOATS = ("float32", "float64")
INEXACT, REAL = (*FLOATS, "complex64", "complex128"), (*FLOATS, "int32", "int64", "uint8")
WITH_NANS = (Values((5, 150), nans=True),)
PEERS = {"stats": scipy.stats, "spatial": scipy.spatial.distance, "polynomial": np.polynomial.polynomial}


def _of(package, names, call, inputs, dtypes=FLOATS, epsilons=32, **options):
    return Case(
        " ".join(f"{package}.{name}" for name in names.split()),
        lambda xp, *arrays: call(getattr(xp, package), *arrays),
        inputs,
        dtypes,
        reference=lambda *arrays: call(PEERS[package], *arrays),
        epsilons=epsilons,
        **options,
    )


def _quantiles(xp, a):
    return [
        xp.quantile(a, 0.3),
        xp.percentile(a, 80, 1, keepdims=True),
        xp.quantile(a, [0.1, 1], 0, method="lower"),
    ]


def _skipping(xp, a):
    return [xp.nanquantile(a, 0.3), xp.nanpercentile(a, 80, 1), xp.nanmedian(a, 1)]


def _weighted(xp, a, w):
    return [xp.quantile(a, [0, 0.37, 1], axis, method="inverted_cdf", weights=w) for axis in (None, 1)]


def _histograms(xp, a):
    return [xp.histogram(a, 7), xp.histogram(a, [-3, 0, 1, 2])[0]]


def _grids(xp, a):
    return [xp.histogram2d(a[0], a[1], (3, 4)), xp.histogramdd(a.T, 2)]


def _distances(s, a, b):
    found = [
        s.cdist(a, b),
        s.cdist(a, b, "cosine"),
        s.pdist(a, "chebyshev"),
        s.squareform(s.pdist(b, "cityblock")),
    ]
    return [x.astype(a.dtype) for x in found]


def _fit(p, x, y):
    return p.polyfit(x, y, 2)


def _algebra(p, a, b):
    return [p.polymul(a, b), p.polyfromroots(b).astype(b.dtype), p.polyder(a, 2), p.polyint(a, 2, [1], 0.5)]


def _roots(xp, p):
    return xp.sort(abs(xp.roots(p)))


READS = {"reads_device": True}
CASES = [
    Case("quantile percentile", _quantiles, (Values((5, 150)),), (*REAL, "float16"), epsilons=4),
    Case("nanquantile nanpercentile nanmedian", _skipping, WITH_NANS, REAL, epsilons=4, **READS),
    Case("quantile", _weighted, (Values(), Values(low=1, high=9)), REAL, label="weighted", **READS),
    Case("histogram", _histograms, dtypes=REAL, **READS),
    Case(
        "histogram_bin_edges",
        lambda xp, a: xp.histogram_bin_edges(a, "sturges"),
        dtypes=REAL,
        slopes=Slopes(unrecordable="histogram_bin_edges"),
        **READS,
    ),
    Case("histogram2d histogramdd", _grids, dtypes=REAL, **READS),
    Case(
        "cov corrcoef",
        lambda xp, a: [xp.cov(a), xp.corrcoef(a.T, rowvar=False)],
        dtypes=(*REAL, "complex64"),
        epsilons=8,
    ),
    Case(
        "polyval",
        lambda xp, p, x: xp.polyval(p, x),
        (Values((12,)), Values()),
        (*INEXACT, "int32", "uint8"),
        epsilons=8,
    ),
    Case("polyfit", _fit, (Values((37,)), Values((37, 2))), INEXACT, epsilons=64, **READS),
    Case(
        "roots",
        _roots,
        (Values((5,)),),
        INEXACT,
        epsilons=32,
        slopes=Slopes(exempt="Schur, QZ or eig", unrecordable="roots"),
        **READS,
    ),
    _of(
        "stats",
        "skew kurtosis zscore",
        lambda s, a: [s.skew(a, 1), s.kurtosis(a, None), s.zscore(a)],
        (Values(),),
        REAL,
        64,
    ),
    _of("stats", "mode rankdata", lambda s, a: [s.mode(a, 1), s.rankdata(a, axis=1)], (Values(),), REAL, 0),
    _of("spatial", "cdist pdist squareform", _distances, (Values((9, 5)), Values((37, 5))), **READS),
    _of("polynomial", "polyval", lambda p, x, c: p.polyval(x, c), (Values(), Values((4, 2))), INEXACT),
    _of("polynomial", "polyfit", _fit, (Values((37,)), Values((37,))), INEXACT, 64, **READS),
    _of(
        "polynomial",
        "polymul polyfromroots polyder polyint",
        _algebra,
        (Values((7,)), Values((4,))),
        INEXACT,
        **READS,
    ),
]
