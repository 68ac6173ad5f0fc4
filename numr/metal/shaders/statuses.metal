// The bits of a fold's status, as in numr/scalar/folds.py.
enum : uint { CLAMPED = 1, TOO_FEW = 2, OUT_OF_RANGE = 4 };
