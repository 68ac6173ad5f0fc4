"""Link lowered functions into one optimised object for the store."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numr.cpu.jit.functions import Unit
from numr.store import loader
from numr.store.disk import Compiled
from numr.store.target import Target, host_target, llvm


def build_object(symbol: str, text: str, callees: Iterable[Unit]) -> Compiled:
    """Return the object that exports `symbol` from the IR `text`, with the shared kernels it calls loaded."""
    machine = host_target().machine()
    module, needs = link(symbol, text, callees, host_target())
    for unit in needs:
        load_shared(unit)
    return Compiled(machine.emit_object(module), tuple(unit.key for unit in needs))


def load_shared(unit: Unit) -> int:
    """Return the address of a shared kernel, compiling it if the store lacks it."""

    def build(symbol: str) -> Compiled:
        return build_object(symbol, unit.lowered.text, unit.lowered.callees)

    return loader.load(unit.kernel.python.__module__, unit.key, build)


def assembly(unit: Unit, target: Target | None = None) -> str:
    """Return a kernel's assembly, to read while tuning."""
    target = target or host_target()
    module, _ = link(unit.symbol, unit.lowered.text, unit.lowered.callees, target)
    return target.machine().emit_assembly(module)


def link(symbol: str, text: str, callees: Iterable[Unit], target: Target) -> tuple[Any, list[Unit]]:
    """Return the optimised module that holds all that `symbol` calls, and the shared units left out."""
    machine = target.machine()

    def parse(source: str) -> Any:
        parsed = llvm().parse_assembly(source)
        parsed.triple, parsed.data_layout = target.triple, str(machine.target_data)
        return parsed

    module, needs = parse(text), []
    seen, pending = {symbol}, list(callees)
    while pending:
        unit = pending.pop()
        if unit.symbol in seen:
            continue
        seen.add(unit.symbol)
        if unit.kernel.shared:
            needs.append(unit)
        else:
            module.link_in(parse(unit.lowered.text))
            pending += unit.lowered.callees
    for definition in (*module.functions, *module.global_variables):
        if not definition.is_declaration and definition.name != symbol:
            definition.linkage = "internal"
    module.verify()
    _optimise(module, machine)
    return module, needs


def _optimise(module: Any, machine: Any) -> None:
    tuning = llvm().create_pipeline_tuning_options(speed_level=3)
    # Kernels vectorise and unroll explicitly; LLVM's attempts would add only compile time and code.
    tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_interleaving = tuning.loop_unrolling = False
    passes = llvm().create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
