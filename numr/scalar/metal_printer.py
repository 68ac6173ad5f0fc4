"""Print an expression in the Metal Shading Language, over the shader pack's `Tuple` and `Complex`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from numr.contract import DType, bool_, float32, integer_dtype
from numr.scalar.expression import Block, Expression, Step, machine_parts

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_WRAPPING = {"add": "+", "subtract": "-", "multiply": "*", "shift_left": "<<"}
_OPERATORS = {
    **_WRAPPING,
    **{"divide": "/", "quotient": "/", "shift_right": ">>", "bit_and": "&", "bit_or": "|", "bit_xor": "^"},
    **{"less": "<", "less_equal": "<=", "equal": "=="},
}
#: A sign is changed as a bit, since arithmetic may flush a subnormal and leaves NaN's sign undefined.
_OF_FLOATS = {
    "negate": "as_type<float>(as_type<uint>({}) ^ 0x80000000u)",
    "absolute": "as_type<float>(as_type<uint>({}) & 0x7FFFFFFFu)",
    "fma": "metal::fma({}, {}, {})",
    "sqrt": "metal::precise::sqrt({})",
    "floor": "metal::floor({})",
    "rint": "metal::rint({})",
}
_INSTRUCTIONS = {
    "float16_to_float32": "float(as_type<half>({}))",
    "float32_to_float16": "as_type<ushort>(half({}))",
}


def element_type(dtype: DType) -> str:
    """Return the type in which a shader holds an element. A bool is a byte, and a narrow float its bits."""
    parts = machine_parts(dtype)
    return "uchar" if dtype is bool_ else _machine_type(parts[0]).replace("float", "Complex", len(parts) - 1)


def tuple_type(dtypes: Iterable[DType]) -> str:
    return f"Tuple<{', '.join(map(element_type, dtypes))}>"


def table_source(name: str, dtype: DType, bits: Sequence[int]) -> str:
    """Return a constant array of the entries' bits."""
    raw = _machine_type(integer_dtype(dtype.bits, signed=False))
    return f"constant {raw} {name}[] = {{{', '.join(f'{x:#x}u' for x in bits)}}};"


def metal_source(expression: Expression, name: str) -> str:
    """Return a struct whose `apply` takes the inputs, as numbers or tuples, and returns the outputs.

    >>> from numr.contract import int8
    >>> from numr.scalar import record
    >>> print(metal_source(record(lambda x: x * x, int8), "Square"))
    struct Square {
        using Inputs = Tuple<char>;
        using Outputs = Tuple<char>;
        template <class... Parts> static Outputs apply(Parts... parts) { return of(joined(parts...)); }
        static Outputs of(Inputs given) {
            char v0 = given.head;
            char v1 = char(uint(v0) * uint(v0));
            return {v1};
        }
    };
    """
    body = expression.body
    lookups = [step for step in body.all_steps() if isinstance(step.literal, tuple)]
    lines = [*_unpacked(expression), *_statements(body, name), f"return {_packed(expression)};"]
    members = [
        f"using Inputs = {tuple_type(expression.inputs)};",
        f"using Outputs = {tuple_type(expression.outputs)};",
        "template <class... Parts> static Outputs apply(Parts... parts) { return of(joined(parts...)); }",
        *_braced("static Outputs of(Inputs given)", lines),
    ]
    tables = [table_source(_table_name(name, x), x.dtypes[0], x.literal) for x in lookups]  # type: ignore[arg-type]
    return "\n".join([*tables, *_braced(f"struct {name}", members)]) + ";"


def _machine_type(dtype: DType) -> str:
    if dtype.kind in "iu":
        return "u" * (dtype.kind == "u") + _INTEGERS[dtype.bits]
    if dtype is not bool_ and dtype is not float32:
        raise TypeError("this would compute in float64, which Metal lacks; use float32, or the CPU")
    return "bool" if dtype is bool_ else "float"


def _braced(header: str, lines: Iterable[str]) -> list[str]:
    return [f"{header} {{".lstrip(), *(f"    {line}" for line in lines), "}"]


