"""Tables of facilities: existing ones, candidates, plans and starting positions."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from facloc.errors import InputError, listing, quoted
from facloc.model.arrays import Floats
from facloc.model.costs import Costs
from facloc.model.problem import Places, Rules
from facloc.read.cells.headers import ROLES, plain_name
from facloc.read.cells.table import Table, shown
from facloc.read.formats.sources import read_table
from facloc.read.meanings.coordinates import locate
from facloc.read.meanings.faults import Fault, negatives, not_numbers, totals_rows, usable_rows
from facloc.read.meanings.matrix import Matrix
from facloc.read.meanings.sites import AXES, SiteTable, find_id, ids_of, no_coordinates, numeric_columns
from facloc.settings import Origin, Settings

_OWN = ("plant_cost", "overhead", "capacity")
_INLINE_KEYS = {name for role in (*AXES, "id", *_OWN) for name in ROLES[role]}
_NO_BEARING = {"k", "near", "sites", "utilisation", "objectid", "fid", "index", *ROLES["demand"]}


@dataclass(frozen=True)
class PlaceReader:
    """Reads facilities in the terms of the sites: the same geometry, and the scenario's defaults."""

    settings: Settings
    sites: SiteTable
    matrix: Matrix | None
    costs: Costs
    rules: Rules
    notes: list[str] = field(default_factory=list)

    def groups(
        self, source: Any, origin: Origin, prefix: str, known: Places | None = None
    ) -> tuple[Table, dict[int | None, Places]]:
        """The facilities, by the table's k column if it has one. Rows with only an id are looked up in `known`."""
        if isinstance(source, list | tuple) and source and all(isinstance(item, str | int) for item in source):
            source = {"id": [str(item) for item in source]}
        given = [getattr(self.settings, axis) for axis in AXES]
        axes = ("lat", "lon") if self.sites.globe else ("x", "y")
        table = read_table(
            source, origin, self.settings, lambda names: numeric_columns(names, given, None), array_names=axes
        )
        strange = [column for column, name in table.names.items() if name not in _INLINE_KEYS]
        if table.row_word == "line" and strange:
            raise table.error(f"unknown key {quoted(strange[0])}; a row takes id, {listing([*axes, *_OWN])}.")
        table, places = self._places(table, prefix, known)
        counts = table.numbers(column) if (column := table.find("k")) else np.full(len(table), np.nan)
        if np.isnan(counts).any():
            return table, {None: places}
        return table, {int(k): places[counts == k] for k in np.unique(counts)}

    def one_group(self, source: Any, key: str, prefix: str) -> Places:
        table, groups = self.groups(source, self.settings.origin(key), prefix)
        if len(groups) > 1:
            raise table.error(f"it holds the options k = {listing(list(map(str, groups)))}; keep the rows of one k.")
        known = _INLINE_KEYS | _NO_BEARING | {plain_name(getattr(self.settings, axis) or "") for axis in AXES}
        unused = [quoted(shown(c)) for c, name in table.names.items() if name not in known and table.is_numeric(c)]
        if unused:
            self.notes.append(
                f"In {table.label}, {listing(unused)} had no part in the answer. A facility's own figures go in "
                f"columns called {listing(_OWN)}."
            )
        return next(iter(groups.values()))

    def _places(self, table: Table, prefix: str, known: Places | None) -> tuple[Table, Places]:
        present = set(table.names.values())
        named = {axis: name for axis in AXES if (name := getattr(self.settings, axis)) and plain_name(name) in present}
        located = locate(table, named if len(named) == 2 else {}, self.sites.globe)
        if located and self.sites.sites.coordinates is not None and located.globe != self.sites.globe:
            theirs, ours = ("lat/lon", "x/y") if located.globe else ("x/y", "lat/lon")
            raise table.error(f"it has {theirs} but the sites have {ours}; give both the same kind of coordinates.")
        id_column = find_id(table, None, list(located.columns.values()) if located else [])
        if id_column is None and (located is None or self.matrix):
            raise (
                no_coordinates(table, "Add them, or an id column")
                if not self.matrix
                else table.error("with a distance matrix, facilities need an id column that matches it.")
            )
        faults = [totals_rows(table, id_column, None), *(located.faults if located else [])]
        if located is None and id_column is not None:
            faults.append(
                Fault((table.text(id_column).fill_null("") == "").to_numpy(), "the id is blank", "Fill it in")
            )
        own = self.own_values(table, faults)
        keep = usable_rows(table, faults, id_column, None)[0]
        table = table.kept(keep)
        ids = ids_of(table, id_column, prefix).to_numpy()
        coordinates = located.values[:, keep] if located and self.sites.sites.coordinates is not None else None
        plant_cost, overhead, capacity = (values[keep] for values in own)
        places = Places(ids, np.full(len(ids), -1), plant_cost, overhead, capacity, coordinates)
        if coordinates is None:
            places = replace(places, coordinates=self._looked_up(table, places, known))
        return table, self.on_matrix(places, table.label)

    def own_values(self, table: Table, faults: list[Fault]) -> list[Floats]:
        """Each row's plant cost, overhead and capacity; the scenario's where a cell is blank."""
        own = []
        for role, default in zip(_OWN, (self.costs.plant_cost, self.costs.overhead, self.rules.capacity), strict=True):
            values, column = np.full(len(table), default), table.find(role)
            if column is not None:
                values = np.where(table.text(column).fill_null("") == "", default, table.numbers(column))
                faults += [not_numbers(values, column), negatives(values, column)]
            own.append(values)
        return own

    def _looked_up(self, table: Table, places: Places, known: Places | None) -> Floats | None:
        """Coordinates by id, from the known facilities or else from the sites."""
        sites = self.sites.sites
        if sites.coordinates is None:
            return None
        rows = sites.ids.is_in(list(places.ids)).arg_true().to_list()
        if self.matrix is not None:
            # A site that only shares a number with a facility is somewhere else.
            column = {name: index for index, name in enumerate(self.matrix.facility_ids)}
            rows = [row for row in rows if sites.ids[row] in column]
            rows = [row for row in rows if self.matrix.distances[row, column[sites.ids[row]]] == 0]
        found = {sites.ids[row]: sites.coordinates[:, row] for row in rows}
        if len(found) < len(rows) and not self.matrix:
            raise table.error("it has only ids, and several sites share one of them; add coordinates.")
        if known is not None and known.coordinates is not None:
            found |= dict(zip(known.ids, known.coordinates.T, strict=True))
        missing = [quoted(name) for name in places.ids if name not in found]
        if missing and not self.matrix:
            raise no_coordinates(table, f"Add them, since no site or candidate is called {listing(missing)}")
        return None if missing else np.array([found[name] for name in places.ids]).T

    def on_matrix(self, places: Places, label: str) -> Places:
        if self.matrix is None:
            return places
        column = {name: index for index, name in enumerate(self.matrix.facility_ids)}
        missing = [quoted(name) for name in places.ids if name not in column]
        if missing:
            raise InputError(
                f"{label}: {self.matrix.label} has no distances for {listing(missing)}; its facilities are "
                f"{listing(list(map(quoted, column)))}. Make the ids match."
            )
        return replace(places, distances=self.matrix.distances[:, [column[name] for name in places.ids]])

    def candidates(self) -> Places | None:
        source = self.settings.candidates
        if source is None:
            return None if self.matrix is None else self.one_group(self.matrix.facility_ids, "distances", "")
        if not (isinstance(source, str) and source == "sites"):
            return self.one_group(source, "candidates", "C")
        sites, table, faults = self.sites.sites, self.sites.table, list[Fault]()
        plant_cost, overhead, capacity = self.own_values(table, faults)
        if faults:
            usable_rows(table, faults, None, None)
        places = Places(
            sites.ids.to_numpy(), np.full(len(sites), -1), plant_cost, overhead, capacity, sites.coordinates
        )
        return self.on_matrix(places, table.label)
