"""What the composed Gram-Schmidt step of a Krylov iteration and a backend's override of it agree on."""

#: A first pass takes out just so many neighbours, which usually hold most of a new vector.
NEIGHBOURS = 2
#: A pass over all the vectors that leaves this share has made the new one orthogonal to working precision.
SAFE_SHARE = 0.7
#: A vector that still shrinks after so many such passes is only rounding.
MOST_PASSES = 3
