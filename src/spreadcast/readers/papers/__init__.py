"""Bibliographies: a file for each format, and `corpus` to join what they read."""

from spreadcast.readers.papers.corpus import is_bibliography, read_papers

__all__ = ["is_bibliography", "read_papers"]
