"""Random numbers with the arguments of `numpy.random.Generator`, and the designs of `scipy.stats.qmc`."""

from typing import TYPE_CHECKING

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

_LEGACY = {"rand": "random", "randn": "standard_normal", "randint": "integers", "random_sample": "random"}

if not TYPE_CHECKING:

    def __getattr__(name):
        problem, method = f"module 'numr.random' has no attribute {name!r}", _LEGACY.get(name, name)
        if name in ("seed", "RandomState"):
            problem += ". There is no global generator: keep the one that default_rng(seed) returns"
        elif not name.startswith("_") and hasattr(Generator, method):
            problem += f". There is no global generator: use default_rng().{method}()"
        raise AttributeError(problem)
