"""The kernels that sort contiguous lines."""
