"""What both layouts of a matrix come to, and how well a set of labels fits the sites."""

from __future__ import annotations

import polars as pl

from facloc.arrays import Floats, Ints
from facloc.read.cells.table import Table
from facloc.records import record
from facloc.values import MOST_PAIRS


@record
class Grid:
    """Distances by the matrix's own ids, which may be more or fewer than the study's."""

    form: str
    site_ids: pl.Series
    facility_ids: pl.Series
    distances: Floats  # (site ids, facility ids); inf is no route.
    in_minutes: bool
    notes: tuple[str, ...] = ()
    could_turn: bool = False  # Whether the facility ids would have done as the site ids too.
    margins: Table | None = None  # The facilities' own figures, with a row for each.


@record
class Fit:
    found: int  # Sites among the labels.
    missing: int  # Sites that are not.
    strays: int  # Labels that are no sites.

    @classmethod
    def of(cls, labels: pl.Series, site_ids: pl.Series) -> Fit:
        """`site_ids` are distinct."""
        distinct = labels.drop_nulls().unique()
        found = int(site_ids.is_in(distinct.implode()).sum())
        return cls(found, len(site_ids) - found, len(distinct) - found)

    @property
    def is_complete(self) -> bool:
        return not self.missing

    @property
    def is_exact(self) -> bool:
        return not self.missing and not self.strays


def check_size(table: Table, pairs: int) -> None:
    if pairs > MOST_PAIRS:
        raise table.error(f"more than {MOST_PAIRS:,} pairs of sites and facilities; merge sites or shorten the list.")


def positions(ids: pl.Series, distinct: pl.Series) -> Ints:
    """Where each id is among the distinct ones, or -1."""
    return ids.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=-1).to_numpy()
