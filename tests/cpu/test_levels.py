"""The dense kernels at each SIMD level: run here, and compiled for the processors that have them."""

import re

import pytest

from numr.store.target import LEVELS, host_target
from tests.support.processes import output_of, run

OTHER_LEVELS = [name for name, level in LEVELS.items() if level is not host_target().level]


@pytest.mark.parametrize("level", OTHER_LEVELS)
def test_products_and_factorisations_are_right(level):
    tests = [
        "tests/ops/test_products.py",
        "tests/linalg/test_factorisations.py",
        "tests/linalg/test_systems.py",
    ]
    chosen = "(edge or outside or stable) and (float32 or complex128 and tiny)"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", *tests, "-k", chosen, NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize("level", OTHER_LEVELS)
def test_the_tiles_of_other_dtypes_and_semirings_are_right(level):
    chosen = "edge_of and not quads"
    finished = run(
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "tests/ops/multiplication",
        "-k",
        chosen,
        NUMR_SIMD=level,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize(
    ("level", "triple", "cpu", "kind", "instruction"),
    [
        ("avx512", "x86_64-unknown-linux-gnu", "cascadelake", "offset_quads", r"vpdpbusd.*%zmm"),
        ("avx2", "x86_64-unknown-linux-gnu", "alderlake", "offset_quads", r"vpdpbusd.*%ymm"),
        ("neon", "aarch64-unknown-linux-gnu", "neoverse-n1", "quads", r"sdot\s+v\d+\.4s"),
    ],
)
def test_int8_compiles_to_the_dot_product_instruction(level, triple, cpu, kind, instruction):
    code = f"""
        from numr.contract import int32
        from numr.cpu.gemm.general import dots
        from numr.cpu.jit import kernel, staged
        from numr.cpu.jit.objects import assembly
        from numr.cpu.jit.types import PointerType, numba_type
        from numr.cpu.simd import load, store
        from numr.store.target import LEVELS, Target, llvm

        dots.byte_dots = lambda: "{kind}"
        step = staged(lambda a, b, total: dots.dot_step("{kind}", a, b, total))

        @kernel
        def once(a, b, total):
            store(total, step(load(a), load(b), load(total)))

        llvm().initialize_all_targets(), llvm().initialize_all_asmprinters()
        unit = once.unit((PointerType(numba_type(int32)),) * 3)
        print(assembly(unit, Target("{triple}", "{cpu}", "", LEVELS["{level}"])))
    """
    assert re.search(instruction, output_of(code, NUMR_SIMD=level))


@pytest.mark.parametrize(
    ("level", "triple", "cpu", "multiply_add", "sums"),
    [
        ("avx512", "x86_64-unknown-linux-gnu", "skylake-avx512", r"vfmadd\w+pd.*zmm", 24),
        ("avx2", "x86_64-unknown-linux-gnu", "haswell", r"vfmadd\w+pd.*ymm", 12),
        ("neon", "aarch64-unknown-linux-gnu", "neoverse-n1", r"fmla.*\.2d", 24),
        ("neon", "arm64-apple-darwin", "apple-m1", r"fmla.*\.2d", 24),
    ],
)
def test_the_tile_uses_the_levels_vectors_and_spills_none(level, triple, cpu, multiply_add, sums):
    code = f"""
        from numr.contract import float64, int64
        from numr.cpu.gemm.matrix import Matrix
        from numr.cpu.gemm.tile import update_strip
        from numr.cpu.jit import kernel
        from numr.cpu.jit.objects import assembly
        from numr.cpu.jit.types import PointerType, numba_type
        from numr.store.target import LEVELS, Target, llvm

        @kernel
        def strip(c, a, b, n, action):
            update_strip(Matrix(c, 6, n, n, 1), Matrix(a, 6, n, n, 1), b, n, n, action)

        llvm().initialize_all_targets(), llvm().initialize_all_asmprinters()
        pointer, word = PointerType(numba_type(float64)), numba_type(int64)
        unit = strip.unit((pointer, pointer, pointer, word, word))
        print(assembly(unit, Target("{triple}", "{cpu}", "", LEVELS["{level}"])))
    """
    blocks = re.split(r"^\.?LBB\w+:", output_of(code, NUMR_SIMD=level), flags=re.MULTILINE)
    hottest = max(blocks, key=lambda block: len(re.findall(multiply_add, block)))
    loop = re.split(r"\bj\w+\s|\bb\.\w+\s", hottest)[0]
    assert len(re.findall(multiply_add, loop)) == 4 * sums
    assert not re.search(r"mm\d+.*\(%rsp\)|\(%rsp\).*mm\d|\bq\d+, \[sp", loop)


def test_an_unknown_level_is_named():
    finished = run("-c", "import numr; numr.ones(2)", NUMR_SIMD="sve")
    assert "NUMR_SIMD must be one of avx512, avx2, neon, baseline, not 'sve'" in finished.stderr
