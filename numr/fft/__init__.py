"""Discrete Fourier transforms, with the arguments of `scipy.fft`."""

from numr.fft import cosines, frequencies, lengths, multidimensional, planar, transforms
from numr.fft.backend import *
from numr.fft.cosines import *
from numr.fft.frequencies import *
from numr.fft.lengths import *
from numr.fft.multidimensional import *
from numr.fft.planar import *
from numr.fft.transforms import *

__all__: list[str] = []
__all__ += cosines.__all__
__all__ += frequencies.__all__
__all__ += lengths.__all__
__all__ += multidimensional.__all__
__all__ += planar.__all__
__all__ += transforms.__all__
