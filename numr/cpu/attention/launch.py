"""The backend's attention. Numba is not imported here."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver


class Attending:
    def attention(self, scale: float, is_causal: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`query, key, value, [mask] -> softmax(scale * query @ key.mT + mask) @ value`.

        All are float32 or all float64, with at least two axes, and none is empty. The mask broadcasts to
        the scores. If it `is_causal`, query `i` sees only the keys up to `i`. A query that sees none gives 0.
        """
        return _launch("forward", scale, is_causal, inputs)

    def attention_gradients(self, scale: float, is_causal: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`query, key, value, [mask], g -> the first three's gradients`, with the leading axes of `g`."""
        return _launch("backward", scale, is_causal, inputs[:-1])


def _launch(direction: str, scale: float, is_causal: bool, operands: Specs) -> Launch:
    has_mask = len(operands) == 4
    run = driver(f"numr.cpu.attention.{direction}", direction, operands, scale, is_causal, has_mask)
    # One kernel serves both cases, so some array has to stand in the mask's place.
    return run if has_mask else lambda query, key, value, *rest: run(query, key, value, query, *rest)
