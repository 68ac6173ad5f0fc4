"""The special functions, in the scalar language. Each `*_coefficients` module is generated."""
