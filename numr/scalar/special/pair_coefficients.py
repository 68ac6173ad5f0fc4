"""Written by `python scripts/fit_special.py pair`; do not edit. Constant terms come first."""

from numr.contract import float32, float64

#: 2 atanh s = 2s + 2s³/3 + s⁵ P(s²), with P on [0, 0.0296]
ATANH_TAIL = {
    float32: (
        0.3999999761581421, 0.28571879863739014, 0.22184602916240692, 0.19475054740905762,
    ),
    float64: (
        0.39999999999999974, 0.2857142857144576, 0.2222222221737835, 0.18181818889690843,
        0.153845555506556, 0.13336368160669315, 0.11673789536416601, 0.11997574464953326,
    ),
}  # fmt: skip

#: An unevaluated sum.
TWO_THIRDS = {
    float32: (
        0.6666666865348816, -1.9868215517249155e-08,
    ),
    float64: (
        0.6666666666666666, 3.700743415417188e-17,
    ),
}  # fmt: skip
