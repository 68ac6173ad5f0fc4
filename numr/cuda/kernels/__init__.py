"""The kernels, one file for each job. `numr.gpu` launches them."""
