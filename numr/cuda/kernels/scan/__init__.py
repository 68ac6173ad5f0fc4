"""The kernels of scans, and of folds of segments."""
