"""Fill-reducing orderings: AMD and COLAMD, which differ only in the quotient graph they start from."""
