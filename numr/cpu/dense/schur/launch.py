"""The backend's host operations on general square matrices. Each Z, and eigenvectors, come transposed."""

from __future__ import annotations

from typing import Any

from numr.core.launch import Launch, Specs
from numr.cpu.dense.schur.sizes import SCHUR_LEAF
from numr.cpu.drivers import driver
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

_FORMS = "numr.cpu.dense.schur.entry"


def _by_order(module: str, name: str, inputs: Specs, variant: tuple[int, ...], *options: bool) -> Launch:
    (a,) = inputs
    entry = load_entry(module, name, a.dtype, bool(a.shape[-1] <= TUNING[SCHUR_LEAF]), *variant)
    return with_scratch(entry, TUNING, *options, recycles=False)


class Triangularising:
    def hessenberg(self, _: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> H, Qᵀ`. Qᵀ has no columns if it is not wanted."""
        return _by_order(_FORMS, "form", inputs, (), False)

    def schur(self, _: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> T, Zᵀ`."""
        return _by_order(_FORMS, "form", inputs, (), True)

    def schur_eigenvalues(self, _: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`T -> w`."""
        return driver(_FORMS, "eigenvalues", inputs)

    def reorder_schur(self, _: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`T, Z, keys -> T, Zᵀ`."""
        return driver(_FORMS, "reordered", inputs)

    def rsf2csf(self, _: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`T, Z -> T, Zᵀ`."""
        return driver(_FORMS, "complex_form", inputs)

    def eig(self, options: tuple[Any, bool, bool], inputs: Specs, outputs: Specs) -> Launch:
        """`a -> w`, then the left and the right eigenvectors, as far as the options ask for them."""
        problem, left, right = options
        module = "numr.cpu.dense.schur.eigenpairs"
        return _by_order(module, "eig", inputs, (left + right,), problem.lenient, left, right)

    def eigenpair_ratios(self, is_pencil: bool, is_left: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b, values, vectors -> ratios`, and whether any is too great."""
        return driver("numr.cpu.dense.schur.residuals", "ratios", inputs, is_pencil, is_left)
