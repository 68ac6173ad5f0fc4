"""Arrays, devices, and the path of a call. Internal: `numr` exports its public part."""
