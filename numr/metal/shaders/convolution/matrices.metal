// A correlation by tiles on SIMD-group matrices. It has a file of its own, because older GPUs lack their types.
#include "convolution/tiled.metal"
#include "gemm/matrices.metal"

template <class Terms, class Ending, int NDIM, class Tiles, class Numbering>
using matrix_correlation = TiledCorrelation<MatrixWarp<Terms, Tiles>, Terms, Ending, NDIM, Tiles, Numbering>;
