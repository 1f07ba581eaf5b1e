"""Which row of a file holds the column names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from facloc.errors import InputError
from facloc.read.cells.numbers import looks_numeric
from facloc.read.cells.vocabulary import KNOWN_NAMES, plain_name
from facloc.records import record

HEAD_ROWS = 100
_NAMES_TO_WEIGH = 200  # Enough to tell a header from a title in a matrix of any width.
_TITLE_WIDTH = 0.6  # A row with fewer cells than this share of the usual is a title or a remark.
_PERIOD = re.compile(r"(19|20)\d\d([-./]?(0[1-9]|1[0-2]))?")
_POINT = re.compile(r"(SRID=\d+;\s*)?POINT\s*[ZM]*\s*\(|[(\[]?[-−]?\d+\.\d+\s*[,; ]\s*[-−]?\d+\.\d", re.IGNORECASE)

Row = Sequence[str]


@record
class Expected:
    """What the meaning of a table tells its format."""

    numeric: Callable[[Sequence[str]], Collection[str]]  # Picks the columns to read straight as numbers.
    named: Collection[str] = ()  # Column names that the user gave.
    ids_as_names: bool = False  # In a matrix, columns may be named by any number.


def find_header(head: Sequence[Row], expected: Expected, label: str) -> int:
    """The row of column names: above the data, as wide as they are, and with the most names that mean something."""
    widths = [_width(row) for row in head]
    if not any(widths):
        raise InputError(f"{label}: the file is empty; it needs a header such as id,x,y and a row per site.")
    counts = Counter(width for width in widths if width)
    usual = max(counts, key=lambda width: (counts[width] * width, width))
    wanted = KNOWN_NAMES | {plain_name(name) for name in expected.named}
    least = max(_TITLE_WIDTH * usual, min(2, usual))
    wide = [index for index, width in enumerate(widths) if width >= least]
    scores: dict[int, tuple[int, int]] = {}
    for position, index in enumerate(wide):
        row, below = head[index], [head[other] for other in wide[position + 1 :]]
        known = sum(plain_name(cell) in wanted for cell in row[:_NAMES_TO_WEIGH])
        has_header = any(width >= usual - 1 and (names or width >= usual) for names, width in scores.values())
        # A label and its value, such as 'Rows,3', can stand above a table of three columns.
        is_remark = widths[index] < usual - 1 or widths[index] == 2 < usual
        if is_remark and any(map(looks_numeric, row)) and not known:
            continue
        if not is_remark and _is_data(row, below, known, has_header, expected):
            break
        scores[index] = known, min(widths[index], usual)
    if not scores:
        raise no_header(label)
    return max(scores, key=lambda index: (*scores[index], -index))


def no_header(label: str) -> InputError:
    return InputError(
        f"{label}: no header row; the first row is data. Add a first line of column names, such as id,x,y."
    )


def _width(row: Row) -> int:
    """The filled cells. The blank corner above a column of row names counts as one."""
    filled = [bool(cell.strip()) for cell in row]
    return sum(filled) + (filled[:2] == [False, True] and sum(filled) > 1)


def _is_data(row: Row, below: Sequence[Row], known: int, has_header: bool, expected: Expected) -> bool:
    if any(_POINT.match(cell.strip()) for cell in row):
        return True
    numbers = [cell.strip() for cell in row if looks_numeric(cell)]
    if not numbers or _are_periods(numbers, below):
        return False
    if has_header:
        return known < 2
    if known or not row[0].strip():
        return False
    if not looks_numeric(row[0]) and (expected.ids_as_names or _start_with_numbers(below)):
        return False
    return len(numbers) >= _width(row) / 2


def _are_periods(numbers: Sequence[str], below: Sequence[Row]) -> bool:
    """Whether the numbers are different years or months, above rows that are not like that."""

    def periods(cells: Sequence[str]) -> bool:
        return len(set(cells)) == len(cells) and all(map(_PERIOD.fullmatch, cells))

    under = [cell.strip() for row in below[:1] for cell in row if looks_numeric(cell)]
    return periods(numbers) and not periods(under)


def _start_with_numbers(rows: Sequence[Row]) -> bool:
    return bool(rows) and all(looks_numeric(row[0]) for row in rows)
