"""The bit generators on the CPU."""
