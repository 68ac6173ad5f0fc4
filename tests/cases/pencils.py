"""Pencils. The Schur form is not unique, so the products that it stands for are compared."""

from tests.support.cases import COMPLEX, FLOATS, Case, Slopes, Values


def _rebuilt(xp, a, b):
    s, t, q, z = xp.linalg.qz(a, b)
    return [q @ xp.triu(form, -1) @ xp.conj(z).mT for form in (s, t)]


CASES = [
    Case(
        "linalg.qz linalg.QZResult",
        _rebuilt,
        (Values((2, 11, 11)), Values((2, 11, 11))),
        (*FLOATS[:2], *COMPLEX),
        reference=lambda a, b: [a, b],
        epsilons=50,
        reads_device=True,
        slopes=Slopes(exempt="Schur, QZ or eig"),
    ),
]
