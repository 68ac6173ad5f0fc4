"""Functions of a matrix, and the Sylvester equation."""
