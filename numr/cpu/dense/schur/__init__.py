"""The Hessenberg and Schur forms of a general matrix, and its eigenvectors."""
