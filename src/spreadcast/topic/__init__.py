"""Models of who takes up a topic."""
