"""Jacobi eigh and SVD. The Jacobi rows ask cuSOLVER for its own Jacobi routines by name."""

from cupyx import cusolver

from gpu_rows import Row


def _name(function, shape, dtype):
    return f"{function} {' x '.join(map(str, shape))} {dtype}"


def _eigh(shape, dtype, peer=None, target=0):
    def operands(draw):
        a = draw(shape, dtype)
        return [a + a.swapaxes(-1, -2).conj()]

    name = _name("eigh", shape, dtype) + " Jacobi" * bool(peer)
    return Row(name, lambda xp, a: xp.linalg.eigh(a), operands, peer, target=target, compared=lambda x: x[0])


def _svd(shape, dtype, peer=None, target=0):
    return Row(
        _name("svd", shape, dtype) + " Jacobi" * bool(peer),
        lambda xp, a: xp.linalg.svd(a, full_matrices=False),
        lambda draw: [draw(shape, dtype)],
        peer,
        target=target,
        compared=lambda x: x[1],
    )


def _gesvdj(a):
    return cusolver.gesvdj(a, full_matrices=False)


_STACKS = [
    ((10000, 3, 3), "float32"),
    ((10000, 8, 8), "float32"),
    ((10000, 16, 16), "float32"),
    ((4000, 32, 32), "float32"),
    ((4000, 32, 32), "float64"),
    ((4000, 16, 16), "complex128"),
]
ROWS = [
    *(_eigh(*stack, cusolver.syevj, target=1) for stack in _STACKS),
    *(_svd(*stack, _gesvdj, target=1) for stack in _STACKS),
    _eigh((4000, 32, 32), "float32"),
    *(_eigh((order, order), "float32") for order in (128, 512, 2048)),
    _eigh((1024, 1024), "float64"),
    _eigh((1024, 1024), "float64", cusolver.syevj),
    *(_svd((order, order), "float32") for order in (128, 512, 2048)),
    _svd((1024, 1024), "float64"),
    _svd((1024, 1024), "float64", _gesvdj),
    _svd((20000, 256), "float32"),
]
