"""The sequential bit generators. They run on the CPU, and their words are sent to any other device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from numr.core.array import Array
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.shapes import as_integer
from numr.core.tally import count_handover
from numr.cpu.random.launch import PCG_FACTOR, sequential_words
from numr.ops.conversion import asarray
from numr.ops.host import HOST_OPERATIONS
from numr.random.streams import BitGenerator, as_number, from_words, seeded, to_words

_PCG_PERIOD = 1 << 128
#: The period over the golden ratio, which keeps any number of jumps far apart.
_PCG_JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835
#: x**(2**128), modulo the characteristic polynomial of xoshiro256's step.
_XOSHIRO_JUMP = 0x39ABDC4529B1661C_A9582618E03FC9AA_D5A61266F0C9392C_180EC6D33CFD0ABA
#: Each takes about a millisecond.
_MOST_XOSHIRO_JUMPS = 1 << 20


class _Sequential(BitGenerator):
    """An origin is the four words of the state, as one integer."""

    def _generate(self, origin: int, count: int) -> tuple[HostArray, int]:
        state = to_words(origin, 4)
        return sequential_words(self._name, state, count), int.from_bytes(state.tobytes(), "little")

    def _generate_on(self, device: Device, origin: int, count: int) -> tuple[Array, int]:
        count_handover(device, self._name)
        words, origin = self._generate(origin, count)
        return asarray(words, device=device), origin

    def _skip(self, origin: int, count: int) -> int:
        return self._generate(origin, count)[1]


class PCG64(_Sequential):
    """O'Neill's PCG XSL-RR 128/64, which is NumPy's default. It gives NumPy's words for the same seed.

    >>> PCG64(1).random_raw(2)
    Array([ 9441442522235856127, 17532960557476522086], dtype=uint64)
    """

    _name = "PCG64"

    def __init__(self, seed: Any = None) -> None:
        sequence, words = seeded(seed, 4)
        start, step = from_words(words[1::-1]), (2 * from_words(words[:1:-1]) + 1) % _PCG_PERIOD
        super().__init__(sequence, step << 128 | ((start + step) * PCG_FACTOR + step) % _PCG_PERIOD)

    def advance(self, delta: int) -> Self:
        """Skip `delta` words, in a time that does not depend on their number."""
        count = as_integer("advance", "delta", delta)
        with self.lock:
            self._move_to(_leap(self._here(), count))
        return self

    def _jump(self, origin: int, jumps: int) -> int:
        return _leap(origin, jumps * _PCG_JUMP)

    def _describe(self, origin: int) -> dict[str, Any]:
        step, state = divmod(origin, _PCG_PERIOD)
        return {"state": {"state": state, "inc": step}, "has_uint32": 0, "uinteger": 0}

    def _read(self, state: Mapping[str, Any]) -> int:
        start, step = (as_number(self._name, what, state["state"][what], 2) for what in ("state", "inc"))
        if step % 2 == 0:
            raise ValueError(f"PCG64: inc must be odd, not {step}")
        return step << 128 | start


def _leap(origin: int, count: int) -> int:
    """Sum the geometric series of `count` steps, in a modulus wide enough for the division to be exact."""
    step, state = divmod(origin, _PCG_PERIOD)
    power = pow(PCG_FACTOR, count % _PCG_PERIOD, (PCG_FACTOR - 1) * _PCG_PERIOD)
    return step << 128 | (power * state + (power - 1) // (PCG_FACTOR - 1) * step) % _PCG_PERIOD


class Xoshiro256(_Sequential):
    """Blackman and Vigna's xoshiro256**. A jump is 2**128 words.

    >>> bits = Xoshiro256()
    >>> bits.state = {"bit_generator": "Xoshiro256", "s": [1, 2, 3, 4]}
    >>> bits.random_raw(3).tolist()
    [11520, 0, 1509978240]
    """

    _name = "Xoshiro256"

    def __init__(self, seed: Any = None) -> None:
        sequence, words = seeded(seed, 4)
        super().__init__(sequence, from_words(words) or 1)

    def _jump(self, origin: int, jumps: int) -> int:
        if jumps > _MOST_XOSHIRO_JUMPS:
            raise ValueError(f"jumped: Xoshiro256 makes at most {_MOST_XOSHIRO_JUMPS} jumps, not {jumps}")
        for _ in range(jumps):
            state, origin = origin, 0
            for degree in range(_XOSHIRO_JUMP.bit_length()):
                origin ^= state * (_XOSHIRO_JUMP >> degree & 1)
                state = self._skip(state, 1)
        return origin

    def _describe(self, origin: int) -> dict[str, Any]:
        return {"s": to_words(origin, 4)}

    def _read(self, state: Mapping[str, Any]) -> int:
        if not (origin := as_number(self._name, "s", state["s"], 4)):
            raise ValueError("Xoshiro256: s must not be all zero, since it would stay so")
        return origin


HOST_OPERATIONS.extend((PCG64._name, Xoshiro256._name))
