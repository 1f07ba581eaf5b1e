"""The sites' other columns: their own rates, the facility that serves them today, and their groups."""

import numpy as np
import polars as pl

from facloc.arrays import Floats, Ints
from facloc.errors import counted, listing, quoted
from facloc.model.places import Places
from facloc.read.cells.table import Table, shown
from facloc.read.meanings.faults import Fault, negatives, usable_rows
from facloc.read.meanings.ids import essence, ids_of
from facloc.records import record

MOST_GROUPS = 1000
_NO_GROUP = "(blank)"


@record
class Grouping:
    names: list[str]
    of_site: Ints


def rate_faults(table: Table, column: str, has_default: bool) -> list[Fault]:
    rates = table.numbers(column)
    missing = np.isnan(rates) & ~(table.blanks(column) & has_default)
    fix = "Write a number, or leave the cell blank and set transport_rate"
    return [Fault(missing, f"{quoted(shown(column))} is blank or not a number", fix, column), negatives(rates, column)]


def tariff_of(demand: Floats, rates: Floats | None, has_min_charge: bool) -> Floats | None:
    """As `Sites.tariff` has it."""
    if rates is None and not has_min_charge:
        return None
    rates = np.full(len(demand), np.nan) if rates is None else rates
    trips = np.divide(1, demand, out=np.zeros(len(demand)), where=demand > 0)
    return np.stack([np.nan_to_num(rates), np.isnan(rates), trips])


def flows_today(table: Table, column: str, id_column: str | None, existing: Places) -> tuple[Ints, list[str]]:
    """Each site's facility by its position among the existing ones, or -1 where the cell is blank."""
    blank = table.blanks(column)
    names = ids_of(table, column)
    known = [(name, essence(name)) for name in existing.ids]

    def position(name: str) -> int:
        exact = [at for at, (other, _) in enumerate(known) if other == name]
        found = exact or [at for at, (_, other) in enumerate(known) if other == essence(name)]
        # A depot typed as 'Reno, NV' is Reno in the orders.
        found = found or [at for at, (other, _) in enumerate(known) if essence(other.split(",")[0]) == essence(name)]
        return found[0] if len(found) == 1 else -1

    positions = {name: position(name) for name in names.filter(~blank).unique().head(MOST_GROUPS + len(known))}
    flows = np.where(blank, -1, names.replace_strict(positions, default=-1, return_dtype=pl.Int64).to_numpy())
    what = f"{quoted(shown(column))} does not name one existing facility"
    fix = f"They are {listing([quoted(name) for name in existing.ids])}; correct the cells, or add it to existing"
    usable_rows(table, [Fault((flows < 0) & ~blank, what, fix, column)], id_column, None)
    sites = counted(int(blank.sum()), "site")
    note = f"{quoted(shown(column))} is blank for {sites}, so today has them at their cheapest facility."
    return flows, [note] * bool(blank.any())


def grouping(table: Table, column: str) -> Grouping:
    cells = table.text(column).fill_null("").replace("", _NO_GROUP)
    # Spellings that differ only in letter case are one group, under the first of them.
    cells = cells.to_frame().select(pl.first().first().over(pl.first().str.to_lowercase())).to_series()
    names = cells.unique().sort()
    if len(names) > MOST_GROUPS:
        raise table.error(
            f"{quoted(shown(column))} has {len(names):,} values, and --by takes {MOST_GROUPS:,}; name a column of "
            "regions or segments, or use --assignments for each site."
        )
    if table.is_numeric(column):
        names = names.gather(names.cast(pl.Float64, strict=False).arg_sort(nulls_last=True))
    return Grouping(names.to_list(), cells.replace_strict(names, pl.int_range(len(names), eager=True)).to_numpy())
