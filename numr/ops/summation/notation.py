"""Reading subscripts, and fitting them to the operands' shapes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from types import EllipsisType
from typing import Any, NamedTuple, NoReturn, TypeAlias

from numr.core.backend import Specs
from numr.core.shapes import Shape, as_integer
from numr.ops.contractions.planning import Equation
from numr.ops.contractions.steps import Label, Labels

Sublist: TypeAlias = tuple[Label | EllipsisType, ...]

_TOKENS = re.compile(r"\.\.\.|->|\S")


class Subscripts(NamedTuple):
    inputs: tuple[Sublist, ...]
    #: None if it is implicit.
    output: Sublist | None


def parse(text: str) -> Subscripts:
    """Return the subscripts that a string holds. An error points at the place."""
    terms: list[list[Label | EllipsisType]] = [[]]
    has_output = False
    for match in _TOKENS.finditer(text):
        token = match.group()
        if token in (",", "->"):
            if has_output:
                _refuse(text, match.start(), f"{token!r} cannot come after '->', as there is one output")
            has_output = token == "->"
            terms.append([])
        elif token == "..." or (token.isascii() and token.isalpha()):
            label = ... if token == "..." else token
            if fault := _fault(label, terms[-1], terms[:-1] if has_output else None):
                _refuse(text, match.start(), fault)
            terms[-1].append(label)
        else:
            _refuse(text, match.start(), f"{token!r} is not a letter, ',', '...' or '->'")
    output = tuple(terms.pop()) if has_output else None
    return Subscripts(tuple(map(tuple, terms)), output)


def _refuse(text: str, position: int, fault: str) -> NoReturn:
    shown = re.sub(r"\s", " ", text)
    raise ValueError(
        f"einsum: {fault}, at position {position} of the subscripts\n    {shown}\n    {'^':>{position + 1}}"
    )


def _fault(label: object, earlier: list[Any], inputs: Iterable[Iterable[Any]] | None) -> str | None:
    """Return why a label cannot follow the earlier ones of its term. Only the output has `inputs`."""
    if label is ...:
        return "a term has at most one ellipsis" if ... in earlier else None
    if inputs is not None and label in earlier:
        return f"the output repeats {label!r}"
    if inputs is not None and not any(label in term for term in inputs):
        return f"the output has {label!r}, which no operand has"
    return None


def from_sublists(arguments: tuple[Any, ...]) -> Subscripts:
    """Return the subscripts in `operand, sublist, operand, sublist, ...`, which the output's may end."""
    if len(arguments) < 2:
        raise ValueError("einsum: needs a string of subscripts and operands, or each operand and its sublist")
    inputs = tuple(_sublist(given, None) for given in arguments[1::2])
    return Subscripts(inputs, _sublist(arguments[-1], inputs) if len(arguments) % 2 else None)


def _sublist(given: Any, inputs: tuple[Sublist, ...] | None) -> Sublist:
    if not isinstance(given, Iterable):
        raise TypeError(f"einsum: a sublist is a sequence of integers and Ellipsis, not {given!r}")
    labels: list[Label | EllipsisType] = []
    for entry in given:
        label = entry if entry is ... else as_integer("einsum", "an entry of a sublist", entry)
        is_negative = label is not ... and label < 0
        if fault := f"the label {label} is negative" if is_negative else _fault(label, labels, inputs):
            raise ValueError(f"einsum: {fault}, in the sublist {given!r}")
        labels.append(label)
    return tuple(labels)


def fit(subscripts: Subscripts, operands: Specs) -> Equation:
    """Give every axis a label. Those under an ellipsis are negative, and count from its end."""
    if len(subscripts.inputs) != len(operands):
        raise ValueError(
            f"einsum: the subscripts are for {len(subscripts.inputs)} operands, but there are {len(operands)}"
        )
    inputs = tuple(_labels(at, term, operands[at].shape) for at, term in enumerate(subscripts.inputs))
    named: list[Any] = [label for term in subscripts.inputs for label in term if label is not ...]
    unnamed = max(
        len(x) - len(term) + (... in term) for x, term in zip(inputs, subscripts.inputs, strict=True)
    )
    output = subscripts.output
    if output is None:
        output = (..., *sorted(label for label in named if named.count(label) == 1))
    elif unnamed and ... not in output:
        raise ValueError(f"einsum: the ellipsis stands for {unnamed} axes, so the output needs '...' too")
    equation = Equation(inputs, _expanded(output, unnamed), operands)
    _check_lengths(equation)
    return equation


def _labels(at: int, term: Sublist, shape: Shape) -> Labels:
    named = len(term) - (... in term)
    if len(shape) < named or (len(shape) > named and ... not in term):
        raise ValueError(f"einsum: operand {at} has the shape {shape}, but its subscripts name {named} axes")
    return _expanded(term, len(shape) - named)


def _expanded(term: Sublist, unnamed: int) -> Labels:
    return tuple(x for label in term for x in (range(-unnamed, 0) if label is ... else (label,)))


def _check_lengths(equation: Equation) -> None:
    """A length of 1 broadcasts between operands, but not along the diagonal of one."""
    first: dict[Label, tuple[int, int]] = {}
    shapes = [x.shape for x in equation.operands]
    for at, (labels, shape) in enumerate(zip(equation.inputs, shapes, strict=True)):
        for label, length in zip(labels, shape, strict=True):
            other, expected = at, shape[labels.index(label)]
            if length == expected != 1:
                other, expected = first.setdefault(label, (at, length))
            if length != expected:
                what = (
                    "an axis under the ellipsis"
                    if isinstance(label, int) and label < 0
                    else f"the label {label!r}"
                )
                raise ValueError(
                    f"einsum: {what} has the length {expected} in operand {other}, of shape {shapes[other]}, "
                    f"but {length} in operand {at}, of shape {shape}"
                )
