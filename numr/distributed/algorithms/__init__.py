"""Algorithms on data whose rows are spread over the ranks of a communicator."""
