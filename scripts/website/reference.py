"""What is made from the code: the reference, and the names of NumPy and SciPy that numr lacks."""

import importlib
import inspect

PUBLIC_MODULES = [
    "numr",
    *(f"numr.{x}" for x in ("fft", "io", "linalg", "signal", "sparse", "sparse.linalg", "special", "tensor")),
    *(f"numr.{x}" for x in ("cuda", "graph", "metal", "polynomial", "random", "spatial", "stats")),
    *(f"numr.{x}" for x in ("distributed", "nn", "nn.init", "nn.optim")),
]
#: The modules whose place each of ours takes.
PEERS = {
    "numr": ["numpy"],
    "numr.linalg": ["numpy.linalg", "scipy.linalg"],
    "numr.fft": ["numpy.fft", "scipy.fft"],
    "numr.random": ["numpy.random"],
    "numr.polynomial": ["numpy.polynomial.polynomial"],
    "numr.spatial": ["scipy.spatial.distance"],
    **{f"numr.{x}": [f"scipy.{x}"] for x in ("io", "signal", "sparse", "sparse.linalg", "special", "stats")},
}


def page_of(name):
    """Return a module's page. Each object is shown under its public name, and only its first."""
    module, first_names, constants = importlib.import_module(name), {}, []
    lines = [f"# {name}", "", inspect.getdoc(module).partition("\n\n")[0], ""]
    for public in sorted(module.__all__, key=str.lower):
        value = getattr(module, public)
        if not (inspect.isfunction(value) or inspect.isclass(value)) or not value.__module__.startswith(
            "numr"
        ):
            constants += [] if inspect.ismodule(value) else [public]
        elif value.__name__ != public and getattr(module, value.__name__, None) is value:
            lines += [f"## {public}", "", f"Another name for `{value.__name__}`.", ""]
        elif first_names.setdefault(value, public) == public:
            options = {"heading": public, "toc_label": public, "show_root_full_path": "false"}
            options |= {"inherited_members": "true"} if inspect.isclass(value) else {}
            lines += [f"::: {value.__module__}.{value.__qualname__}", "    options:"]
            lines += [*(f"      {key}: {option}" for key, option in options.items()), ""]
    if constants:
        lines += ["## Constants and types", "", _listed(constants)]
    return "\n".join(lines)


def missing_names():
    """Return a folded list for each peer, of the functions and classes that numr lacks."""
    parts = []
    for ours, peers in PEERS.items():
        known = dir(importlib.import_module(ours))
        for peer in map(importlib.import_module, peers):
            names = [x for x in peer.__all__ if x not in known and x[0] != "_" and callable(getattr(peer, x))]
            if names:
                title = f"<code>{peer.__name__}</code>: {len(names)} names"
                listed = " ".join(f"<code>{name}</code>" for name in sorted(names))
                parts.append(f"<details><summary>{title}</summary><p>{listed}</p></details>")
    return "\n".join(parts)


def _listed(names):
    return " ".join(f"`{name}`" for name in names)
