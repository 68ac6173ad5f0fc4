"""Windows by name: SciPy's `get_window`, and the five of NumPy's that `numr` exports."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial
from numbers import Real
from typing import Any, SupportsIndex, TypeAlias

from numr import ops
from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.ops.manipulation.operands import as_count
from numr.signal import tapers
from numr.signal.tapers import Extent

Window: TypeAlias = str | float | tuple[Any, ...]
Taper: TypeAlias = Callable[..., Array]


def _cosines(*weights: float) -> Taper:
    return lambda extent: tapers.general_cosine(extent, weights)


#: The first of each window's names is the one that errors list.
_NAMED: dict[tuple[str, ...], Taper] = {
    ("barthann", "brthan", "bth"): tapers.barthann,
    ("bartlett", "bart", "brt"): tapers.bartlett,
    ("blackman", "black", "blk"): _cosines(0.42, 0.5, 0.08),
    ("blackmanharris", "blackharr", "bkh"): _cosines(0.35875, 0.48829, 0.14128, 0.01168),
    ("bohman", "bman", "bmn"): tapers.bohman,
    ("boxcar", "box", "ones", "rect", "rectangular"): tapers.boxcar,
    ("chebwin", "cheb"): tapers.chebwin,
    ("cosine", "halfcosine"): tapers.cosine,
    ("dpss",): tapers.dpss,
    ("exponential", "poisson"): tapers.exponential,
    ("flattop", "flat", "flt"): _cosines(0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
    ("gaussian", "gauss", "gss"): tapers.gaussian,
    ("general_cosine",): tapers.general_cosine,
    ("general_gaussian", "general_gauss", "ggs"): tapers.general_gaussian,
    ("general_hamming",): tapers.general_hamming,
    ("hamming", "hamm", "ham"): _cosines(0.54, 0.46),
    ("hann", "han"): _cosines(0.5, 0.5),
    ("kaiser", "ksr"): tapers.kaiser,
    ("kaiser_bessel_derived", "kbd"): tapers.kaiser_bessel_derived,
    ("lanczos", "sinc"): tapers.lanczos,
    ("nuttall", "nutl", "nut"): _cosines(0.3635819, 0.4891775, 0.1365995, 0.0106411),
    ("parzen", "parz", "par"): tapers.parzen,
    ("taylor", "taylorwin"): tapers.taylor,
    ("triang", "triangle", "tri"): tapers.triangle,
    ("tukey", "tuk"): tapers.tukey,
}
_TAPERS = {name: taper for names, taper in _NAMED.items() for name in names}
_signature = cache(inspect.signature)


def get_window(
    window: Window, Nx: SupportsIndex, fftbins: bool = True, *, device: DeviceLike | None = None
) -> Array:
    """Return `Nx` points of a window: a name, a tuple of a name and parameters, or Kaiser's beta.

    It is periodic, for spectra, unless `fftbins` is false; a name that ends in "_periodic" or "_symmetric"
    decides for itself. All of SciPy's windows are there.

    >>> get_window("hann", 4).round(12), get_window(("tukey", 0.5), 5, fftbins=False)
    (Array([0. , 0.5, 1. , 0.5]), Array([0., 1., 1., 1., 0.]))
    """
    count = as_count("get_window", "Nx", Nx)
    if count < 0:
        raise ValueError(f"get_window: the length Nx must not be negative, but is {count}")
    named = (
        ("kaiser", window) if isinstance(window, Real) else (window,) if isinstance(window, str) else window
    )
    if not (isinstance(named, tuple) and named and isinstance(named[0], str)):
        raise ValueError(
            f"get_window: a window is a name, a tuple of a name and parameters, or a number, not {window!r}"
        )
    name, *parameters = named
    stem, _, ending = name.rpartition("_")
    if ending in ("periodic", "symmetric"):
        name, fftbins = stem, ending == "periodic"
    return _sampled(_taper(name, parameters, bool(fftbins)), count, bool(fftbins), device)


def _taper(name: str, parameters: list[Any], is_periodic: bool) -> Callable[[Extent], Array]:
    if (taper := _TAPERS.get(name.replace(" ", "_"))) is None:
        known = ", ".join(names[0] for names in _NAMED)
        raise ValueError(f"get_window: there is no window {name!r}; choose one of {known}")
    own = list(_signature(taper).parameters.values())[1:]
    if not sum(x.default is x.empty for x in own) <= len(parameters) <= len(own):
        form = f"({name!r}, {', '.join(x.name for x in own)})" if own else f"just {name!r}"
        raise ValueError(
            f"get_window: the parameters {tuple(parameters)} do not suit the window; pass {form}"
        )
    if taper is tapers.kaiser_bessel_derived and is_periodic:
        raise ValueError(f"get_window: the window {name!r} is only ever symmetric; pass fftbins=False")
    if taper is tapers.exponential and not is_periodic and parameters and parameters[0] is not None:
        raise ValueError(f"get_window: a symmetric {name!r} window takes None as its center")
    numbers = [x.item() if getattr(x, "ndim", None) == 0 else x for x in parameters]
    return lambda extent: taper(extent, *numbers)


def _sampled(
    taper: Callable[[Extent], Array], count: int, is_periodic: bool, device: DeviceLike | None
) -> Array:
    if count <= 1:
        return ops.ones(max(count, 0), device=device)
    return taper(Extent(count + 1, device))[:count] if is_periodic else taper(Extent(count, device))


def _numpys(name: str, taper: Taper, count: SupportsIndex) -> Array:
    return _sampled(taper, as_count(name, "M", count), False, None)


def hanning(M: SupportsIndex) -> Array:
    """Return the symmetric Hann window of `M` points: one period of a raised cosine.

    >>> hanning(5).round(12)
    Array([0. , 0.5, 1. , 0.5, 0. ])
    """
    return _numpys("hanning", _TAPERS["hann"], M)


def hamming(M: SupportsIndex) -> Array:
    """Return the symmetric Hamming window of `M` points.

    >>> hamming(5).round(12)
    Array([0.08, 0.54, 1.  , 0.54, 0.08])
    """
    return _numpys("hamming", _TAPERS["hamming"], M)


def blackman(M: SupportsIndex) -> Array:
    """Return the symmetric Blackman window of `M` points.

    >>> blackman(5)[1:4].round(12)
    Array([0.34, 1.  , 0.34])
    """
    return _numpys("blackman", _TAPERS["blackman"], M)


def bartlett(M: SupportsIndex) -> Array:
    """Return the triangular window of `M` points whose ends are 0.

    >>> bartlett(5)
    Array([0. , 0.5, 1. , 0.5, 0. ])
    """
    return _numpys("bartlett", tapers.bartlett, M)


def kaiser(M: SupportsIndex, beta: float) -> Array:
    """Return the symmetric Kaiser window of `M` points. A `beta` beyond 700 is an error, not NaN.

    >>> kaiser(5, 4).round(4)
    Array([0.0885, 0.6334, 1.    , 0.6334, 0.0885])
    """
    return _numpys("kaiser", partial(tapers.kaiser, beta=float(beta)), M)
