"""Numbers as a sentence says them."""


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
