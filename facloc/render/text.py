"""Pages as plain, untruncated text and as Markdown."""

import re

from rich.cells import cell_len

from facloc.errors import inert
from facloc.render.page import Grid, Line, Page


def as_plain(page: Page) -> str:
    return joined([(block, _plain_grid(block) if isinstance(block, Grid) else inert(block.text)) for block in page])


def joined(drawn: list[tuple[Grid | Line, str]]) -> str:
    """Grids have a blank line above and below; sentences run on."""
    parts: list[str] = []
    for (block, text), (before, _) in zip(drawn, [drawn[0], *drawn], strict=False):
        apart = parts and (isinstance(block, Grid) or isinstance(before, Grid))
        parts.append("\n" * bool(apart) + text + "\n")
    return "".join(parts)


def _plain_grid(grid: Grid) -> str:
    names = [[inert(line) for line in name.split("\n")] for name in grid.header]
    depth = max(map(len, names))
    header = list(zip(*([""] * (depth - len(name)) + name for name in names), strict=True))
    rows = [[inert(cell) for cell in row] for row in grid.rows]
    widths = [max(map(cell_len, column)) for column in zip(*header, *rows, strict=True)]
    lines = [inert(grid.title)] if grid.title else []
    for row in (*header, ["-" * width for width in widths], *rows):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + gaps[i] if i in grid.words else gaps[i] + cell for i, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def as_markdown(page: Page) -> str:
    blocks = []
    for block in page:
        if isinstance(block, Line):
            pattern = {"title": "## {}", "strong": "**{}**"}.get(block.tone, "{}")
            blocks.append(pattern.format(re.sub(r"^(\d*)([-+.)])", r"\1\\\2", _escaped(block.text))))
            continue
        blocks += [f"### {_escaped(block.title)}"] if block.title else []
        header = [_escaped(name.replace("\n", " ")) for name in block.header]
        rule = [":--" if i in block.words else "--:" for i in range(len(header))]
        rows = [header, rule, *([_escaped(cell) for cell in row] for row in block.rows)]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", inert(text))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An empty comment keeps forges from making mentions and links out of names.
    return re.sub(r"@|:(?=//)|(?<=www)\.", r"\g<0><!-- -->", text)
