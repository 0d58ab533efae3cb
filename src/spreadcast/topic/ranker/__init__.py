"""The default topic model: learned once from many topics of a corpus, then asked about any."""
