"""From Numba's typed SSA form to LLVM's.

Numba's own lowering gives each variable a stack slot, and each call a status to test, and LLVM then
spends most of its time in taking them out again. Here a variable is a register, a record is its fields,
and a function returns its result. What an operator or a conversion means is still the context's to say.
"""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba.core import analysis, types, typing
from numba.core import ir as numba_ir

from numr.cpu.jit.builder import put_together, scalar_types
from numr.cpu.jit.emitter import builder, emitting, llvm_type
from numr.cpu.jit.functions import Unit, prototype
from numr.cpu.jit.marshal import aggregate, members
from numr.cpu.jit.types import NumbaType
from numr.cpu.jit.values import Value


class Lowering:
    """Writes one unit into a module of its own."""

    def __init__(self, context: Any, unit: Unit, blocks: dict[int, Any], inferred: Any) -> None:
        self.context, self.unit, self.blocks = context, unit, blocks
        self.types, self.result, self.signatures = inferred.typemap, inferred.return_type, inferred.calltypes
        self.function = ir.Function(ir.Module(), prototype(self.result, unit.arguments), unit.symbol)
        self.values: dict[str, Any] = {}
        scalars = iter(self.function.args)
        self.arguments = [Value(kind, put_together(llvm_type(kind), scalars)) for kind in unit.arguments]

    def module(self) -> Any:
        if self.unit.kernel.inline:
            self.function.attributes.add("alwaysinline")
        # In this order a variable is written before it is read, except by a phi.
        order = analysis.compute_cfg_from_blocks(self.blocks).topo_order()
        with emitting(self.function):
            self.starts = {label: self.function.append_basic_block() for label in order}
            builder().branch(self.starts[order[0]])
            self.phis = {label: self._open_phis(label) for label in order}
            for label in order:
                builder().position_at_end(self.starts[label])
                for statement in self.blocks[label].body:
                    try:
                        self._statement(statement, label)
                    except Exception as error:
                        error.add_note(f"while compiling {statement.loc}")
                        raise
        return self.function.module

    def _open_phis(self, label: int) -> list[tuple[Any, list[Any]]]:
        builder().position_at_end(self.starts[label])
        opened = []
        for statement in filter(_is_phi, self.blocks[label].body):
            kind = llvm_type(self.types[statement.target.name])
            phis = [builder().phi(scalar) for scalar in scalar_types(kind)]
            self.values[statement.target.name] = put_together(kind, iter(phis))
            opened.append((statement, phis))
        return opened

    def _edge(self, source: int, target: int) -> Any:
        """Give the phis of `target` their values from this block, and return where it starts."""
        for statement, phis in self.phis[target]:
            variable = statement.value.incoming_values[statement.value.incoming_blocks.index(source)]
            kind = self.types[statement.target.name]
            value = _zero(kind) if variable is numba_ir.UNDEFINED else self._cast(self._read(variable), kind)
            for phi, scalar in zip(phis, builder().take_apart(value), strict=True):
                phi.add_incoming(scalar, builder().block)
        return self.starts[target]

    def _statement(self, statement: Any, label: int) -> None:
        match statement:
            case numba_ir.Assign(target=target, value=source):
                if not _is_phi(statement):
                    kind = self.types[target.name]
                    self.values[target.name] = self._cast(self._evaluate(source, kind), kind)
            case numba_ir.SetItem(target=target, index=index, value=value):
                self._apply(operator.setitem, statement, target, index, value)
            case numba_ir.Jump(target=target):
                builder().branch(self._edge(label, target))
            case numba_ir.Branch(cond=condition, truebr=taken, falsebr=other):
                holds = self._cast(self._read(condition), types.boolean)
                builder().cbranch(holds, self._edge(label, taken), self._edge(label, other))
            case numba_ir.Return(value=value):
                leave(self._cast(self._read(value), self.result))
            case numba_ir.Del():
                pass
            case _:
                raise TypeError(f"a kernel cannot do `{statement}`")

    def _evaluate(self, source: Any, kind: NumbaType) -> Value:
        """Return the right side of an assignment to a variable of type `kind`."""
        match source:
            case numba_ir.Var():
                return self._read(source)
            case numba_ir.Expr():
                return self._expression(source, kind)
            case numba_ir.Arg(index=index):
                return self.arguments[index]
        return self._constant(source.value, kind)

    def _expression(self, node: Any, kind: NumbaType) -> Value:
        match node.op:
            case "call":
                return self._call(node)
            case "getattr":
                return self._attribute(self._read(node.value), node.attr, kind)
            case "binop":
                return self._apply(node.fn, node, node.lhs, node.rhs)
            case "inplace_binop":
                return self._apply(node.immutable_fn, node, node.lhs, node.rhs)
            case "unary":
                return self._apply(node.fn, node, node.value)
            case "getitem":
                return self._apply(operator.getitem, node, node.value, node.index)
            case "getiter" | "iternext":
                return self._apply(node.op, node, node.value)
            case "static_getitem":
                return members(self._read(node.value))[node.index]
            case "pair_first" | "pair_second":
                return members(self._read(node.value))[node.op == "pair_second"]
            case "cast" | "exhaust_iter":
                return self._read(node.value)
            case "build_tuple":
                return self._tuple([self._read(item) for item in node.items], kind)
            case "null" | "undef":
                return Value(kind, _zero(kind))
        raise TypeError(f"a kernel cannot compute `{node}`")

    def _attribute(self, owner: Value, name: str, kind: NumbaType) -> Value:
        if isinstance(kind, types.BoundFunction):
            return Value(kind, self._cast(owner, kind.this))
        read = self.context.get_getattr(owner.type, name)
        kind = self.context.typing_context.resolve_getattr(owner.type, name)
        return Value(kind, read(self.context, builder(), owner.type, owner.ir, name) if read else _zero(kind))

    def _apply(self, function: Any, node: Any, *operands: Any) -> Value:
        signature, typing_context = self.signatures[node], self.context.typing_context
        if not isinstance(function, str):
            function = typing_context.resolve_value_type(function)
            signature = function.get_call_type(typing_context, signature.args, {})
        arguments = map(self._cast, map(self._read, operands), signature.args)
        return self._invoke(function, signature, list(arguments))

    def _call(self, node: Any) -> Value:
        signature, callee = self.signatures[node], self._read(node.func)
        given = [*map(self._read, node.args), *(members(self._read(node.vararg)) if node.vararg else ())]
        if signature.pysig is not None:
            given = typing.fold_arguments(
                signature.pysig,
                given,
                {name: self._read(variable) for name, variable in node.kws},
                lambda at, _, value: value,
                lambda at, _, default: self._constant(default, signature.args[at]),
                lambda at, _, rest: self._tuple(rest, signature.args[at]),
            )
        arguments = [self._cast(*pair) for pair in zip(given, signature.args, strict=True)]
        return self._invoke(callee.type, signature, [callee.ir, *arguments] if signature.recvr else arguments)

    def _invoke(self, function: Any, signature: Any, arguments: list[Any]) -> Value:
        result = self.context.get_function(function, signature)(builder(), arguments)
        return Value(signature.return_type, _zero(types.none) if result is None else result)

    def _tuple(self, items: Any, kind: NumbaType) -> Value:
        return aggregate(kind, [self._cast(*pair) for pair in zip(items, kind, strict=True)])

    def _constant(self, value: Any, kind: NumbaType) -> Value:
        return Value(kind, self.context.get_constant_generic(builder(), kind, value))

    def _read(self, variable: Any) -> Value:
        kind, value = self.types[variable.name], self.values.get(variable.name)
        return Value(kind, _zero(kind) if value is None else value)

    def _cast(self, value: Value, kind: NumbaType) -> Any:
        return value.ir if value.type is kind else self.context.cast(builder(), value.ir, value.type, kind)


def leave(value: Any = None) -> None:
    """Return from the function being written, by default with zero."""
    kind = builder().function.ftype.return_type
    if isinstance(kind, ir.VoidType):
        builder().ret_void()
    else:
        builder().ret(ir.Constant(kind, None) if value is None else value)


def _is_phi(statement: Any) -> bool:
    source = getattr(statement, "value", None)
    return isinstance(source, numba_ir.Expr) and source.op == "phi"


def _zero(kind: NumbaType) -> Any:
    return ir.Constant(llvm_type(kind), None)
