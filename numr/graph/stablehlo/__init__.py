"""Writing a graph as StableHLO, the input of XLA and IREE."""
