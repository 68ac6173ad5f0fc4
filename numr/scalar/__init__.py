"""Every scalar function, defined once, in a language that each backend prints and compiles."""

from numr.scalar.expression import Expression, machine_parts

__all__ = ["Expression", "machine_parts"]
