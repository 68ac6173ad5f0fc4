import pytest

from numr.distributed.algorithms.tall import relatives


@pytest.mark.parametrize("size", [1, 2, 5, 7, 8, 1000, 1025])
def test_the_tree_joins_all_rows_in_order_in_logarithmic_time(size):
    def joined(rank):
        """Return the ranks whose rows reach this one, and how many joins in a row that takes."""
        ranks, steps = [rank], 0
        for child in relatives(rank, size)[1]:
            assert relatives(child, size)[0] == rank
            theirs, their_steps = joined(child)
            ranks, steps = ranks + theirs, max(steps, their_steps) + 1
        return ranks, steps

    assert relatives(0, size)[0] is None
    assert joined(0) == (list(range(size)), (size - 1).bit_length())
