"""Numbers as decimal text: exact parsing and printing, and the lines of Matrix Market files."""
