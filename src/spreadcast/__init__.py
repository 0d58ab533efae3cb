"""Learn how things spread, and predict who is next."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `spreadcast --help` and light jobs skip the heavy libraries.
_HOMES = {
    "DataWarning": "errors",
    "DenseModel": "cascade.dense",
    "InputError": "errors",
    "benchmark": "evaluation.benchmark",
    "choose_seeds": "simulation.seeds",
    "evaluate": "evaluation.cascades",
    "evaluate_forecasts": "evaluation.forecasts",
    "evaluate_topics": "evaluation.topics",
    "fetch_dataset": "readers.datasets",
    "fit": "cascade.registry",
    "fit_topics": "topic.api",
    "learn_graph": "simulation.learning",
    "list_datasets": "readers.datasets",
    "load": "loading",
    "read_cascades": "readers.events",
    "read_graph": "readers.graphs",
    "read_network": "readers.networks",
    "read_papers": "readers.papers",
    "register": "cascade.registry",
    "simulate": "simulation.spread",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spreadcast' has no attribute {name!r}")
    return getattr(import_module(f"spreadcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
