"""Element-wise kernels: one small loop for each expression, under one shared driver."""
