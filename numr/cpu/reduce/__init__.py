"""Reductions: a few small loops for each monoid and expression, under one shared driver."""
