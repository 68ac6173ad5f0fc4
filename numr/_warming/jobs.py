"""The calls that `warm` makes. A kernel depends on dtypes and on the route for a size, not on values."""

from __future__ import annotations

import io
import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import numr as nr

Work = Callable[[str], object]
#: For each area, functions of a real dtype. The dearest come first, so that the workers finish together.
JOBS: dict[str, list[Work]] = defaultdict(list)
#: One matrix in registers, in the cache and in blocks, and stacks that are unrolled and not.
_SQUARES = ((3, 3), (20, 20), (300, 300), (64, 3, 3), (64, 8, 8))


def _job(area: str) -> Callable[[Work], Work]:
    def add(work: Work) -> Work:
        JOBS[area].append(work)
        return work

    return add


def _each(area: str, work: Callable[[str, Any], object], names: str) -> None:
    JOBS[area] += [partial(lambda name, dtype: work(dtype, name), name) for name in names.split()]


def _values(dtype: str, *shape: int) -> Any:
    """Return numbers between 0 and 1, made so that no area waits for the kernels of another."""
    return nr.array(np.random.default_rng(0).uniform(0.1, 0.9, shape).astype(dtype))


def _complex(x: Any) -> Any:
    return x + 1j * x


def _definite(dtype: str, *shape: int) -> Any:
    x = _values(dtype, *shape)
    return x + x.mT + 2 * shape[-1] * nr.eye(shape[-1], dtype=dtype)


def _grid(dtype: str, side: int = 40) -> Any:
    line = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side), dtype=dtype)
    eye = nr.sparse.eye_array(side, dtype=dtype)
    return (nr.sparse.kron(line, eye) + nr.sparse.kron(eye, line)).tocsr()


# Arrays


def _reduce(dtype: str, name: str) -> None:
    for shape in ((9,), (300, 300), (3000, 3)):
        for axis in (None, 0, -1):
            getattr(nr, name)(_values(dtype, *shape), axis=axis)


def _map(dtype: str, name: str) -> None:
    getattr(nr, name)(_values(dtype, 100))


def _combine(dtype: str, name: str) -> None:
    x, integers = _values(dtype, 100), nr.arange(1, 101)
    for a, b in ((x, x), (x, 1.5), (1.5, x), (x, integers), (integers, x), (integers, 2), (integers, 1.5)):
        getattr(nr, name)(a, b)


@_job("arrays")
def _sorting(dtype: str) -> None:
    for x in (_values(dtype, 9), _values(dtype, 10**5), _values(dtype, 300, 8), nr.arange(10**4) % 7):
        nr.sort(x), nr.argsort(x), nr.partition(x, 2), nr.unique(x, return_counts=True)
        nr.searchsorted(x.ravel(), x), nr.isin(x, x)


@_job("arrays")
def _indexing(dtype: str) -> None:
    for x in (_values(dtype, 300), _values(dtype, 300, 300), nr.arange(300)):
        places, mask = nr.arange(0, 300, 3), x > 0.5
        x[places] += x[places]
        x[mask] = x[mask]
        x[mask] = 0
        nr.add.at(x, places, 1)
        nr.nonzero(mask), nr.where(mask, x, x), nr.where(mask, x, 0), nr.clip(x, 0, 1), x.T.copy()
        nr.bincount(places), nr.bincount(places, _values(dtype, 100))


@_job("arrays")
def _making(dtype: str) -> None:
    x = nr.linspace(0, 1, 50, dtype=dtype)
    nr.arange(0, 1, 0.1, dtype=dtype), nr.triu(nr.outer(x, x)), nr.tril(nr.eye(3, dtype=dtype)), nr.diag(x)
    nr.concatenate([x, x]), nr.pad(x, 1), nr.repeat(x, 2), nr.interp(x, x, x), nr.trapezoid(x), nr.gradient(x)
    (
        nr.allclose(x, x),
        nr.array_equal(x, x),
        nr.round(x, 2),
        x**2,
        x**3,
        x**0.5,
        x**-1,
        nr.nan_to_num(x),
        repr(x),
    )
    for other in ("bool", "int32", "int64", "float32", "float64"):
        x.astype(other).astype(dtype)


@_job("arrays")
def _masks_and_integers(dtype: str) -> None:
    integers = nr.arange(90000).reshape(300, 300)
    mask = integers < 5
    ~mask, mask & mask, mask | mask, mask * _values(dtype, 300), abs(-integers), integers**2
    for axis in (None, 0, 1):
        mask.any(axis), mask.all(axis), mask.sum(axis), mask.mean(axis), nr.count_nonzero(mask, axis)
        integers.sum(axis), integers.max(axis), integers.min(axis), integers.argmax(axis), integers.mean(axis)
    nr.cumsum(integers % 2)


