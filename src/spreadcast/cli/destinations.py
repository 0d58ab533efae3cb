"""Checking the files of a command that writes several."""

from itertools import combinations
from pathlib import Path

from spreadcast.cli.options import keep_inputs
from spreadcast.errors import InputError


def keep_apart(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse to write one result over another, or over a file that it is made from."""
    for output in outputs:
        keep_inputs(output, *inputs)
    for first, second in combinations(filter(None, outputs), 2):
        if first.resolve() == second.resolve():
            raise InputError(f"Two results would both be written to {first}. Name a file for each.")
