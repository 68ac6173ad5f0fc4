"""Random draws, beside CuPy's Philox."""

from gpu_rows import Row

COUNT = 1 << 26


def _generator(xp):
    if xp.__name__ == "cupy":
        return xp.random.Generator(xp.random.Philox4x3210(1)), {}
    return xp.random.default_rng(1), {"device": "cuda"}


def _row(method, dtype):
    def call(xp, rng, where):
        return getattr(rng, method)(COUNT, dtype=dtype, **where)

    return Row(f"{method} 2**26 {dtype}", call, lambda draw: [], prepare=_generator, compared=None)


ROWS = [_row(method, dtype) for method in ("random", "standard_normal") for dtype in ("float32", "float64")]
