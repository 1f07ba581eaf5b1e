"""The error that users can fix, and the wording that messages share."""

import difflib
import re
from collections.abc import Iterable, Sequence

# Characters that steer a terminal, break a line or turn the direction of writing.
CONTROLS = [chr(code) for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))]
# Spreadsheets skip leading spaces, and some take full-width signs. The pattern is for polars.
FORMULA_START = r"[\s\p{Cf}]*[=+@＝＋＠－-]"
_CONTROLS = re.compile(f"[{''.join(CONTROLS)}\ud800-\udfff]")


class InputError(ValueError):
    """Bad input or usage. The message names the place, the cause and the fix."""


class WorkerError(RuntimeError):
    """A worker process died. The message says how."""


def inert(text: str) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal or break a line."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quoted(value: object) -> str:
    text = inert(str(value))
    return f"'{text if len(text) <= 40 else text[:39] + '…'}'"


def listing(items: Sequence[str], total: int | None = None, most: int = 5, last: str = "and") -> str:
    """'a, b and c', or 'a, b, c and 7 more'."""
    shown = list(items[:most])
    hidden = (len(items) if total is None else total) - len(shown)
    if hidden > 0:
        shown.append(f"{hidden:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def amount(value: float) -> str:
    """A number inside a sentence."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def rounded(value: float, digits: int = 4) -> str:
    """The same, to a few significant digits."""
    return amount(float(f"{value:.{digits}g}"))


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean ...?', or nothing where no known word is close."""
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=0.55)
    return f" Did you mean {quoted(close[0])}?" if close else ""
