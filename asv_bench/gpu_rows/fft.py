"""Fourier transforms, beside cuFFT. Most rows have 2**24 elements, which is far more than the cache holds."""

from gpu_rows import Row

COUNT = 1 << 24


def _row(function, shape, dtype):
    def call(xp, x):
        return getattr(xp.fft, function)(x)

    name = f"{function} {' x '.join(map(str, shape))} {dtype}"
    return Row(name, call, lambda draw: [draw(shape, dtype)], target=0.7)


ROWS = [
    row
    for real, whole in (("float32", "complex64"), ("float64", "complex128"))
    for row in (
        *(_row("fft", (COUNT // length, length), whole) for length in (64, 1024, 8192, 1000, 1009)),
        _row("fft", (1 << 20,), whole),
        _row("fft", (COUNT,), whole),
        _row("fftn", (4096, 4096), whole),
        _row("fftn", (256, 256, 256), whole),
        _row("rfft", (COUNT // 4096, 4096), real),
        _row("irfft", (COUNT // 4096, 2049), whole),
        _row("rfft", (COUNT,), real),
        _row("rfftn", (4096, 4096), real),
    )
]
