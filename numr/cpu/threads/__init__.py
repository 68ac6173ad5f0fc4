"""The native thread pool. Kernels import `pool` and `workspace`; Python imports `state`."""
