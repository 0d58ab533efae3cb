"""A benchmark grid: its TOML, checked in full before anything runs."""

import itertools
import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from spreadcast.cascade import registry
from spreadcast.data.cascades import Cascades
from spreadcast.data.papers import Papers
from spreadcast.data.splits import PROTOCOLS
from spreadcast.errors import InputError, check_choice
from spreadcast.evaluation.significance import METRICS, RANKING_METRICS
from spreadcast.files import PathLike
from spreadcast.readers.text import read_text
from spreadcast.settings import build_settings, setting_names, share_settings

TOPIC_METRICS = ("average_precision", "f1", "precision", "recall", "roc_auc", "tp", "fp", "fn")
_KEYS = (
    "title", "data", "models", "protocols", "topics", "years",
    "rng", "settings", "sweep", "metrics", "reference",
)  # fmt: skip
_SPELLINGS = {key.removesuffix("s"): key for key in _KEYS} | {"dataset": "data", "datasets": "data"}
_SPELLINGS |= {"seed": "rng", "seeds": "rng"}
_MOST_RUNS = 100_000
_KINDS = {str: "text in quotes", int: "whole numbers from 0 up"}


@dataclass(frozen=True)
class Variant:
    """A model under one choice of settings: as `given`, and in `full` with every default."""

    label: str
    model: str
    given: dict[str, Any]
    full: dict[str, Any]


@dataclass(frozen=True)
class Grid:
    """Every combination of `data`, `conditions`, `variants` and `rng` is a run.

    Attributes:
        data: by name, each one's `path` and the reader's options.
        folder: where relative paths start.
        conditions: protocols or, where there are `topics`, years.
        metrics: the columns of its tables. The first is tested.
        reference: the label of the variant that the others are tested against.
    """

    title: str
    data: dict[str, dict[str, Any]]
    folder: Path
    conditions: list[Any]
    topics: list[str]
    variants: list[Variant]
    rng: list[int]
    metrics: list[str]
    reference: str


def read_grid(source: PathLike | Mapping[str, Any], **changes: Any) -> Grid:
    """Read a TOML file, or a dict with the same keys. `changes` replace keys of the grid.

    Changed `settings` are added to the grid's own. Changed `data` and `models` keep the grid's
    entries of those names.
    """
    in_file = not isinstance(source, Mapping)
    text = "" if isinstance(source, Mapping) else read_text(source)
    try:
        entries = source if isinstance(source, Mapping) else tomllib.loads(text)
        folder = Path(str(source)).parent if in_file else Path()
        return _build(_with_usual_keys(entries), _with_usual_keys(changes), folder)
    except tomllib.TOMLDecodeError as error:
        hint = " Text needs straight quotes around it." if "Invalid value" in str(error) else ""
        raise InputError(f"{source} is not valid TOML: {error}.{hint}") from None
    except InputError as error:
        raise InputError(f"{source if in_file else 'The grid'}: {error}") from None


def model_class(name: str, for_topics: bool) -> Any:
    if for_topics:
        from spreadcast.topic.registry import model_class as topic_model_class

        return topic_model_class(name)
    return registry.model_class(name)


def _with_usual_keys(entries: Mapping[str, Any]) -> dict[str, Any]:
    usual: dict[str, Any] = {}
    for key, value in entries.items():
        name = _SPELLINGS.get(key.lower(), key.lower())
        check_choice("key", name, _KEYS)
        if name in usual:
            raise InputError(f"`{name}` is given twice, once as `{key}`.")
        if value is not None:
            usual[name] = value
    return usual


def _build(entries: dict[str, Any], changes: dict[str, Any], folder: Path) -> Grid:
    own, entries = entries, entries | changes
    topics = _distinct(entries, "topics", str) if "topics" in entries else []
    stray = "protocols" if topics else "years"
    if stray in entries:
        raise InputError("`protocols` are for cascades; `topics` and `years` go together.")
    if topics:
        conditions = _distinct(entries, "years", int)
    else:
        conditions = _distinct({"protocols": "forward"} | entries, "protocols", str)
        for protocol in conditions:
            check_choice("protocol", protocol, PROTOCOLS)
    usual_metrics = TOPIC_METRICS[:4] if topics else RANKING_METRICS
    metrics = _distinct({"metrics": usual_metrics} | entries, "metrics", str)
    for metric in metrics:
        check_choice("metric", metric, TOPIC_METRICS if topics else METRICS)
    rng = _distinct({"rng": 0} | entries, "rng", int)
    data = _data(own, changes)
    for name, entry in data.items():
        if isinstance(entry["path"], list) and not topics:
            raise InputError(f"Data {name} lists several paths. A log is one file or one folder.")
    variants = _variants(own, changes, bool(topics), len(data) * len(conditions) * len(rng))
    labels = [variant.label for variant in variants]
    reference = str(entries.get("reference", labels[0]))
    if "models" in changes and "reference" not in changes and reference not in labels:
        reference = labels[0]
    check_choice("reference", reference, labels)
    title = str(entries.get("title", ""))
    return Grid(title, data, folder, conditions, topics, variants, rng, metrics, reference)


def _listed(entries: Mapping[str, Any], key: str) -> list[Any]:
    value = entries.get(key, [])
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError(f"`{key}` needs at least one value. It goes above any [table] heading.")
    return values


