"""What Spreadcast raises and warns when the fault is in the input."""

import warnings
from collections.abc import Collection


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """Input that was used, but not all of it, or not as the user may expect."""


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=3)
