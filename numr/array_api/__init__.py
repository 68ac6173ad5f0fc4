"""The Python array API standard."""
