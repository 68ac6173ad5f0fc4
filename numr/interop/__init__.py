"""What NumPy's own functions do with an Array."""
