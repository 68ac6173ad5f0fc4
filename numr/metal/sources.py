"""The source of one kernel: its files of the shader pack, its parameters, and an entry point.

A kernel is a struct, usually a template, with a type `Shared` for its threadgroup memory and a static
`run(given, me, shared)`.
"""

from __future__ import annotations

import importlib
import importlib.util
import re
from collections.abc import Hashable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from numr.metal.driver import WARP
from numr.metal.spelling import Spelling

PACK = Path(__file__).parent / "shaders"
#: What a threadgroup has on every supported GPU.
MOST_SHARED_BYTES = 32 << 10
#: Metal has 31 places for buffers, and the first takes the words.
MOST_BUFFERS = 30
_LANGUAGE = "language/arguments.metal", "language/threads.metal"
_INCLUDE = re.compile(r'(?m)^#include "(.+)"$')


class Request(NamedTuple):
    """All that decides a kernel's code."""

    module: str
    function: str
    threads: int
    parameters: tuple[Hashable, ...]
    #: How many of a launch's words are views.
    views: int = 0

    @property
    def entry(self) -> str:
        return f"numr_{self.function}"


def source_of(request: Request) -> str:
    """The words are the first block, the number of blocks, each view's offset, and the kernel's integers.

    Each view has a buffer of its own. If there are too many for that, they share, and after the offsets
    come the numbers of their buffers.
    """
    spelling, views = Spelling(), request.views
    arguments = ", ".join(map(spelling.argument, _template_arguments(request)))
    buffers = [f"buffer{at}" for at in range(min(views, MOST_BUFFERS))]
    is_sharing = views > MOST_BUFFERS
    starts = [f"bound[words[{2 + views + at}]].start" for at in range(views)] if is_sharing else buffers
    parameters = [
        "constant long* words [[buffer(0)]]",
        *(f"device char* {name} [[buffer({at})]]" for at, name in enumerate(buffers, 1)),
        "uint block [[threadgroup_position_in_grid]]",
        "uint warp [[simdgroup_index_in_threadgroup]]",
        "uint lane [[thread_index_in_simdgroup]]",
    ]
    body = [
        f"using Kernel = {request.function}{f'<{arguments}>' if arguments else ''};",
        f'static_assert(sizeof(Kernel::Shared) <= {MOST_SHARED_BYTES}, "too much threadgroup memory");',
        "alignas(16) threadgroup Kernel::Shared shared;",
        *[f"Address bound[] = {{{', '.join(f'{{{x}}}' for x in buffers)}}};"] * is_sharing,
        f"Address views[] = {{{', '.join(f'{{{x} + words[{at}]}}' for at, x in enumerate(starts, 2))}}};",
        "Thread me = {int(warp * WARP + lane), int(lane), int(warp), words[0] + block, words[1]};",
        f"Kernel::run(Arguments{{views, words + {2 + views * (1 + is_sharing)}}}, me, shared);",
    ]
    # Told of a single SIMD-group, Apple's compiler breaks threadgroup barriers (MoltenVK issue 2711).
    most_threads = "THREADS" if request.threads > WARP else 2 * WARP
    return "\n".join(
        [
            f"#define THREADS {request.threads}",
            _with_includes(request.module.replace(".", "/") + ".metal"),
            '#line 1 "generated"',
            *spelling.definitions,
            f"[[max_total_threads_per_threadgroup({most_threads})]] kernel void {request.entry}(",
            "    " + ",\n    ".join(parameters) + ") {",
            *(f"    {line}" for line in body),
            "}\n",
        ]
    )


def _template_arguments(request: Request) -> tuple[Hashable, ...]:
    name = f"numr.metal.parameters.{request.module.replace('.', '_')}"
    derive = importlib.util.find_spec(name) and getattr(importlib.import_module(name), request.function, None)
    return derive(*request.parameters) if derive else request.parameters


@cache
def _with_includes(path: str) -> str:
    """Metal's compiler cannot open files when it is called at run time."""
    seen: set[str] = set()

    def texts(name: str) -> Iterator[str]:
        if name not in seen:
            seen.add(name)
            text = (PACK / name).read_text(encoding="utf-8")
            for included in _INCLUDE.findall(text):
                yield from texts(included)
            yield f'#line 1 "{name}"\n{_INCLUDE.sub("", text)}'

    return "\n".join(text for name in (*_LANGUAGE, path) for text in texts(name))
