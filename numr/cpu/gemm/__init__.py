"""Matrix products, and the matrix view, copies and batching that the factorisations share."""
