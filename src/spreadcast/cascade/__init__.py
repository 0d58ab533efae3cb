"""Models of who joins a cascade next."""