def _distinct(entries: Mapping[str, Any], key: str, kind: type) -> list[Any]:
    values = _listed(entries, key)
    for value in values:
        if type(value) is not kind or (kind is int and value < 0):  # type: ignore[operator]
            raise InputError(f"`{key}` takes {_KINDS[kind]}, not {value!r}.")
    return list(dict.fromkeys(value.strip() if kind is str else value for value in values))


def _table(entries: Mapping[str, Any], key: str) -> dict[str, Any]:
    table = entries.get(key, {})
    if not isinstance(table, Mapping):
        raise InputError(f"`{key}` is a table, such as {{ epochs = 5 }}, not {table!r}.")
    return {name.strip().replace("-", "_"): value for name, value in table.items()}


def _data(own: dict[str, Any], changes: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if "data" not in changes:
        return _named_data(_listed(own, "data"))
    known = _named_data(_listed(own, "data")) if "data" in own else {}
    chosen = _named_data(_listed(changes, "data"))
    for name, entry in chosen.items():
        path = entry["path"]
        if list(entry) == ["path"] and isinstance(path, str | Path):
            # A path that the caller gives starts at the caller's folder, not at the grid's.
            here = {"path": Path(path).absolute()} if Path(path).exists() else entry
            chosen[name] = known.get(name, here)
    return chosen


def _named_data(entries: Sequence[Any]) -> dict[str, dict[str, Any]]:
    named = {}
    for number, given in enumerate(entries, 1):
        entry = dict(given) if isinstance(given, Mapping) else {"path": given}
        path = entry.setdefault("path", entry.get("name"))
        if not (_is_data(path) and _is_data(entry.get("follows", path))):
            raise InputError(f"`data` takes names and paths, or tables with a `path`: {given!r}.")
        name = str(entry.pop("name", path if isinstance(path, str | Path) else f"data {number}"))
        if name in named:
            raise InputError(f"Two `data` entries are called {name!r}. Give each its own `name`.")
        named[name] = entry
    return named


def _is_data(value: Any) -> bool:
    """Whether it is a name, a path, a list of those, a frame or data already read."""
    if isinstance(value, str | list):
        return bool(value) and (isinstance(value, str) or all(map(_is_data, value)))
    return isinstance(value, Path | Cascades | Papers) or hasattr(value, "columns")


def _model_entries(entries: Sequence[Any]) -> list[dict[str, Any]]:
    tables = [dict(entry) if isinstance(entry, Mapping) else {"model": entry} for entry in entries]
    for table in tables:
        for key in table:
            check_choice("key of a model", key, ("model", "label", "settings", "sweep"))
        if not isinstance(table.get("model"), str):
            raise InputError(f"`models` takes names, or tables with a `model`, not {table}.")
    return tables


def _variants(
    own: dict[str, Any], changes: dict[str, Any], for_topics: bool, runs_each: int
) -> list[Variant]:
    entries = _model_entries(_listed(own | changes, "models"))
    settings = _table(own, "settings") | _table(changes, "settings")
    sweep = _table(own | changes, "sweep")
    sweep = {key: sweep[key] for key in sweep if key not in _table(changes, "settings")}
    known = (
        _model_entries(_listed(own, "models")) if "models" in changes and "models" in own else []
    )
    kinds = {e["model"]: model_class(e["model"], for_topics).Settings for e in known}
    if known:
        entries = [kept for entry in entries for kept in _entries_like(entry, known)]
    kinds |= {e["model"]: model_class(e["model"], for_topics).Settings for e in entries}
    for key in (settings | sweep).keys() & set(_KEYS) - {*_all_names(kinds)}:
        raise InputError(f"`{key}` is no setting. Move it above the first [table] heading.")
    shared, swept = share_settings(kinds, settings), share_settings(kinds, sweep)
    variants: dict[str, Variant] = {}
    for entry in entries:
        model, fixed = entry["model"], _table(entry, "settings")
        choices = {key: values for key, values in swept[model].items() if key not in fixed}
        choices |= _table(entry, "sweep")
        choices = {key: _listed(choices, key) for key in choices}
        if (len(variants) + math.prod(map(len, choices.values()))) * runs_each > _MOST_RUNS:
            raise InputError(f"That is over {_MOST_RUNS:,} runs. Sweep fewer settings at once.")
        for values in itertools.product(*choices.values()):
            chosen = dict(zip(choices, values, strict=True))
            label = _label(entry, chosen if "label" in entry else fixed | chosen)
            if label in variants:
                raise InputError(f"Two models are called {label!r}. Give each its own `label`.")
            given = shared[model] | fixed | chosen
            try:
                full = asdict(build_settings(kinds[model], given))
            except InputError as error:
                hint = (
                    " To try several values, use `sweep`."
                    if list in map(type, given.values())
                    else ""
                )
                raise InputError(f"{label}: {error}{hint}") from None
            variants[label] = Variant(label, model, given, full)
    return list(variants.values())


def _all_names(kinds: Mapping[str, Any]) -> list[str]:
    return [name for kind in kinds.values() for name in setting_names(kind)]


def _entries_like(entry: dict[str, Any], known: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a bare name, the grid's entries that go by it; otherwise the entry itself."""
    alike = [other for other in known if other.get("label", other["model"]) == entry["model"]]
    return alike if alike and list(entry) == ["model"] else [entry]


def _label(entry: dict[str, Any], shown: dict[str, Any]) -> str:
    pairs = [f"{key}={_as_typed(value)}" for key, value in shown.items()]
    return str(entry.get("label", entry["model"])) + (f" ({', '.join(pairs)})" if pairs else "")


def _as_typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
