"""Sums of products of sliding windows become a convolution, so that the windows are never copied."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from numr.contract import is_narrow_float
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.primitives.windows import Convolution, Geometry
from numr.core.shapes import Shape
from numr.graph.planning.forms import Composed, Multiplied, Reduced
from numr.graph.planning.patterns.digits import (
    Digit,
    Selection,
    cut,
    in_order,
    length_of,
    reach,
    rearranges,
    regrouped,
    run_of,
)
from numr.graph.planning.patterns.padding import without_padding
from numr.graph.planning.patterns.rewriting import Rewriter, op_of, options_of
from numr.graph.planning.program import Program, Task
from numr.ops.contractions.fused import SUM_OF_PRODUCTS
from numr.ops.elementwise.arithmetic import MULTIPLY
from numr.ops.manipulation.windows import WINDOWS
from numr.ops.reductions.totals import SUM
from numr.ops.windows.convolution import CONVOLVE_FOR_WEIGHTS, CONVOLVE_IMAGES

#: The axis of a digit that only the weights have.
_NO_AXIS = -1


class _Factor(NamedTuple):
    value: int
    #: The axis of the terms that each of its own runs along. The result has those that are not summed.
    places: tuple[int, ...]


def find_convolutions(program: Program) -> bool:
    return any(op_of(task) is WINDOWS for task in program.tasks) and Rewriter(program).replace(_convolution)


def _convolution(rewriter: Rewriter, task: Task) -> list[Task] | None:
    program = rewriter.program
    for first, second, summed in _products(rewriter, task):
        dtypes = set(program.dtypes_of((first.value, second.value, *task.outputs)))
        if len(dtypes) > 1 or dtypes.pop().kind != "f" or not program.specs[task.outputs[0]].size:
            continue
        for windows, weights in ((first, second), (second, first)):
            found = _windows_behind(rewriter, windows.value)
            terms = found and _terms(found[1], windows, weights, program.specs[weights.value].shape, summed)
            if found and terms and (tasks := _rewritten(rewriter, terms, found[0], weights.value, task)):
                return tasks
    return None


def _products(rewriter: Rewriter, task: Task) -> Iterator[tuple[_Factor, _Factor, tuple[int, ...]]]:
    """Yield the factors and the summed axes, if the task is a sum of products."""
    program, form, op = rewriter.program, task.form, op_of(task)
    if isinstance(form, Multiplied) and form.contraction[1:] == ("plus_times", None):
        (a, b), (left, right) = task.inputs, (x.ndim for x in program.specs_of(task.inputs))
        # The last three axes of the terms are the rows, the columns and the summed one.
        yield (
            _Factor(a, (*range(-1 - left, -3), -3, -1)[-left:]),
            _Factor(b, (*range(-1 - right, -3), -1, -2)[:right]),
            (-1,),
        )
    elif isinstance(form, Reduced) and op in (SUM, SUM_OF_PRODUCTS):
        factors = task.inputs if op is SUM_OF_PRODUCTS else _multiplied(rewriter, task)
        if len(factors) == 2:
            ndim = len(program.shape_of(factors))
            first, second = (_Factor(x, tuple(range(-program.specs[x].ndim, 0))) for x in factors)
            yield first, second, tuple(axis - ndim for axis in form.axes)


def _multiplied(rewriter: Rewriter, total: Task) -> tuple[int, ...]:
    """A narrow product is rounded, and may overflow, before it is summed."""
    product = rewriter.made_by(total.inputs[0], [MULTIPLY])
    if product is None or options_of(product) is not None or len(total.inputs) > 1:
        return ()
    return () if is_narrow_float(rewriter.program.specs[product.outputs[0]].dtype) else product.inputs


def _windows_behind(rewriter: Rewriter, value: int) -> tuple[int, Selection] | None:
    """Return the array whose windows the value rearranges, and how it does."""
    chain: list[Task] = []
    while (maker := rewriter.makers.get(value)) and rearranges(rewriter.program, maker):
        chain.insert(0, maker)
        (value,) = maker.inputs
    while chain and op_of(chain[0]) is not WINDOWS:
        del chain[0]
    if not chain:
        return None
    (source,) = chain[0].inputs
    selection: Selection | None = Selection.whole(rewriter.program.specs[source].shape)
    for task in chain:
        selection = selection and selection.after(task)
    return selection and (source, selection)


class _Terms:
    """The digits of a term's index, in the order of the result's. Each is known by its place here."""

    def __init__(self, starts: Shape) -> None:
        self.starts, self.digits = starts, list[Digit]()
        #: The digits that the weights have, in the weights' own order, and those that are summed.
        self.of_weights, self.summed = list[int](), set[int]()

    def chosen(self, *, summed: bool, weighted: bool, axes: Any) -> list[int]:
        own = (at for at, x in enumerate(self.digits) if x.axis in axes)
        fitting = (at for at in own if (at in self.summed, at in self.of_weights) == (summed, weighted))
        return in_order(self.digits, fitting)

    def along(self, axis: int) -> list[Any]:
        return in_order(self.digits, (at for at, x in enumerate(self.digits) if x.axis == axis))

    def run(self, places: list[int], axis: int) -> Digit | None:
        return run_of((self.digits[at] for at in places), axis)


def _terms(
    selection: Selection, windows: _Factor, weights: _Factor, shape: Shape, summed: tuple[int, ...]
) -> _Terms | None:
    own, lengths = (
        dict(zip(windows.places, selection.axes, strict=True)),
        dict(zip(weights.places, shape, strict=True)),
    )
    terms, places = _Terms(selection.starts), {}
    for place in sorted({*own, *lengths}):
        digits, length = own.get(place, ()), lengths.get(place, 1)
        if place in summed and length_of(digits) != length:
            return None
        digits = digits or (Digit(length, _NO_AXIS, 1),) * (length > 1)
        numbers = range(len(terms.digits), len(terms.digits) + len(digits))
        terms.digits += digits
        terms.summed.update(numbers if place in summed else ())
        places[place] = numbers if length > 1 else range(0)
    terms.of_weights = [at for place in weights.places for at in places[place]]
    return terms


class _Slide(NamedTuple):
    """An axis of the source along which both a position and a tap move. A line's rows have neither."""

    positions: Sequence[int] = ()
    taps: Sequence[int] = ()
    position: Digit = Digit(1, _NO_AXIS, 1)
    tap: Digit = Digit(1, _NO_AXIS, 1)


