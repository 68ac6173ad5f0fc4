"""The stand-in must find what would go wrong on a Mac, and the pack must keep to what it can check."""

import re
from pathlib import Path

import numpy as np
import pytest

import numr
from numr.metal import sources
from tests.support.gpu import metal_audit, metal_executor

_KERNEL = """
struct Counter {{ int count; int next() const {{ return count + 1; }} }};
{top}
struct trial {{
    struct Shared {{ int tile[{length}]; Counter counter; }};
    static void run(Arguments given, Thread me, threadgroup Shared& shared) {{
        device int* out = given.pointer<int>();
        {body}
    }}
}};
"""


def source(body, top="", length=64):
    text = sources.source_of(sources.Request("clear", "trial", 64, (), 1))
    return text.replace('#line 1 "generated"', _KERNEL.format(body=body, top=top, length=length))


def run(body, backwards=False, flushes=False, blocks=1):
    out, stamps, words = np.zeros(64, "int32"), np.zeros(256, "uint64"), np.array([0, blocks, 0])
    extent = out.ctypes.data, out.ctypes.data + out.nbytes, stamps.ctypes.data
    kernel = metal_executor.Kernel(metal_executor.build(source(body), 7))
    kernel.run((words.ctypes.data, out.ctypes.data), blocks, 64, [extent], backwards, flushes)
    return out.tolist()


def test_a_missing_barrier_shows_in_the_two_orders():
    body = "shared.tile[me.index] = me.index; {} out[me.index] = shared.tile[63 - me.index];"
    assert run(body.format("")) != run(body.format(""), backwards=True)
    assert run(body.format("barrier();")) == list(range(63, -1, -1))


def test_one_device_flushes_subnormals():
    body = "out[me.index] = as_type<int>(as_type<float>(me.index) * 2.0f);"
    assert (run(body)[3], run(body, flushes=True)[3]) == (6, 0)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if (me.index < 32) barrier();", "a barrier that not all threads reach"),
        ("if (me.index < 32) barrier(); else barrier();", "a barrier that not all threads reach"),
        ("if (me.lane < 16) out[me.index] = shuffle(me.index, 0);", "not all lanes reach"),
        ("out[me.index] = shuffle_xor(1, me.lane);", "lanes differ"),
        ("out[me.index + 1] = 0;", r"outside a view \(block 0, thread 63\)"),
        ("Run<int, 4> run = load_run<4>(out + 64); out[0] = run.at[0];", "outside a view"),
        ("shared.tile[me.index + 1] = 0;", "outside an array"),
        ("threadgroup int* tile = shared.tile; tile[me.index + 9] = 0;", "outside threadgroup memory"),
        ("store_run(out + 1, Run<int, 2>{});", "misaligned"),
        ("out[0] = me.index * 0x7000000;", "signed overflow"),
        ("out[me.index] = 1; barrier(); out[me.index] = out[63 - me.index];", "without device_barrier"),
        ("out[me.index] += 1;", "what another block wrote"),
    ],
)
def test_a_fault_is_named(body, words):
    with pytest.raises(metal_executor.KernelFault, match=words):
        run(body, blocks=2)


@pytest.mark.parametrize(
    ("body", "top", "words"),
    [
        ("double x = out[0];", "", "poisoned"),
        ("goto end; end:;", "", "poisoned"),
        ("threadgroup int* p = out;", "", "cannot initialize"),
        ("out[0] = f(out[0]);", "int f(int n) { return n ? f(n - 1) + f(n / 2) : 0; }", "no recursion"),
        ("out[0] = metal::simd_sum(1);", "", "no member named 'simd_sum'"),
        ("fetch_add((device long*)out, 1l);", "", "no matching function"),
    ],
)
def test_what_metal_lacks_does_not_compile(body, top, words):
    with pytest.raises(metal_executor.CompileError, match=words):
        metal_executor.build(source(body, top), 7)


def test_older_families_have_no_simdgroup_matrices():
    text = source("metal::simdgroup_float8x8 tile;")
    assert metal_executor.build(text, 7)
    with pytest.raises(metal_executor.CompileError, match="simdgroup_float8x8"):
        metal_executor.build(text, 5)


def test_no_kernel_can_have_over_32_kib_of_threadgroup_memory():
    assert metal_executor.build(source("", length=8191), 7)
    with pytest.raises(metal_executor.CompileError, match="too much threadgroup memory"):
        metal_executor.build(source("", length=8192), 7)


@pytest.mark.parametrize(
    ("body", "top", "words"),
    [
        ("int* p = out;", "", "without an address space"),
        ("", "inline void bump(int& x) { x++; }", "without an address space"),
        ("", "inline int* first(device int* x) { return x; }", "without an address space"),
        ("out[0] = *(int*)out;", "", "without an address space"),
        ("out[0] = shared.counter.next();", "", "a method of an object in memory"),
        ("out[0] = ((device Counter*)out)->next();", "", "a method of an object in memory"),
        ("auto f = [] { return 1; };", "", "a lambda"),
        ("", "struct Derived : Counter {};", "a derived class"),
        ("long long x = 1;", "", "long long"),
        ("if (int x = out[0]; x) return;", "", "C++17"),
    ],
)
def test_the_audit_finds_what_only_opencl_allows(body, top, words):
    assert any(words in fault for fault in metal_audit.faults(source(body, top), 7))


def test_the_audit_passes_plain_metal():
    assert (
        metal_audit.faults(source("Counter own = shared.counter; shared.counter = own; own.next();"), 7) == []
    )


def test_threadgroup_memory_is_declared_only_where_its_size_is_checked():
    variable = re.compile(r"(?m)^\s*(?:alignas\S* )?threadgroup [^*&(]*;")
    assert variable.search(source(""))
    assert [x.name for x in sources.PACK.rglob("*.metal") if variable.search(x.read_text())] == []


def test_the_compiler_is_never_told_of_a_single_simd_group():
    text = sources.source_of(sources.Request("clear", "clear", 32, (), 1))
    assert "[[max_total_threads_per_threadgroup(64)]]" in text


def test_each_cuda_kernel_file_has_a_shader_of_its_name():
    kernels = Path(numr.__file__).parent / "cuda" / "kernels"
    names = {str(x.relative_to(kernels).with_suffix("")) for x in kernels.rglob("[a-z]*.py")}
    # That one only lets a block wait for another.
    assert {x for x in names if not (sources.PACK / f"{x}.metal").exists()} == {"dense/relay"}
