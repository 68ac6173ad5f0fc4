"""Filling an array in one pass, by a map for each region in which its formula takes no choices.

A large region has a kernel of its own. Edges and corners are many and small, so they share one, which is told
by flags what to choose.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numr.contract import uint32
from numr.core.backend import Launch, Specs
from numr.core.spec import Spec
from numr.graph.planning import fusing
from numr.graph.planning.addresses import Box, index_at, own_address, reaching, shape_at, whole
from numr.graph.planning.forms import Mapped, Pieced, Region, Viewed
from numr.graph.planning.formulas import Applied, Formula, Read, Recipe, TooLongError
from numr.graph.planning.program import Program, Task, bytes_of
from numr.ops.operands import from_number
from numr.scalar import Expression, record
from numr.scalar.elements import Element, where
from numr.scalar.replay import replay

#: The bytes that could be moved in the time that a launch and its views take.
LAUNCH_BYTES = {"cpu": 192 << 10, "gpu": 4 << 20}
_MOST_REGIONS, _MOST_KERNELS = 125, 6
#: A region is small if so many would fit in the array.
_SMALL_SHARE = 8
#: To cut shorter rows would make strided passes out of one that is not.
_SHORTEST_ROW = 32
_PAGE_BYTES, _LINE_BYTES, _LEAST_STAGGERED_BYTES = 4096, 64, 512 << 10


class _Kernel(NamedTuple):
    expression: Expression
    reads: list[Read]
    #: Bit `k` of its last operand is to say whether the region lies within box `k`.
    boxes: list[Box]


def pieced(program: Program, recipes: Mapping[int, Recipe], root: Recipe, formula: Formula) -> Task | None:
    """Return the task that follows the root's formula, if there is one and it saves time."""
    (result,), boxes = root.task.outputs, formula.boxes()
    spec, spans = program.specs[result], _spans(formula.loop, boxes)
    count = math.prod(map(len, spans))
    launch = LAUNCH_BYTES["cpu" if spec.device == "cpu" else "gpu"]
    rows = next((x for x in reversed(spans) if x[-1].stop > 1), spans[-1])
    if count > _MOST_REGIONS or (len(rows) > 1 and max(map(len, rows)) < _SHORTEST_ROW):
        return None
    if saved_bytes(program, root, formula) < count * launch:
        return None
    regions: list[Box] = list(itertools.product(*spans))
    small = [x for x in regions if math.prod(map(len, x)) * _SMALL_SHARE < spec.size]
    shared = _kernel(program, formula, len(formula.terms) - 1) if len(small) > 1 else None
    kernels = []
    for box in regions:
        kernel = shared if shared and box in small else _own_kernel(program, recipes, root, box)
        if kernel is None:
            return None
        kernels.append(kernel)
    if len({x.expression for x in kernels}) > _MOST_KERNELS:
        return None
    inputs = tuple(dict.fromkeys(read.value for kernel in kernels for read in kernel.reads))
    form = Pieced(tuple(_region(program, inputs, *each) for each in zip(regions, kernels, strict=True)))
    names = tuple(name for x in sorted(formula.followed) for name in _names(formula.followed[x].task))
    return Task(names, form, inputs, (result,))


def _names(task: Task) -> tuple[str, ...]:
    return () if isinstance(task.form, Viewed) else task.names


def _spans(loop: Box, boxes: list[Box]) -> list[list[range]]:
    """Cut each axis wherever a box starts or ends."""
    cuts = (
        sorted({end for span in spans for end in (span.start, span.stop)})
        for spans in zip(loop, *boxes, strict=True)
    )
    return [list(itertools.starmap(range, itertools.pairwise(ends))) for ends in cuts]


def saved_bytes(program: Program, root: Recipe, formula: Formula) -> int:
    """Return the traffic of the writes and joins, less that of one pass. A store counts twice."""
    followed, size = formula.followed, bytes_of(program.specs[root.task.outputs[0]])
    reads = Counter(x.value for x in formula.reads())
    saved = size if isinstance(root.task.form, Mapped) else -2 * size
    for task, sources in followed.values():
        if isinstance(task.form, Mapped | Viewed):
            continue
        spec = program.specs[task.outputs[0]]
        for value, _, box in sources:
            is_map = value in followed and isinstance(followed[value].task.form, Mapped)
            if box is not None:
                saved += (2 + is_map) * math.prod(map(len, box)) * spec.dtype.itemsize
            elif is_map or value in program.constants or reads[value] > 1:
                saved += 2 * bytes_of(spec)
            elif value not in followed:  # it would have been written in place
                saved -= bytes_of(spec)
    return saved


