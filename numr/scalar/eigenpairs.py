"""What the front end and the drivers of `eig` agree on. Ratios are as in `cpu/dense/schur/residuals.py`."""

#: A pair with a greater ratio is improved. The promise is 20, and measuring a ratio rounds too.
GREATEST_RATIO = 16
#: Up to this order, the rounding of a Schur form does not add up to that.
GREATEST_UNCHECKED = 16
