"""Counting values in the bins between sorted edges."""
