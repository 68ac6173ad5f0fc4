import importlib
import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("module", ["numr", "numr.linalg"])
def test_the_manual_names_everything_public(module):
    manual = " ".join(page.read_text() for page in Path(__file__).parents[1].glob("docs/*.md"))
    named = set(re.findall(r"`(?:nr\.|numr\.)?(\w+)", manual))
    assert sorted(set(importlib.import_module(module).__all__) - named - {"__version__"}) == []
