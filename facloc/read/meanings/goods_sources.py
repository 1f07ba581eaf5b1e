"""The table of sources: where the goods come from, their shares and their own rates."""

from dataclasses import replace

import numpy as np

from facloc import values
from facloc.arrays import Floats
from facloc.errors import amount, listing, quoted
from facloc.model.sources import Sources
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import is_identifier, terms, words_of
from facloc.read.meanings.coordinates import locate
from facloc.read.meanings.facilities import PlaceReader
from facloc.read.meanings.faults import Fault, negatives, usable_rows

MOST_SOURCES = 200
_TELLING_WORDS = set(terms("share % percent cost costs rate price inbound handling freight capacity supply limit"))
_KEYS = ("share", "inbound_rate")
_ROUNDED_SHARES = 0.0011  # Three thirds typed as 33.3% are a whole.
NO_COORDINATES = "Add coordinates, or give each candidate's inbound cost per unit in a handling_cost column instead."


def with_geometry_of_sources(reader: PlaceReader) -> PlaceReader:
    """Where the sites have no coordinates, the sources say whether the study is on the plane or the globe."""
    settings = reader.settings
    table = reader.table(settings.sources, settings.origin("sources"), _KEYS)
    located = locate(table, {})
    if located is None:
        raise table.error(f"the sources have no coordinates. {NO_COORDINATES}")
    return replace(reader, sites=replace(reader.sites, globe=located.globe), keeps_coordinates=True)


def read_sources(reader: PlaceReader) -> Sources:
    settings = reader.settings
    reader = replace(reader, matrix=None)
    table, groups = reader.groups(settings.sources, settings.origin("sources"), "S", keys=_KEYS)
    places = next(iter(groups.values()))
    assert places.coordinates is not None
    if len(table) > MOST_SOURCES or len(groups) > 1:
        raise table.error(f"more than {MOST_SOURCES} sources, or a k column; keep one row for each main source.")
    _account_for_unused(table, reader)
    return Sources(tuple(places.ids), places.coordinates, _rates(table, settings.inbound_rate), _shares(table))


def _account_for_unused(table: Table, reader: PlaceReader) -> None:
    located = reader.located(table)
    used = {*map(table.find, _KEYS), *(located.columns.values() if located else [])}
    unused = [c for c in table.frame.columns if c not in used and table.has_amounts(c) and not is_identifier(c)]
    for column in unused:
        if _TELLING_WORDS & set(words_of(column)) or table.sample(column)[0].endswith("%"):
            raise table.error(
                f"{quoted(shown(column))} would have no part in the cost. A source has only a share and an "
                "inbound_rate, per unit of demand and distance, and no limit; rename the column or delete it."
            )
    if unused:
        reader.notes.append(
            f"In {table.label}, {listing([quoted(shown(c)) for c in unused])} had no part in the answer."
        )


def _rates(table: Table, default: float | None) -> Floats:
    column = table.find("inbound_rate")
    if column is None:
        if default is None:
            raise table.error("sources need an inbound_rate; set one, or give each source its own.")
        return np.full(len(table), default)
    rates = np.where(table.blanks(column), np.nan if default is None else default, table.numbers(column))
    fix = "Write a number, or leave the cell blank and set inbound_rate"
    usable_rows(
        table,
        [Fault(np.isnan(rates), "the inbound rate is missing", fix, column), negatives(rates, column)],
        None,
        None,
    )
    return rates


def _shares(table: Table) -> Floats | None:
    column = table.find("share")
    if column is None or table.is_blank(column):
        return None
    shares = np.array([_share(table.cell(column, row)) for row in range(len(table))])
    fix = "Give every source a share such as 60%, or none of them"
    unread = Fault(np.isnan(shares), f"{quoted(shown(column))} is blank or not a share", fix, column)
    usable_rows(table, [unread, negatives(shares, column)], None, None)
    has_percent_sign = any(table.cell(column, row).endswith("%") for row in range(len(table)))
    total = shares.sum() / (100 if shares.max() > 1 and not has_percent_sign else 1)
    if abs(total - 1) > _ROUNDED_SHARES:
        raise table.error(f"the shares add up to {amount(100 * total)}%, not 100%; correct them, or remove them all.")
    return shares / shares.sum()


def _share(cell: str) -> float:
    try:
        return values.number_or_percent(cell)
    except ValueError:
        return np.nan
