"""The codes that pass between the functions of a matrix and their kernels."""

#: What all matrices of a stack are. `REAL_VALUED` is for a complex dtype.
GENERAL, HERMITIAN, REAL_VALUED = range(3)
#: The function. A square root is a power.
POWER, LOGARITHM, SIGN = range(3)
#: `HIDDEN_ZEROS` fails the first try, and makes a result's first element infinite in the second. The third is
#: for matrices whose null spaces have been set apart.
FIRST_TRY, MARKING_TRY, DEFLATED_TRY = range(3)
#: Why it fails. The status is `1 + matrix * CAUSE_COUNT + cause`.
NO_FAILURE, CAUSE_COUNT = -1, 10
NOT_FINITE, NOT_CONVERGED, OVERFLOWS, NOT_REAL, SINGULAR = range(5)
DEFECTIVE, ON_AXIS, INSEPARABLE, NOT_UNIQUE, HIDDEN_ZEROS = range(5, CAUSE_COUNT)
