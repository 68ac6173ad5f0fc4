"""Programs that are recorded once: a `Graph` to inspect and transform, and a `Plan` that runs it quickly."""

from numr.graph.graph import Graph
from numr.graph.plan import Plan, Step
from numr.graph.recording import record

__all__ = ["Graph", "Plan", "Step", "record"]