@_job("arrays")
def _complex_numbers(dtype: str) -> None:
    z = _complex(x := _values(dtype, 100))
    for a, b in ((z, z), (z, x), (x, z), (z, 2.0), (2.0, z), (1j, x)):
        a + b, a - b, a * b, a / b
    -z, abs(z), nr.exp(z), nr.angle(z), z.conj(), z.sum(), z.mean(), z.copy()


_each("arrays", _reduce, "sum mean var std max min argmax argmin prod cumsum nanmean")
_each("arrays", _combine, "add subtract multiply divide power maximum minimum remainder floor_divide")
_each("arrays", _combine, "less less_equal greater greater_equal equal not_equal")
_each("arrays", _map, "exp log sin cos tan tanh arctan arcsin arccos log10 log2 log1p expm1 sqrt")
_each("arrays", _map, "sinh cosh arcsinh arctanh exp2 cbrt sinc radians degrees reciprocal")
_each("arrays", _map, "negative abs sign square floor ceil trunc rint isnan isinf isfinite")
_each("arrays", _map, "nansum nanstd nanmax nanmin ptp cumprod diff unwrap")
_each("arrays", _combine, "arctan2 hypot logaddexp")


@_job("arrays")
def _running_extremes(dtype: str) -> None:
    for x, axis in itertools.product((_values(dtype, 300, 300), _values(dtype, 3000, 3)), (0, 1)):
        nr.maximum.accumulate(x, axis), nr.minimum.accumulate(x, axis)


# Dense linear algebra


def _factor(dtype: str, name: str) -> None:
    for shape in _SQUARES:
        getattr(nr.linalg, name)(_definite(dtype, *shape))


def _factor_one(dtype: str, name: str) -> None:
    for shape in _SQUARES[:3]:
        getattr(nr.linalg, name)(_definite(dtype, *shape) + _values(dtype, *shape))


@_job("linalg")
def _products(dtype: str) -> None:
    for shape in (*_SQUARES, (3000, 3), (3000, 40)):
        a, v = _values(dtype, *shape), _values(dtype, shape[-1])
        (
            a.mT @ a,
            a @ a[..., : shape[-1], :],
            a @ v,
            v @ a.mT,
            v @ v,
            nr.linalg.norm(v),
            nr.linalg.norm(a, axis=-1),
        )


_each("linalg", _factor, "svd eigh qr inv cholesky svdvals eigvalsh det slogdet")


@_job("linalg")
def _solving(dtype: str) -> None:
    for shape in _SQUARES:
        a = _definite(dtype, *shape)
        for b in (a, _values(dtype, shape[-1])):
            (
                nr.linalg.solve(a, b),
                nr.linalg.solve_triangular(a, b),
                nr.linalg.solve_triangular(a, b, lower=True),
            )
            nr.linalg.lu_solve(nr.linalg.lu_factor(a), b), nr.linalg.cho_solve(nr.linalg.cho_factor(a), b)


@_job("linalg")
def _least_squares(dtype: str) -> None:
    for shape in ((20, 3), (400, 200), (20000, 8)):
        a = _values(dtype, *shape)
        nr.linalg.lstsq(a, a[:, 0]), nr.linalg.qr(a), nr.linalg.pinv(a)


@_job("linalg")
def _complex_products_and_systems(dtype: str) -> None:
    for shape in _SQUARES[:3]:
        z = _complex(_definite(dtype, *shape))
        z @ z, z @ z[0], nr.linalg.solve(z, z[0]), nr.linalg.inv(z), nr.linalg.eigh(z)


@_job("linalg")
def _other_systems(dtype: str) -> None:
    a = _definite(dtype, 20, 20)
    nr.linalg.solve_banded((1, 1), a[:3], a[0]), nr.linalg.eigh_tridiagonal(a[0], a[1, 1:]), nr.linalg.lu(a)
    nr.linalg.eigh(a, a), nr.linalg.qr(a, pivoting=True), nr.linalg.cond(a), nr.linalg.matrix_rank(a)


_each("eig", _factor_one, "eig logm sqrtm expm schur eigvals hessenberg")


@_job("eig")
def _pencils_and_equations(dtype: str) -> None:
    a, b = _values(dtype, 20, 20), _definite(dtype, 20, 20)
    (
        nr.linalg.qz(a, b),
        nr.linalg.eig(a, b),
        nr.linalg.solve_sylvester(a, b, a),
        nr.linalg.schur(a, sort="lhp"),
    )


# Transforms


@_job("fft")
def _transforms(dtype: str) -> None:
    for shape in ((64,), (10**5,), (1009,), (100, 100), (100, 99)):
        x = _values(dtype, *shape)
        nr.fft.ifft(nr.fft.fft(x)), nr.fft.irfft(nr.fft.rfft(x))
        (
            nr.fft.ifftn(nr.fft.fftn(x)),
            nr.fft.irfftn(nr.fft.rfftn(x)),
            nr.fft.idctn(nr.fft.dctn(x)),
            nr.fft.dst(x),
        )
    nr.fft.fftfreq(8), nr.fft.rfftfreq(8)