def _slides(terms: _Terms) -> list[_Slide] | None:
    """Return the rows and the columns of the image, if every other axis is only read in even steps."""
    slides = []
    for axis in range(len(terms.starts)):
        positions, taps = (terms.chosen(summed=x, weighted=x, axes=[axis]) for x in (False, True))
        if positions and taps and not terms.chosen(summed=False, weighted=True, axes=[axis]):
            position, tap = terms.run(positions, axis), terms.run(taps, axis)
            if not (position and tap):
                return None
            slides.append(_Slide(positions, taps, position, tap))
        elif run_of(terms.digits, axis) is None:
            return None
    return [_Slide(), *slides][-2:] if len(slides) in (1, 2) else None


class _Image(NamedTuple):
    """The part of a value that the windows read, and the zeros around its rows and its columns."""

    value: int
    part: tuple[slice, ...]
    before: dict[int, int]
    after: dict[int, int]


def _image(
    rewriter: Rewriter, terms: _Terms, slides: list[_Slide], value: int, zeros: Shape
) -> _Image | None:
    """`zeros` says how many come before the value in the windows' source. None, if they cannot be padding."""
    sliding = {x.tap.axis: x for x in slides}
    part, before, after = [], {_NO_AXIS: 0}, {_NO_AXIS: 0}
    for axis, length in enumerate(rewriter.program.specs[value].shape):
        slide, start = sliding.get(axis), terms.starts[axis] - zeros[axis]
        runs: Any = (slide.position, slide.tap) if slide else (run_of(terms.digits, axis),)
        stop = start + reach(*runs)
        if start >= length or stop <= 0 or not (slide or (start >= 0 and stop <= length)):
            return None
        if slide:
            # To cut off less than a stride would only cost a copy.
            end = length if length - stop < max(x.step for x in runs) else stop
            before[axis], after[axis] = max(-start, 0), stop - end
            part.append(slice(max(start, 0), end))
        else:
            part.append(slice(start, stop, runs[0].step))
    return _Image(value, tuple(part), before, after)


