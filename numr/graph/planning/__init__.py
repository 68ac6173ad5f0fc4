"""From a graph to a quick function: simplify it, move its views, fuse it, give it memory, and launch it."""
