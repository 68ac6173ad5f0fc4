import importlib
import inspect
import re
from pathlib import Path

import pytest

MODULES = [
    "numr",
    *(f"numr.{x}" for x in ("fft", "io", "linalg", "signal", "sparse", "sparse.linalg", "special", "tensor")),
    *(f"numr.{x}" for x in ("cuda", "graph", "metal", "polynomial", "random", "spatial", "stats")),
    *(f"numr.{x}" for x in ("distributed", "nn", "nn.init", "nn.optim")),
]


@pytest.mark.parametrize("module", MODULES)
def test_the_manual_names_everything_public(module):
    manual = " ".join(page.read_text() for page in Path(__file__).parents[1].glob("docs/*.md"))
    named = {name for path in re.findall(r"`([\w.]+)", manual) for name in path.split(".")}
    assert sorted(set(importlib.import_module(module).__all__) - named - {"__version__"}) == []


@pytest.mark.parametrize("module", [*map(importlib.import_module, MODULES)], ids=MODULES)
def test_every_public_function_has_an_example(module):
    functions = [x for name in module.__all__ if inspect.isfunction(x := getattr(module, name))]
    assert [x.__name__ for x in functions if ">>>" not in (x.__doc__ or "")] == []


def test_the_support_table_is_current():
    from scripts import support_table

    assert support_table.PAGE.read_text() == support_table.page(), "run python -m scripts.support_table"
