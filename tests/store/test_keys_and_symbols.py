import ast

import pytest

from numr.store.keys import reached_modules
from numr.store.symbols import is_system_symbol, undefined_symbols
from numr.store.target import BASELINE, Target, llvm
from tests.support.processes import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "numr").rglob("*.py")
}


def test_keys_see_every_import_that_pythons_own_parser_does():
    for module, path in SOURCES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                named = {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                named = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            else:
                continue
            assert named & SOURCES.keys() <= reached_modules(module), module


def test_editing_one_area_leaves_the_others_kernels_stored():
    reached = reached_modules("numr.cpu.gemm.entry")
    assert {"numr.cpu.gemm.tile", "numr.cpu.jit.pipeline", "numr.cpu.threads.pool"} <= reached
    others = ("numr.cpu.fft", "numr.cpu.dense", "numr.cpu.map", "numr.ops", "numr.core", "numr.scalar")
    assert not [name for name in reached if name.startswith(others)]


@pytest.mark.parametrize(
    "triple", ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "arm64-apple-darwin"]
)
def test_calls_that_only_code_generation_adds_are_found(triple):
    llvm().initialize_all_targets()
    llvm().initialize_all_asmprinters()
    module = llvm().parse_assembly("""
        declare i128 @outside(i128)
        define i128 @inside(i128 %a, i128 %b) {
            %q = sdiv i128 %a, %b
            %r = call i128 @outside(i128 %q)
            ret i128 %r
        }
    """)
    module.triple = triple
    assert undefined_symbols(Target(triple, "", "", BASELINE).machine().emit_object(module)) == {
        "outside",
        "__divti3",
    }


def test_only_libc_libm_and_cpython_count_as_the_system():
    assert all(map(is_system_symbol, ["memcpy", "hypot", "PyErr_Occurred"]))
    assert not any(map(is_system_symbol, ["__divti3", "__truncdfhf2", "numba_gamma", "NRT_Free"]))
