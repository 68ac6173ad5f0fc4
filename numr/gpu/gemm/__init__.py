"""The host's side of matrix products."""
