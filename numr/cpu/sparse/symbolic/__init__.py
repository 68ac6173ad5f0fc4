"""What a factorisation can know from the pattern alone. `analysis.py` is the way in from Python."""
