"""Lengths of time as clocks, spreadsheets and route planners write them."""

import polars as pl

_AMOUNT = r"\d+(?:\.\d+)?"
_CLOCK = rf"^(?:(?<days>\d+) days?,? )?(?<hours>\d+):(?<minutes>[0-5]\d):(?<seconds>{_AMOUNT})$"
_SPELLED = (
    rf"^(?:pt?)?(?:(?<days>{_AMOUNT}) ?d(?:ays?)?[ t]*)?(?:(?<hours>{_AMOUNT}) ?h(?:ours?|rs?)? *)?"
    rf"(?:(?<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)? *)?(?:(?<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?$"
)
_METRES = rf"^{_AMOUNT} ?m$"
_MINUTES_IN = {"days": 1440, "hours": 60, "minutes": 1, "seconds": 1 / 60}
TWO_PART_CLOCK = r"^\d+:\d\d$"


def as_clock(seconds: float) -> str:
    """The text in which every format hands a duration on."""
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{'-' * (seconds < 0)}{hours}:{minutes:02}:{rest:06.3f}".removesuffix(".000")


def minutes_in(cells: pl.Series) -> pl.Series:
    """Null where a cell is no duration. 1:30 is none, as it could be 90 minutes or 90 seconds."""
    cell = pl.first().str.strip_chars().str.to_lowercase()
    readings = []
    for pattern in (_CLOCK, _SPELLED):
        parts = cell.str.extract_groups(pattern).struct
        amounts = [parts.field(unit).cast(pl.Float64) * size for unit, size in _MINUTES_IN.items()]
        readings.append(pl.when(pl.coalesce(amounts).is_not_null()).then(pl.sum_horizontal(amounts)))
    return (
        cells.to_frame().lazy().select(pl.when(~cell.str.contains(_METRES)).then(pl.coalesce(readings))).collect()[:, 0]
    )
