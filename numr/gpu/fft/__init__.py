"""The host's side of Fourier transforms."""
