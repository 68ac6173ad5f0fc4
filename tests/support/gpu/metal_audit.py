"""Finds what clang's "C++ for OpenCL" accepts and Metal does not, in the syntax tree of a kernel."""

import re

from numr.store import disk
from tests.support.gpu import metal_executor

#: Whether every kernel is audited, rather than the first form of each.
audits_all = False
_audited = set()

_CAST = r"ImplicitCastExpr .* '(?:const )?__generic .*<AddressSpaceConversion>.*\n"
_IN_MEMORY = r"(?:.*ImplicitCastExpr .*<NoOp>.*\n)?.*'(?:const )?__(?:global|local|constant) "
_FAULTS = {
    "a pointer or a reference without an address space": (
        r"(?:ParmVar|Var|Field)Decl .*> \S+ (?:used |referenced )?(?!used|referenced)\w+ '[^']*__generic"
        r"|(?:Function|CXXMethod)Decl (?!.* implicit ).*? '[^'(]*__generic|CStyleCastExpr .*__generic"
    ),
    "a method of an object in memory": (
        rf"MemberExpr .*'<bound member function type>' (?!.*operator=).*\n.*{_CAST}{_IN_MEMORY}"
    ),
    "a lambda": r"LambdaExpr ",
    "a derived class": r"-(?:virtual )?(?:public|private|protected) '",
    "long long": r"(?:Var|Field)Decl .*'[^']*long long|IntegerLiteral .*long long'",
    "a variable template or a fold expression": r"VarTemplateDecl |CXXFoldExpr ",
    "a pointer to a function": r"VarDecl .*\(\*",
}
#: Metal is C++14. Its compiler takes `if constexpr` as an extension.
_NEWER_CPP = r"(?m)^.*warning: (?!constexpr if ).*incompatible with C\+\+ standards before C\+\+17.*$"
_OPTIONS = "-fsyntax-only", "-Xclang", "-ast-dump", "-Wpre-c++17-compat", "-Wno-error=pre-c++17-compat"


def faults(source, family):
    done = metal_executor.clang(source, family, *_OPTIONS)
    found = ((what, re.search(pattern, done.stdout)) for what, pattern in _FAULTS.items())
    return [f"{what}: {match[0][:300]}" for what, match in found if match] + re.findall(
        _NEWER_CPP, done.stderr
    )


def audit(source, family):
    name = re.search(r"kernel void (\w+)", source)[1]
    key = metal_executor.key_of(source, family, "audit")
    if (audits_all or name not in _audited) and disk.read(key) is None:
        if found := faults(source, family):
            raise metal_executor.CompileError("Metal does not allow " + "\n".join(found))
        disk.write(key, disk.Compiled(b"passed"))
    _audited.add(name)
