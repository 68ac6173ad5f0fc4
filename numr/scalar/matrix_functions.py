"""The codes that pass between the functions of a matrix and their kernels."""

#: What all matrices of a stack are. `REAL_VALUED` is for a complex dtype.
GENERAL, HERMITIAN, REAL_VALUED = range(3)
#: The function. A square root is a power.
POWER, LOGARITHM, SIGN = range(3)
#: Why it fails. The status is `1 + matrix * CAUSE_COUNT + cause`.
NO_FAILURE, CAUSE_COUNT = -1, 9
NOT_FINITE, NOT_CONVERGED, OVERFLOWS, NOT_REAL, SINGULAR, DEFECTIVE, ON_AXIS, INSEPARABLE, NOT_UNIQUE = range(
    CAUSE_COUNT
)
