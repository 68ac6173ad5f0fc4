"""Groups of primitives that are part of `numr.core.backend.Backend`."""
