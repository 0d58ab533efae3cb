"""Protocols, significance and benchmark grids."""
