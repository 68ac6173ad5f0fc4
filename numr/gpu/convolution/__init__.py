"""The host side of convolutions."""
