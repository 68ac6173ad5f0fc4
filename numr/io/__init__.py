"""Reading data from files."""
