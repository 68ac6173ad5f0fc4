"""`eigh` and `svd` of stacks of small matrices."""
