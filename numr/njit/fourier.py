"""What `numr.fft`'s transforms return inside `@njit`."""

from __future__ import annotations

from collections.abc import Callable

from numr.contract import DType, linalg_dtype, real_dtype, spectrum_dtype
from numr.njit.rules import Operand, check_kind, rule


def _in_fft(*names: str) -> list[str]:
    return [f"numr.fft.{name}" for name in names]


def _from_real(dtype: DType) -> DType:
    if dtype.kind == "c":
        raise TypeError(f"x must be real, but is {dtype}")
    return spectrum_dtype(dtype)


def _to_real(dtype: DType) -> DType:
    return real_dtype(spectrum_dtype(dtype))


def _add_family(
    dtype_of: Callable[[DType], DType], *names: str, suffixes: tuple[str, ...] = ("2", "n")
) -> None:
    """Add the rules of these transforms along one axis, and of their forms over several."""

    @rule(*_in_fft(*names))
    def along_one(
        x: Operand,
        type: object = 2,
        n: object = None,
        axis: object = -1,
        norm: object = None,
        orthogonalize: object = None,
    ) -> Operand:
        check_kind("n", n, int, None)
        check_kind("axis", axis, int)
        return _result(x, type, norm, orthogonalize)

    @rule(*_in_fft(*(name + suffix for name in names for suffix in suffixes)))
    def over_several(
        x: Operand,
        type: object = 2,
        s: object = None,
        axes: object = None,
        norm: object = None,
        orthogonalize: object = None,
    ) -> Operand:
        check_kind("s", s, tuple, int, None)
        check_kind("axes", axes, tuple, int, None)
        return _result(x, type, norm, orthogonalize)

    def _result(x: Operand, number: object, norm: object, orthogonalize: object) -> Operand:
        check_kind("type", number, int)
        check_kind("norm", norm, str, None)
        check_kind("orthogonalize", orthogonalize, bool, None)
        return Operand(dtype_of(x.dtype), x.ndim)


_add_family(spectrum_dtype, "fft", "ifft")
_add_family(_from_real, "rfft", "ihfft")
_add_family(_to_real, "irfft", "hfft")
_add_family(linalg_dtype, "dct", "idct", "dst", "idst", suffixes=("n",))