@_job("signal")
def _signals(dtype: str) -> None:
    x, image = _values(dtype, 4096), _values(dtype, 64, 64)
    nr.convolve(x, x[:9]), nr.signal.convolve(image, image[:3, :3]), nr.signal.fftconvolve(image, image)
    nr.signal.welch(x), nr.signal.stft(x), nr.signal.detrend(x), nr.hanning(8)


# Sparse arrays


def _solve_directly(dtype: str, name: str) -> None:
    a = _grid(dtype).tocsc()
    for matrix in (a, a + nr.sparse.eye_array(a.shape[0], k=7, dtype=dtype).tocsc())[: 1 + (name == "splu")]:
        getattr(nr.sparse.linalg, name)(matrix).solve(_values(dtype, a.shape[0]))


def _iterate(dtype: str, name: str) -> None:
    a = _grid(dtype)
    getattr(nr.sparse.linalg, name)(a, _values(dtype, a.shape[0]), rtol=1e-3)


_each("sparse", _solve_directly, "splu cholesky")


@_job("sparse")
def _sparse_arrays(dtype: str) -> None:
    a = _grid(dtype)
    for form in (a, a.tocsc(), a.tocoo()):
        (
            form @ _values(dtype, a.shape[0]),
            form @ _values(dtype, a.shape[0], 8),
            form.toarray(),
            form.sum(axis=0),
        )
    (
        a @ a,
        a.T.tocsr(),
        a[:5],
        a[nr.arange(5)][:, nr.arange(5)],
        a.diagonal(),
        nr.sparse.csr_array(a[:5].toarray()),
    )


def _precondition(dtype: str, name: str) -> None:
    a = _grid(dtype)
    getattr(nr.sparse.linalg, name)(a).solve(_values(dtype, a.shape[0]))


_each("sparse", _precondition, "amg spilu ichol qr")
_each("sparse", _iterate, "cg gmres bicgstab minres")


@_job("sparse")
def _sparse_eigenvalues(dtype: str) -> None:
    a = _grid(dtype, 12)
    nr.sparse.linalg.eigsh(a, k=3), nr.sparse.linalg.eigsh(a, k=3, sigma=0), nr.sparse.linalg.svds(a, k=3)


# The other areas


def _draw(dtype: str, name: str) -> None:
    arguments = {"integers": (9,), "poisson": (3.0,), "binomial": (9, 0.5), "gamma": (2.0,), "choice": (9,)}
    for size in (None, 10**4):
        getattr(nr.random.default_rng(0), name)(*arguments.get(name, ()), size=size)


def _special(dtype: str, name: str) -> None:
    getattr(nr.special, name)(_values(dtype, 100))


_each(
    "random",
    _draw,
    "random uniform normal standard_normal integers exponential gamma poisson binomial choice",
)
_each("special", _special, "erf erfc ndtr ndtri gamma gammaln expit logsumexp softmax j0 j1")
_each("special", _special, "erfinv erfcx log_ndtr digamma logit entr y0 y1 i0 i1 k0 k1 ellipk ellipe")


@_job("special")
def _of_several_arguments(dtype: str) -> None:
    x = _values(dtype, 100)
    nr.special.jv(x, x), nr.special.gammainc(x, x), nr.special.betainc(x, x, x), nr.special.betaln(x, x)


@_job("random")
def _permutations(dtype: str) -> None:
    nr.random.default_rng(0).permutation(_values(dtype, 1000))


@_job("stats")
def _statistics(dtype: str) -> None:
    for x, axis in itertools.product((_values(dtype, 300, 300), _values(dtype, 9, 3)), (None, 0)):
        (
            nr.median(x, axis),
            nr.quantile(x, [0.1, 0.9], axis),
            nr.histogram(x),
            nr.corrcoef(x),
            nr.average(x, axis),
        )
    nr.spatial.cdist(x, x), nr.spatial.cdist(x, x, "sqeuclidean"), nr.spatial.pdist(x)


@_job("stats")
def _polynomials(dtype: str) -> None:
    x = _values(dtype, 100)
    nr.polyval(nr.polyfit(x, x, 2), x)


@_job("stats")
def _moments_and_ranks(dtype: str) -> None:
    x = _values(dtype, 300, 3)
    nr.stats.zscore(x), nr.stats.skew(x), nr.stats.kurtosis(x), nr.stats.rankdata(x), nr.histogram2d(*x.T[:2])


@_job("io")
def _files(dtype: str) -> None:
    nr.io.mmwrite(file := io.BytesIO(), _grid(dtype, 4))
    nr.io.mmread(io.BytesIO(file.getvalue()))
