"""Learn how things spread, and predict who is next."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `spreadcast --help` and light jobs skip the heavy libraries.
_EXPORTS = {
    "cascade.dense": "DenseModel",
    "cascade.registry": "fit register",
    "errors": "DataWarning InputError",
    "evaluation.benchmark": "benchmark",
    "evaluation.cascades": "evaluate run_trials",
    "evaluation.forecasts": "backtest_forecasts evaluate_forecasts",
    "evaluation.topics": "backtests evaluate_topics",
    "loading": "load",
    "readers.datasets": "fetch_dataset list_datasets",
    "readers.events": "read_cascades",
    "readers.graphs": "read_graph",
    "readers.networks": "read_network",
    "readers.papers": "read_papers",
    "report.cascade_plots": "plot_growth plot_next_users plot_paths",
    "report.evaluation_plots": "plot_accuracy_by_position plot_calibration plot_hits "
    "plot_size_forecasts",
    "report.simulation_plots": "plot_gains plot_sizes plot_spread",
    "report.topic_plots": "plot_adopters plot_f_score plot_flow plot_path_shares "
    "plot_precision_recall",
    "simulation.learning": "learn_graph",
    "simulation.seeds": "choose_seeds",
    "simulation.spread": "simulate",
    "topic.model": "fit_topics",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spreadcast' has no attribute {name!r}")
    return getattr(import_module(f"spreadcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