def _rewritten(
    rewriter: Rewriter, terms: _Terms, source: int, weights: int, product: Task
) -> list[Task] | None:
    if (slides := _slides(terms)) is None:
        return None
    padded, none = without_padding(rewriter, source, 0.0), (0,) * len(terms.starts)
    image = padded and _image(rewriter, terms, slides, *padded)
    image = image or _image(rewriter, terms, slides, source, none)
    assert image
    shape = rewriter.program.specs[product.outputs[0]].shape

    def convolve(x: Array, w: Array) -> Array:
        return _convolve(terms, slides, _geometry(slides, image), cut(x, image.part), w).reshape(shape)

    tasks, _ = rewriter.recorded(convolve, (image.value, weights), product.outputs)
    return None if any(isinstance(x.form, Composed) for x in tasks) else tasks


def _geometry(slides: list[_Slide], image: _Image) -> Geometry:
    down, across = (
        (x.position.step, image.before[x.tap.axis], image.after[x.tap.axis], x.tap.step) for x in slides
    )
    pairs: Any = zip(down, across, strict=True)
    return Geometry(*pairs)


def _convolve(terms: _Terms, slides: list[_Slide], geometry: Geometry, x: Array, w: Array) -> Array:
    """Where there are more taps than positions, the roles are those of the gradient of the weights."""
    sliding, (positions, taps, position, tap) = (
        [slide.tap.axis for slide in slides],
        zip(*slides, strict=True),
    )
    others = [axis for axis in range(x.ndim) if axis not in sliding]
    batch, groups, channels = (
        terms.chosen(summed=summed, weighted=weighted, axes=others)
        for summed, weighted in ((False, False), (False, True), (True, True))
    )
    filters = terms.chosen(summed=False, weighted=True, axes=[_NO_AXIS])
    # The image's rows and columns are not split into digits, so they have names of their own.
    lengths: dict[Any, int] = {at: digit.length for at, digit in enumerate(terms.digits)}
    lengths.update((f"axis {axis}", length) for axis, length in enumerate(x.shape))
    plane = [[f"axis {axis}"] * (axis != _NO_AXIS) for axis in sliding]
    own = [
        name for axis in range(x.ndim) for name in (terms.along(axis) if axis in others else [f"axis {axis}"])
    ]
    geometry = geometry._replace(groups=math.prod(lengths[at] for at in groups))
    if length_of(tap) <= length_of(position):
        x = regrouped(x, own, [batch, groups + channels, *plane], lengths)
        w = regrouped(w, terms.of_weights, [groups + filters, channels, *taps], lengths)
        y, leading = apply(CONVOLVE_IMAGES, Convolution(geometry), x, w), batch + groups + filters
    else:
        x = regrouped(x, own, [channels, groups + batch, *plane], lengths)
        w = regrouped(w, terms.of_weights, [channels, groups + filters, *taps], lengths)
        geometry = geometry._replace(strides=geometry.dilations, dilations=geometry.strides)
        y, leading = apply(CONVOLVE_FOR_WEIGHTS, Convolution(geometry), x, w), groups + filters + batch
    kept = [[at] for at in range(len(terms.digits)) if at not in terms.summed]
    return regrouped(y, [*leading, *positions[0], *positions[1]], kept, lengths)
