"""Numbers and names as a sentence or a label says them."""

import unicodedata

from rich.cells import cell_len

from spreadcast.data.clock import SECONDS, Clock
from spreadcast.data.export import show_cell

_UNITS = {"day": SECONDS["d"], "hour": SECONDS["h"], "minute": SECONDS["min"]}


def percent(share: float) -> str:
    """Two significant digits, or more where that would round to 100%."""
    if 0 < share < 1e-5:
        return "under 0.001%"
    if 0.01 <= share < 0.0995 or 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{float(f'{100 * share:.2g}'):g}%"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def several(count: float, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
    return f"{number(count)} {noun if count == 1 else plural}"


def time_unit(clock: Clock, span: float) -> tuple[str, float]:
    """A unit that suits `span`, and its length on the clock."""
    if clock.seconds_per_unit is None:
        return "event" if clock.kind == "order" else "time unit", 1.0
    for unit, seconds in _UNITS.items():
        if span * clock.seconds_per_unit >= (2 if unit == "day" else 1) * seconds:
            return unit, seconds / clock.seconds_per_unit
    return "second", 1 / clock.seconds_per_unit


def duration(clock: Clock, span: float) -> str:
    unit, length = time_unit(clock, span)
    return several(float(f"{span / length:.2g}") if span < 10 * length else span / length, unit)


def quoted(name: str) -> str:
    """A user's text within a sentence. Tables hold the whole of a very long one."""
    return f"“{wrapped(name, 70, 1)[0]}”"


def wrapped(name: str, width: int, most_lines: int = 3) -> list[str]:
    """Lines of at most `width` cells, a Chinese character taking two.

    What does not fit loses its middle, since ids and addresses tend to differ at the end.
    """
    rest = unicodedata.normalize("NFC", show_cell(name))
    lines: list[str] = []
    while cell_len(rest) > width and len(lines) < most_lines - 1:
        line = _fitting(rest, width)
        gap = max(map(line.rfind, " /_-")) + 1
        lines.append(line[:gap] if 2 * gap > len(line) else line)
        rest = rest[len(lines[-1]) :]
    if cell_len(rest) > width:
        tail = _fitting(rest[::-1], width // 2)[::-1]
        rest = f"{_fitting(rest, width - 1 - cell_len(tail))}…{tail}"
    return [line.strip() for line in (*lines, rest)]


def _fitting(text: str, width: int) -> str:
    text = text[:width]
    while cell_len(text) > width:
        text = text[:-1]
    return text
