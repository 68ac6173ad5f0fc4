"""Multifrontal Householder QR. `launch.py` is the way in from Python."""