def _own_kernel(program: Program, recipes: Mapping[int, Recipe], root: Recipe, box: Box) -> _Kernel | None:
    formula = Formula(program, recipes, box)
    try:
        result = formula.following(root, own_address(program.specs[root.task.outputs[0]].shape))
    except TooLongError:
        return None
    return _kernel(program, formula, result)


def _kernel(program: Program, formula: Formula, result: int) -> _Kernel | None:
    boxes, reads = formula.boxes(), formula.reads()
    room = fusing.room_for(len(formula.loop)) - 1 - bool(boxes)
    if not program.is_exact:
        numbers = [x for x in reads if x.value in program.numbers]
        built_in = numbers[::-1][: max(len(reads) - room, 0)]
        reads = [x for x in reads if x not in built_in]
    length = sum(fusing.length_of(x.expression) for x in formula.applied())
    if len(reads) > room or len(boxes) > uint32.bits or length > fusing.LONGEST_MAP:
        return None

    def function(*operands: Any) -> Element:
        given, values = dict(zip(reads, operands, strict=False)), list[Element]()
        for term, dtype in zip(formula.terms, formula.dtypes, strict=True):
            if isinstance(term, Read):
                values.append(
                    given[term] if term in given else fusing.literal(dtype, program.numbers[term.value])
                )
            elif isinstance(term, Applied):
                values += replay(term.expression, *(values[at] for at in term.operands))
            else:
                is_inside = operands[-1] & (1 << boxes.index(term.box)) != 0
                values.append(where(is_inside, values[term.inside], values[term.outside]))
        return values[result]

    dtypes = *program.dtypes_of([x.value for x in reads]), *[uint32] * bool(boxes)
    return _Kernel(record(function, *dtypes), reads, boxes)


def _region(program: Program, inputs: tuple[int, ...], box: Box, kernel: _Kernel) -> Region:
    operands = []
    for value, address in kernel.reads:
        shape = program.specs[value].shape
        if not shape:
            index, lengths = None, shape
        elif reaching(whole(shape), address, box) == box:
            index, lengths = index_at(address, box), shape_at(address, box)
        else:  # only a term that is not chosen reads it, so any element will do
            index, lengths = (*[0] * len(shape), ...), ()
        operands.append((inputs.index(value), index, lengths))
    is_within = (all(x.start in y for x, y in zip(box, other, strict=True)) for other in kernel.boxes)
    flags = sum(bit << at for at, bit in enumerate(is_within)) if kernel.boxes else None
    return Region(box, kernel.expression, tuple(operands), flags)


def launch_of(form: Pieced, inputs: Specs, result: Spec) -> Launch:
    backend, steps = result.device._backend, []
    for box, expression, operands, flags in form.regions:
        specs = [inputs[at].replace(shape) for at, _, shape in operands]
        last = [] if flags is None else [from_number(flags, result.replace((), uint32))]
        part = result.replace(tuple(map(len, box)))
        launch = backend.map(expression, (*specs, *(x._spec for x in last)), (part,))
        place = tuple(slice(x.start, x.stop) for x in box)
        steps.append((launch, [x[:2] for x in operands], [x._storage for x in last], place))

    def fill(*storage: Any) -> int:
        for launch, reads, last, place in steps:
            views = [storage[at] if index is None else storage[at][index] for at, index in reads]
            launch(*views, *last, storage[-1][place])
        return 0

    return fill


def allocator_of(inputs: Specs, result: Spec) -> Callable[..., Any]:
    """Return a function of the inputs' storage that makes room for the result.

    Large arrays all start at the start of a page. A loop that reads `x[i - 1]` just after it wrote `y[i - 1]`
    then takes half as long again, as the processor compares only the addresses within their pages at first.
    """
    backend, size, itemsize = result.device._backend, result.size, result.dtype.itemsize
    if result.device != "cpu" or bytes_of(result) < _LEAST_STAGGERED_BYTES or not inputs:
        plain = backend.allocator(result)
        return lambda *_: plain()
    roomy = backend.allocator(result.replace((size + _PAGE_BYTES // itemsize,)))
    largest = max(range(len(inputs)), key=lambda at: inputs[at].size)

    def allocate(*storage: Any) -> Any:
        room = roomy()
        gap = (storage[largest].ctypes.data + _PAGE_BYTES // 2 - room.ctypes.data) % _PAGE_BYTES
        first = gap // _LINE_BYTES * _LINE_BYTES // itemsize
        return room[first : first + size].reshape(result.shape)

    return allocate
