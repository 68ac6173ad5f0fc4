"""Products with sparse matrices. Each index and pointer is checked as it is used."""
