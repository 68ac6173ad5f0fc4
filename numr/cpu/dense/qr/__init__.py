"""Householder QR."""
