"""The kernels that select elements by indices, masks and bins."""
