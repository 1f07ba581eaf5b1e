"""A matrix with a row for each pair of a site and a facility."""

import numpy as np
import polars as pl

from facloc.errors import listing, quoted
from facloc.read.cells.headers import no_header
from facloc.read.cells.numbers import looks_numeric
from facloc.read.cells.table import Table, shown
from facloc.read.meanings.faults import Fault, blank_cells, usable_rows
from facloc.read.meanings.ids import ids_of
from facloc.read.meanings.matrix.grid import Grid, check_size, positions
from facloc.read.meanings.matrix.lengths import read_lengths
from facloc.read.meanings.matrix.long_columns import LongColumns


def read_long(table: Table, columns: LongColumns, study_ids: pl.Series, is_distance_named: bool) -> Grid:
    if looks_numeric(columns.distance) and shown(columns.site) in study_ids:
        raise no_header(table.label)
    lengths = read_lengths(table, [columns.distance], columns.site)
    table, values = lengths.table, lengths.values[:, 0]
    usable_rows(table, [blank_cells(table, columns.facility, "the facility")], None, None)
    origins, ends = ids_of(table, columns.site), ids_of(table, columns.facility)
    site_ids, facility_ids = origins.unique(maintain_order=True), ends.unique(maintain_order=True)
    check_size(table, max(len(site_ids), len(study_ids)) * len(facility_ids))
    pairs = positions(origins, site_ids), positions(ends, facility_ids)
    distances = np.full((len(site_ids), len(facility_ids)), np.inf)
    distances[pairs] = values
    what = "a pair is given again later with another distance"
    usable_rows(table, [Fault(distances[pairs] != values, what, "Keep one", columns.distance)], columns.site, None)
    notes: tuple[str, ...] = ()
    if columns.other_measures and not is_distance_named:
        others = listing([quoted(shown(column)) for column in columns.other_measures], last="or")
        notes = (f"Distances are {quoted(columns.distance)} of {table.label}, not {others}; see --matrix-distance.",)
    return Grid("long", site_ids, facility_ids, distances, lengths.in_minutes, notes, columns.could_turn)
