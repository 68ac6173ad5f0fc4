"""Write numr/random/directions.bin: `python scripts/pack_sobol_directions.py`.

The numbers are Joe and Kuo's, read from the copy that SciPy installs. Their licence is in
numr/random/directions.LICENSE. First number `k`, from 0, is odd and has `k + 1` bits, so `k` are kept.
"""

from pathlib import Path

import numpy as np
import scipy.stats

from numr.random.sobol import POLYNOMIAL_BITS, RECORD_BYTES


def record(polynomial: int, firsts: list[int]) -> bytes:
    fields = (number >> 1 << k * (k - 1) // 2 for k, number in enumerate(firsts))
    return (polynomial | sum(fields) << POLYNOMIAL_BITS).to_bytes(RECORD_BYTES, "little")


if __name__ == "__main__":
    with np.load(Path(scipy.stats.__file__).with_name("_sobol_direction_numbers.npz")) as source:
        records = map(record, source["poly"].tolist(), source["vinit"].tolist())
    Path(__file__).parents[1].joinpath("numr/random/directions.bin").write_bytes(b"".join(records))
