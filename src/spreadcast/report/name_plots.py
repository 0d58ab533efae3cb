"""The two kinds of plot that are made of names: bars, and ties between two columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from spreadcast.report.drawing import BLUE, INK, MUTED, add_legend, new_plot, say_empty
from spreadcast.report.names import wrapped
from spreadcast.words import percent

_LINE = 0.175  # inches


def named_bars(
    title: str,
    x: str,
    names: Sequence[str],
    values: Sequence[float],
    show: Callable[[float], str] = percent,
    remarks: Sequence[str] | None = None,
) -> Figure:
    """A bar for each name, the first on top, with its value and perhaps a remark below it."""
    labels = [wrapped(name, 18) for name in names]
    below = [wrapped(remark, 38, 5) for remark in remarks] if remarks else [[] for _ in names]
    heights = [max(len(a), len(b) + 1) + 0.6 for a, b in zip(labels, below, strict=True)]
    figure, axes = new_plot(title, x, height=0.7 + _LINE * max(sum(heights), 4))
    if not len(names):
        say_empty(axes, "Nothing to show")
        return figure
    longest, tops = max(values) or 1, np.cumsum([0, *heights[:-1]])
    for top, label, value, remark in zip(tops, labels, values, below, strict=True):
        axes.barh(top, value, 0.9, color=BLUE)
        axes.text(value + 0.02 * longest, top, show(value), va="center", color=MUTED)
        _write_lines(axes, -0.03 * longest, top, label, ha="right")
        _write_lines(axes, 0, top + 1.05, remark, size=9, color=MUTED, in_layout=False)
    axes.set(xlim=(0, 1.25 * longest), ylim=(sum(heights) - 0.7, -0.8), xticks=[], yticks=[])
    axes.spines["bottom"].set_visible(False)
    return figure


class Tie(NamedTuple):
    source: str
    target: str
    kind: str
    strength: float = 0.5  # from 0 to 1


def tie_diagram(
    title: str,
    headings: tuple[str, str],
    targets: Sequence[str],
    ties: Sequence[Tie],
    colours: Mapping[str, str],
) -> Figure:
    """Sources on the left, `targets` in their order on the right, and a curve for each tie."""
    places: dict[str, list[int]] = {}
    for tie in ties:
        places.setdefault(tie.source, []).append(targets.index(tie.target))
    # Each source sits level with its targets, so that few curves cross.
    sides = [sorted(places, key=lambda source: np.mean(places[source]).item()), targets]
    labels = [[wrapped(name, 17) for name in side] for side in sides]
    heights = [np.array([len(label) + 0.45 for label in side]) for side in labels]
    total = max(*(side.sum() for side in heights), 6)
    figure, axes = new_plot(title, height=0.6 + _LINE * total)
    if not ties:
        say_empty(axes, "No direct ties")
        return figure
    level: list[dict[str, float]] = []
    for x, (side, lines, height) in enumerate(zip(sides, labels, heights, strict=True)):
        height = height * total / height.sum()
        level.append(dict(zip(side, height.cumsum() - height / 2, strict=True)))
        axes.plot([x] * len(side), [*level[x].values()], "o", color=INK, mfc=(INK, "white")[x],
                  markersize=6.5, clip_on=False, zorder=3)  # fmt: skip
        edge, align = (-0.05, "right") if x == 0 else (1.05, "left")
        for y, label in zip(level[x].values(), lines, strict=True):
            _write_lines(axes, edge, y - (len(label) - 1) / 2, label, ha=align, size=10)
        axes.text(0.5 + 0.16 * (2 * x - 1), -0.7, headings[x], ha=align, color=MUTED, size=10)
    for tie in ties:
        start, end = level[0][tie.source], level[1][tie.target]
        curve = Path(
            [(0, start), (0.5, start), (0.5, end), (1, end)], [Path.MOVETO, *[Path.CURVE4] * 3]
        )
        width = 0.7 + 2 * tie.strength
        axes.add_patch(PathPatch(curve, fill=False, color=colours[tie.kind], lw=width, alpha=0.7))
    axes.set(xlim=(0, 1), ylim=(total, -0.5), xticks=[], yticks=[])
    axes.set_axis_off()
    used = [kind for kind in colours if any(tie.kind == kind for tie in ties)]
    add_legend(axes, [Line2D([], [], color=colours[kind], label=kind) for kind in used])
    return figure


def _write_lines(axes: Axes, x: float, y: float, lines: list[str], **style: Any) -> None:
    """A text for each line, which keeps them aligned in whatever font a browser takes."""
    for place, line in enumerate(lines):
        axes.text(x, y + place, line, va="center", **style)
