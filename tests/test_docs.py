import re
from pathlib import Path

import numr as nr


def test_the_manual_names_everything_public():
    manual = " ".join(page.read_text() for page in Path(__file__).parents[1].glob("docs/*.md"))
    named = set(re.findall(r"`(?:nr\.|numr\.)?(\w+)", manual))
    assert sorted(set(nr.__all__) - named - {"__version__"}) == []
