"""MkDocs hooks, which add the generated pages and run every page's examples."""

import doctest
import importlib
import re
import sys
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
sys.path.insert(0, str(ROOT))

from scripts.website import plots, reference  # noqa: E402  (MkDocs loads this file by its path)


def on_config(config):
    importlib.import_module("tests.support.gpu.devices")  # stand-ins for the GPUs that this machine lacks
    config.nav += [
        {"Examples": [{x.name: f"examples/{x.stem}.md"} for x in EXAMPLES]},
        {"Reference": [{name: f"reference/{name}.md"} for name in reference.PUBLIC_MODULES]},
    ]


def on_files(files, config):
    pages = {
        "index.md": (ROOT / "README.md")
        .read_text()
        .replace("](docs/", "](")
        .replace("](LICENSE)", "](LICENSE.txt)")
    }
    pages["LICENSE.txt"] = (ROOT / "LICENSE").read_text()
    pages |= {f"examples/{x.stem}.md": f"# {x.name}\n\n````python\n{x.read_text()}````\n" for x in EXAMPLES}
    pages |= {f"reference/{name}.md": reference.page_of(name) for name in reference.PUBLIC_MODULES}
    pages |= plots.with_charts((ROOT / "docs/performance.md").read_text())[1]
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))


def on_page_markdown(markdown, page, **_):
    name = page.file.src_uri
    if not name.startswith("examples/"):
        _run_examples(name, markdown)
    if name == "performance.md":
        markdown = plots.with_charts(markdown)[0]
    markdown = re.sub(r"<!-- missing names -->", lambda _: reference.missing_names(), markdown)
    markdown = re.sub(r"```python\n>>>", "```pycon\n>>>", markdown).replace("\n\n```\n", "\n```\n")
    return re.sub(r"\]\((?:\.\./)?examples/(\w+)\.py\)", r"](examples/\1.md)", markdown)


def _run_examples(name, markdown):
    report, test = [], doctest.DocTestParser().get_doctest(markdown, {"__name__": "__main__"}, name, name, 0)
    if doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=report.append).failed:
        raise PluginError("".join(report))
