"""The derivatives of the special functions, and the further functions that they call for."""
