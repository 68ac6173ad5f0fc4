"""The kernels of convolutions. See `numr.gpu.convolution.correlations.Correlation`."""
