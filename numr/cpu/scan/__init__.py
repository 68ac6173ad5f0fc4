"""Scans and folds of segments: two small loops for each scan and expression, under one shared driver."""
