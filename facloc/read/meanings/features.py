"""A numeric table for `cluster`."""

from collections.abc import Sequence

import numpy as np

from facloc.arrays import Floats, Mask
from facloc.read.cells.headers import Expected
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import is_identifier, plain_name
from facloc.read.formats.sources import read_table
from facloc.read.meanings.faults import not_numbers, usable_rows
from facloc.read.meanings.ids import find_id
from facloc.read.meanings.totals import totals_rows
from facloc.records import record
from facloc.settings import ClusterSettings, Origin


@record
class Features:
    """`values` is (columns, rows) for the `kept` rows of the whole `table`."""

    table: Table
    kept: Mask
    names: list[str]
    values: Floats
    id_column: str | None
    notes: list[str]


def _is_id(header: str) -> bool:
    return is_identifier(header) or plain_name(header) == "cluster"


def read_features(source: object, settings: ClusterSettings, as_typed: bool) -> Features:
    """`as_typed` keeps every cell's own text, for a table that will be written back."""

    def numeric(names: Sequence[str]) -> list[str]:
        return [] if as_typed else [name for name in names if not _is_id(name) and name != settings.id]

    wanted = [part.strip() for name in settings.columns or () for part in name.split(",")]
    table = read_table(source, Origin("table"), settings, Expected(numeric, wanted), settings.sheet, array_names=())
    if settings.columns is not None:
        typed = [
            name for item in settings.columns for name in ([item] if item in table.frame.columns else item.split(","))
        ]
        columns = list(dict.fromkeys(table.named(name.strip(), "--columns") for name in typed))
    else:
        named_id = table.find("id", settings.id)
        columns = [c for c in table.frame.columns if c != named_id and not _is_id(c) and table.is_numeric(c)]
    if not columns:
        raise table.error(f"no numeric columns among {table.column_list()}; name some with --columns.")
    id_column = find_id(table, settings.id, columns)
    values = np.stack([table.numbers(column) for column in columns])
    faults = [totals_rows(table, id_column, np.abs(values[0]), list(values[1:])), *map(not_numbers, values, columns)]
    kept, notes = usable_rows(table, faults, id_column, settings.skip_invalid)
    values = values if kept.all() else np.ascontiguousarray(values[:, kept])
    return Features(table, kept, [shown(column) for column in columns], values, id_column, notes)