def _unpacked(expression: Expression) -> Iterator[str]:
    numbers = iter(expression.body.parameters)
    for at, dtype in enumerate(expression.inputs):
        endings = (".real", ".imag") if dtype.kind == "c" else (" != 0" * (dtype is bool_),)
        for part, ending in zip(machine_parts(dtype), endings, strict=True):
            yield f"{_machine_type(part)} v{next(numbers)} = given{'.tail' * at}.head{ending};"


def _packed(expression: Expression) -> str:
    numbers, elements = iter(expression.body.results), []
    for dtype in expression.outputs:
        parts = ", ".join(f"v{next(numbers)}" for _ in machine_parts(dtype))
        elements.append(f"{{{parts}}}" if dtype.kind == "c" else parts)
    return "{" + ", {".join(elements) + "}" * max(len(elements), 1)


def _table_name(name: str, step: Step) -> str:
    return f"{name}_table{step.results[0]}"


def _assigned(targets: Sequence[int], sources: Sequence[int], dtypes: Sequence[DType] = ()) -> list[str]:
    """With dtypes, the targets are declared too."""
    kinds = [f"{_machine_type(x)} " for x in dtypes] or [""] * len(targets)
    return [f"{kind}v{a} = v{b};" for kind, a, b in zip(kinds, targets, sources, strict=True)]


def _statements(block: Block, name: str) -> Iterator[str]:
    for step in block.steps:
        if step.body is None or step.literal in _INSTRUCTIONS:
            yield f"{_machine_type(step.dtypes[0])} v{step.results[0]} = {_formula(step, name)};"
        else:
            yield from _nested(step, step.body, name)


def _nested(step: Step, body: Block, name: str) -> list[str]:
    (first, *state), inner = step.operands, list(_statements(body, name))
    if step.operation == "named":
        declared = f"{_machine_type(step.dtypes[0])} v{step.results[0]};"
        lines = f"auto v{body.parameters[0]} = v{first};", *inner, *_assigned(step.results, body.results)
        return [declared, *_braced("", lines)]
    started = _assigned(step.results, state, step.dtypes)
    if step.operation == "branch":
        return [*started, *_braced(f"if (v{first})", [*inner, *_assigned(step.results, body.results)])]
    lines = (
        *_assigned(body.parameters, step.results, step.dtypes),
        *inner,
        *_assigned(step.results, body.results[1:]),
        f"if (!v{body.results[0]}) break;",
    )
    return [*started, *_braced(f"for (int round = 0; v{first} && round < {step.literal}; round++)", lines)]


def _formula(step: Step, name: str) -> str:
    operation, dtype, operands = step.operation, step.dtypes[0], [f"v{x}" for x in step.operands]
    kind = _machine_type(dtype)
    # A signed integer may not overflow, and a narrow one would be promoted to a signed one.
    wide = "ulong" if dtype.bits == 64 else "uint"
    if dtype is float32 and operation in _OF_FLOATS:
        return _OF_FLOATS[operation].format(*operands)
    if operation in _OPERATORS:
        is_wrapping = operation in _WRAPPING and dtype is not float32
        text = f" {_OPERATORS[operation]} ".join(f"{wide}({x})" if is_wrapping else x for x in operands)
        return text if dtype is float32 else f"{kind}({text})"
    bits = f"{step.literal:#x}u" if operation == "constant" else f"{_table_name(name, step)}[{operands[0]}]"
    match operation:
        case "constant" | "lookup":
            return f"as_type<float>({bits})" if dtype is float32 else f"{kind}({bits})"
        case "negate":
            return f"{kind}(-{wide}({operands[0]}))"
        case "bit_not":
            return f"!{operands[0]}" if dtype is bool_ else f"{kind}(~{operands[0]})"
        case "select":
            return "{} ? {} : {}".format(*operands)
        case "convert":
            return f"{kind}({operands[0]})"
        case "bitcast":
            return f"as_type<{kind}>({operands[0]})"
    return _INSTRUCTIONS[str(step.literal)].format(*operands)
