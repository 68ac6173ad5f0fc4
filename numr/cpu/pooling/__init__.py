"""Maxima and averages of windows, and their gradients."""
