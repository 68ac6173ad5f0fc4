"""Matrix products, beside cuBLAS."""

import numpy as np

from gpu_rows import Row


def _row(dtype, rows, depth, columns, layout="NN", count=(), target=0.0, is_thin=False):
    """In a layout, "T" marks an operand that is the transpose of a row-major one."""

    def operands(draw):
        shapes = (rows, depth), (depth, columns)
        return [
            draw((*count, *shape[::-1]), dtype).swapaxes(-1, -2)
            if x == "T"
            else draw((*count, *shape), dtype)
            for shape, x in zip(shapes, layout, strict=True)
        ]

    matrices = count[0] if count else 1
    elements = matrices * (rows * depth + depth * columns + rows * columns)
    return Row(
        f"{dtype} {layout} {' x '.join(map(str, (*count, rows, depth, columns)))}",
        lambda xp, a, b: a @ b,
        operands,
        target=target,
        bytes_moved=elements * np.dtype(dtype).itemsize if is_thin else 0,
        flops=(8 if "complex" in dtype else 2) * matrices * rows * depth * columns,
        compared=None if dtype == "int8" else lambda result: result,  # CuPy's sums of int8 wrap
    )


ROWS = [
    *(_row("float32", *[side] * 3, target=0.8) for side in (1024, 2048, 8192, 1023, 3001)),
    *(_row("float32", *[4096] * 3, layout, target=0.8) for layout in ("NN", "NT", "TN", "TT")),
    *(_row("float64", *[side] * 3) for side in (256, 1024, 4096)),
    _row("float16", 4096, 4096, 4096),
    _row("int8", 4096, 4096, 4096, "NT"),
    _row("int64", 2048, 2048, 2048),
    _row("complex64", 2048, 2048, 2048),
    _row("complex128", 2048, 2048, 2048),
    _row("float32", 64, 1 << 20, 64, "TN"),
    _row("float32", 64, 64, 64, count=(4096,)),
    _row("float32", 16, 16, 16, count=(1 << 16,), is_thin=True),
    _row("float64", 4, 4, 4, count=(1 << 20,), is_thin=True),
    *(_row("float32", 8192, 8192, 1, layout, is_thin=True) for layout in ("NN", "TN")),
    _row("float64", 8192, 8192, 8, is_thin=True),
    _row("float64", 16, 16, 16),
]
