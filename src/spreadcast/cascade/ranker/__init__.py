"""The default cascade model: count the evidence for each user, and learn how to weigh it."""
