"""The kernels of dense factorisations."""
