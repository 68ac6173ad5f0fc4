"""Sums of any function of matrices that meet as the factors of a product do."""
