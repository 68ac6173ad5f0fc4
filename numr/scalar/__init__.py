"""Every scalar function, defined once, in a language that each backend prints and compiles."""

from numr.scalar.elements import record
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.printer import python_function, python_source

__all__ = ["Expression", "machine_parts", "python_function", "python_source", "record"]
