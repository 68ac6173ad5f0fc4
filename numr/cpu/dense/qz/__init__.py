"""The generalised Schur form of a pencil, and its eigenvectors."""
