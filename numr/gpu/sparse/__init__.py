"""The host's side of sparse products and solves."""
