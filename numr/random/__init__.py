"""Random numbers with the arguments of `numpy.random.Generator`, and the designs of `scipy.stats.qmc`."""

from numr.random.counters import Philox, Threefry
from numr.random.generator import Generator, default_rng
from numr.random.halton import Halton
from numr.random.points import LatinHypercube
from numr.random.seeding import SeedSequence
from numr.random.sequential import PCG64, Xoshiro256
from numr.random.sobol import Sobol
from numr.random.streams import BitGenerator

__all__ = [
    "PCG64",
    "BitGenerator",
    "Generator",
    "Halton",
    "LatinHypercube",
    "Philox",
    "SeedSequence",
    "Sobol",
    "Threefry",
    "Xoshiro256",
    "default_rng",
]
