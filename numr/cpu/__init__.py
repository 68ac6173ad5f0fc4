"""The CPU backend. Internal."""
