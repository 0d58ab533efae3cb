"""The data that readers produce and models consume."""
