"""Independent cascade and linear threshold simulation."""
