"""Tensors. Factors are not unique, so each decomposition is multiplied out again."""

import numpy as np

from tests.support.cases import COMPLEX, FLOATS, Case, Slopes, Values

_WIDE = (*FLOATS[:2], *COMPLEX)
_FACTORS = (Values((33, 2)), Values((5, 2)), Values((34, 2)))


def _recovering(names, **keywords):
    name = names.split()[0].removeprefix("tensor.")

    def call(xp, *factors):
        decompose = getattr(xp.tensor, name)
        return decompose(xp.tensor.cp_to_tensor((None, factors)), 2, **keywords).to_tensor()

    def reference(*factors):
        return np.einsum("ir,jr,kr->ijk", *factors)

    return Case(
        names,
        call,
        _FACTORS,
        _WIDE,
        reference,
        100,
        reads_device=True,
        label=" ".join(keywords),
        slopes=Slopes(unrecordable=name),
    )


CASES = [
    Case(
        "tensor.unfold tensor.fold tensor.mode_dot",
        lambda xp, x, a: xp.tensor.mode_dot(xp.tensor.fold(xp.tensor.unfold(x, 1), 1, x.shape), a, 1),
        (Values((3, 4, 5)), Values((2, 4))),
        _WIDE,
        lambda x, a: a @ x,
        epsilons=4,
    ),
    _recovering("tensor.hosvd tensor.tucker_to_tensor"),
    _recovering("tensor.tucker"),
    _recovering("tensor.parafac tensor.cp_to_tensor"),
    _recovering("tensor.parafac", init="random", random_state=0, normalize_factors=True),
    _recovering("tensor.tensor_train tensor.tt_to_tensor"),
    _recovering("tensor.tensor_train", tol=1e-5),
]
