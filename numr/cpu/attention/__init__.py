"""Scaled dot-product attention, by blocks of queries whose scores stay in the cache."""
