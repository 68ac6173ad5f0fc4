"""Norms and softmax, which make all their passes over one row or channel while it is in the cache."""
