"""What stands on mpi4py."""
