"""numr's functions inside users' own `@njit` code. Internal: Numba reaches it through `_numr_numba`.

The first call with given shapes and options runs the public function, and records which stored kernels it
calls. Later calls replay that recipe natively.
"""
