"""Left-looking supernodal Cholesky. `launch.py` is the way in from Python."""
