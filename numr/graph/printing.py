"""A graph as text, and graphs and plans as notebook cards."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from numr.core.op import View
from numr.core.spec import Spec
from numr.ops.functional import Place
from numr.ops.mapped import Elementwise
from numr.ops.reductions.reducing import Reduction

if TYPE_CHECKING:
    from numr.graph.graph import Graph, Node

#: A card shows so many rows, and a line so many characters of an operation's options.
_MOST_ROWS, _LONGEST_OPTIONS = 60, 60


def type_text(spec: Spec) -> str:
    return f"{spec.dtype}{list(spec.shape)}{'' if spec.device == 'cpu' else f' on {spec.device}'}"


def _index_text(part: Any) -> str:
    if type(part) is not slice:
        return "..." if part is ... else str(part)
    ends = (part.start, part.stop) if part.step is None else (part.start, part.stop, part.step)
    return ":".join("" if x is None else str(x) for x in ends)


def _view_text(view: View, options: Any) -> str:
    if view.name != "index":
        return "" if options is None else str(options)
    return f"[{', '.join(map(_index_text, options[:-1] if options[1:] and options[-1] is ... else options))}]"


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | complex | str)


def _options_text(node: Node) -> str:
    """Return what a reader needs of the options. Dtypes and shapes show in the result's type."""
    op, options = node.op, node.options
    if isinstance(op, View):
        return _view_text(op, options) if op.name not in ("reshape", "broadcast_to") else ""
    if isinstance(options, Place):
        return " ".join(
            _view_text(*step) if step[0].name == "index" else step[0].name for step in options.steps
        )
    if isinstance(op, Reduction):
        return "" if options[0] is None else f"axis={options[0]}"
    if options is None or isinstance(op, Elementwise) or op.name == "assignment":
        return ""
    if fields := getattr(options, "_fields", None):
        pairs = zip(fields, options, strict=True)
        return ", ".join(
            f"{key}={x!r}" for key, x in pairs if key != "name" and x is not None and _is_plain(x)
        )
    return repr(options) if _is_plain(options) else ""


def node_name(node: Node) -> str:
    """Errors call a cast an assignment, since that is mostly where users meet one."""
    is_cast = node.name == "assignment" and len(node.inputs) == 1
    return "copy" if is_cast else node.name


def _constant_text(graph: Graph, number: int) -> str:
    x = graph._constants[number]
    return f"constant({x})" if not x.shape and type(x).__name__ in ("Array", "Scalar") else "constant"


def rows(graph: Graph) -> list[tuple[str, str, str]]:
    """Return each line's names, types and formula. A constant comes before its first use."""
    found, unused = [], dict(graph._constants)

    def introduce(numbers: Iterable[int]) -> None:
        for number in numbers:
            if unused.pop(number, None) is not None:
                found.append((f"%{number}", type_text(graph.specs[number]), _constant_text(graph, number)))

    for node in graph.nodes:
        introduce(node.inputs)
        options = _options_text(node)
        options = options if len(options) <= _LONGEST_OPTIONS else options[: _LONGEST_OPTIONS - 1] + "…"
        formula = (
            f"{node_name(node)}({', '.join([*(f'%{x}' for x in node.inputs), *filter(None, [options])])})"
        )
        names = ", ".join(f"%{x}" for x in node.outputs)
        found.append((names, ", ".join(type_text(graph.specs[x]) for x in node.outputs), formula))
    introduce(graph.outputs)
    return found


def heading(graph: Graph) -> str:
    return f"{graph.name}({', '.join(f'%{x}: {type_text(graph.specs[x])}' for x in graph.inputs)})"


def returned_text(graph: Graph) -> str:
    returned = ", ".join(repr(x) if kind == "object" else f"%{x}" for kind, x in graph.results)
    changes = ", ".join(f"%{x.before} = %{x.after}" for x in graph._state if x.after is not None)
    return f"return {returned}{changes and f'; keep {changes}'}"


def as_text(graph: Graph) -> str:
    lines = (f"{names}: {types} = {formula}" for names, types, formula in rows(graph))
    return "\n  ".join([f"graph {heading(graph)}:", *lines, returned_text(graph)])


def card(caption: str, headings: Sequence[str], cells: Sequence[Sequence[object]], ending: str) -> str:
    """Return a table. All that is given is text, and stays so."""

    def row(tag: str, texts: Iterable[object]) -> str:
        opening = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{opening}{html.escape(str(x))}</{tag}>' for x in texts)}</tr>"

    shown = [row("td", x) for x in cells[:_MOST_ROWS]]
    hidden = [row("td", [f"… {len(cells) - _MOST_ROWS} more"])] * (len(cells) > _MOST_ROWS)
    body = "".join([row("th", headings), *shown, *hidden])
    table = f"<table><caption>{html.escape(caption)}</caption>{body}</table>"
    return f"<div>{table}<p>{html.escape(ending)}</p></div>"


def graph_card(graph: Graph) -> str:
    return card(
        f"numr Graph {heading(graph)}", ("value", "type", "operation"), rows(graph), returned_text(graph)
    )
