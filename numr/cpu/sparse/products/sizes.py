"""What the repacked product and its launch agree on. Nothing here imports Numba."""

STRIP_ROWS = 16


def most_diagonals(entries: int) -> int:
    """Beyond half as much again as the entries, padding would cost more to read than their indices do."""
    return 3 * entries // (2 * STRIP_ROWS)
