"""The look that all plots share, and the two kinds of plot that are made of names."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import Any, NamedTuple, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator, NullLocator

from spreadcast.report.words import percent, wrapped

P = ParamSpec("P")

INK, MUTED, GREY, RULE = "#1c2430", "#5b6675", "#9aa5b3", "#e4e8ee"
BLUE, ORANGE, GREEN = "#1f66c1", "#d9690f", "#12876f"
COLOURS = (BLUE, ORANGE, GREEN, "#9350b8", "#c9364d", "#1fa3c9", "#8a6d1c", "#e073b4", "#5f9e1e")

# One size serves both widths: a phone shows it as it is, and a laptop two abreast.
_WIDTH, _HEIGHT, _LINE = 4.6, 3.2, 0.175  # inches
_CJK_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "PingFang SC",
    "Hiragino Sans GB", "Microsoft YaHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimHei",
    "Droid Sans Fallback", "Arial Unicode MS", "Malgun Gothic",
)  # fmt: skip


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)],
        "font.size": 10.5,
        "text.parse_math": False,  # so that a name such as $x$ stays as it is
        "text.usetex": False,
        "text.color": INK,
        "axes.labelcolor": MUTED,
        "axes.edgecolor": GREY,
        "axes.facecolor": "white",
        "axes.axisbelow": True,
        **{f"axes.spines.{side}": False for side in ("left", "top", "right")},
        "figure.facecolor": "white",
        "figure.titlesize": 12,
        "figure.titleweight": "normal",
        "grid.color": RULE,
        "legend.frameon": False,
        "legend.fontsize": 10,
        "legend.handlelength": 1.5,
        "legend.handletextpad": 0.5,
        "legend.columnspacing": 1.2,
        "lines.linewidth": 2,
        "lines.markersize": 5,
    }


def styled(plot: Callable[P, Figure]) -> Callable[P, Figure]:
    """Build a figure in our look, and leave matplotlib's own settings as they were."""

    @wraps(plot)
    def draw(*arguments: P.args, **options: P.kwargs) -> Figure:
        with matplotlib.rc_context(_style()):
            return plot(*arguments, **options)

    return draw


def new_plot(title: str, x: str = "", y: str = "", height: float = _HEIGHT) -> tuple[Figure, Axes]:
    figure = Figure((_WIDTH, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.grid(axis="y")
    axes.tick_params(color=GREY, labelcolor=MUTED, left=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_short))
    return figure, axes


def _short(value: float, _: Any) -> str:
    """Such as 50k or 200M, since five long numbers do not fit along an axis."""
    return EngFormatter(sep="").format_eng(value) if abs(value) >= 1000 else f"{value:g}"


def as_counts(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def as_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))


def as_logarithmic(axes: Axes, name: str, low: float, high: float) -> None:
    """Give the axis `name`, x or y, a log scale that holds this range, with plain tick labels."""
    low, high = low / 1.3, high * 1.3
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)))
    for steps in ([1, 2, 5], [1, 3], [1]):
        ticks = np.outer(powers, steps).ravel()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if len(ticks) <= 5:
            break
    axis = getattr(axes, f"{name}axis")
    formatter = axis.get_major_formatter()
    axes.set(**{f"{name}scale": "log"})
    axis.set_ticks(ticks[:: 1 + len(ticks) // 6])
    axis.set_major_formatter(formatter)
    axis.set_minor_locator(NullLocator())
    axes.set(**{f"{name}lim": (low, high)})


def add_legend(axes: Axes, handles: Sequence[Any] | None = None) -> None:
    """Below the plot, where it hides no data."""
    handles = axes.get_legend_handles_labels()[0] if handles is None else handles
    longest = max((len(str(handle.get_label())) for handle in handles), default=0)
    columns = max(1, 56 // (longest + 6))
    figure: Any = axes.figure
    figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(handles) // columns))
    figure.legend(handles=handles, loc="outside lower center", ncols=columns)


def say_empty(axes: Axes, why: str) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, why, ha="center", va="center", color=MUTED, transform=axes.transAxes)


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
