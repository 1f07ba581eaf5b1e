"""Pages for a terminal: coloured, fitted to its width, with long lists folded away."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from facloc.errors import inert
from facloc.render.page import Grid, Page
from facloc.render.text import joined

_STYLES = {"plain": "", "title": "bold", "quiet": "dim", "strong": "bold green", "warning": "yellow"}


def for_terminal(page: Page) -> str:
    console = Console(force_terminal=True)
    shown = [part for block in page for part in (block.folded if isinstance(block, Grid) and block.folded else [block])]
    drawn = []
    for block in shown:
        with console.capture() as capture:
            # Text objects keep users' brackets from being read as markup.
            console.print(
                _table(block, console) if isinstance(block, Grid) else Text(inert(block.text), _STYLES[block.tone])
            )
        drawn.append((block, capture.get().rstrip("\n")))
    return joined(drawn)


def _table(grid: Grid, console: Console) -> Table:
    widest = [
        max(len(line) for cell in column for line in cell.split("\n"))
        for column in zip(grid.header, *grid.rows, strict=True)
    ]
    roomy = sum(widest) + 3 * len(widest) <= console.width
    table = Table(
        title=Text(inert(grid.title), "bold") if grid.title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1) if roomy else (0, 1, 0, 0) if sum(widest) + 2 * len(widest) <= console.width + 2 else 0,
        min_width=min(len(grid.title), console.width),
    )
    for position, name in enumerate(grid.header):
        words = position in grid.words
        heading = Text("\n".join(map(inert, name.split("\n"))))
        table.add_column(heading, justify="left" if words else "right", overflow="fold", no_wrap=not words and roomy)
    for position, row in enumerate(grid.rows):
        style = "bold green" if position in grid.marked else "dim" if position in grid.muted else ""
        table.add_row(*(Text(inert(cell)) for cell in row), style=style)
    return table
