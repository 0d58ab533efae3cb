"""Opening a model file of either kind."""

from importlib import import_module
from typing import Any

from spreadcast.data.model_file import read_model_file
from spreadcast.files import PathLike

_RESTORERS = {"cascade": "spreadcast.cascade.registry", "topic": "spreadcast.topic.api"}


def load(path: PathLike, kind: str | None = None) -> Any:
    """Open a model that `save` wrote. With `kind` ("cascade" or "topic"), refuse the other."""
    header, arrays = read_model_file(path, kind)
    return import_module(_RESTORERS[header["kind"]]).restore(header, arrays)
