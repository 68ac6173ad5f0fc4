"""The protocol by which `scipy.fft.set_backend(numr.fft)` reaches these transforms."""

#: `numr.fft` takes these names, such as `__ua_domain__`, without listing them in its own `__all__`.
__all__: list[str] = []
