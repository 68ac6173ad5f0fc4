"""numr beside its peers. Set NUMR_NUM_THREADS and OPENBLAS_NUM_THREADS alike to compare them."""
