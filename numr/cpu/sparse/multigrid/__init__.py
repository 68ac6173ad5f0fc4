"""The set-up and the cycle of algebraic multigrid."""
