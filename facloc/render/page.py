"""A result as people read it, before any format: headings, sentences and grids of text."""

from collections.abc import Sequence
from math import floor, log10

from facloc.records import record


@record
class Grid:
    """`words` are the positions of the columns that hold text; the others hold figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Sequence[int] = ()
    marked: Sequence[int] = ()  # Rows to stand out.
    muted: Sequence[int] = ()
    folded: "Sequence[Grid | Line] | None" = None  # What to show instead where this would fill the screen.


@record
class Line:
    text: str
    tone: str = "plain"  # Or title, quiet, strong, warning.


Page = list[Grid | Line]


def decimals_for(values: Sequence[float | None], digits: int = 4) -> int:
    """The decimal places that show the smallest of these figures to `digits` digits, within reason."""
    sizes = [abs(value) for value in values if value]
    if not sizes:
        return 0
    return min(max(digits - 1 - floor(log10(max(min(sizes), max(sizes) / 100))), 0), 12)


def aligned(values: Sequence[float | None], digits: int = 4, trim: bool = False) -> list[str]:
    """Figures with a common number of decimals. With `trim`, whole numbers get none."""
    known = [value for value in values if value is not None]
    places = 0 if trim and all(abs(value - round(value)) < 1e-9 for value in known) else decimals_for(known, digits)
    return [
        "" if value is None else f"{value:.4g}" if abs(value) >= 1e15 else f"{value:z,.{places}f}" for value in values
    ]


def percent(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}z,.1%}"


def grid_of(
    title: str, columns: Sequence[tuple[str, Sequence[str]]], words: Sequence[str] = (), **more: object
) -> Grid:
    """A grid from named columns, without those that are empty."""
    kept = [(name, cells) for name, cells in columns if any(cells)]
    rows = list(zip(*(cells for _, cells in kept), strict=True))
    positions = [index for index, (name, _) in enumerate(kept) if name in words]
    return Grid(title, [name for name, _ in kept], rows, positions, **more)  # type: ignore[arg-type]
