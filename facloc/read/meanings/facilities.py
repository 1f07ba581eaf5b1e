"""Tables of facilities: existing ones, candidates, plans and starting positions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from facloc.arrays import Floats, Ints, Mask
from facloc.errors import InputError, counted, listing, quoted
from facloc.model.costs import Costs
from facloc.model.places import UNLISTED, Places
from facloc.model.problem import Rules, shared_figures
from facloc.read.cells.headers import Expected
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import ADDRESS_PARTS, ROLES, is_identifier, plain_name, terms
from facloc.read.formats.sources import read_table
from facloc.read.meanings.addresses import Addressed, address_columns, is_town_with_region, with_addresses
from facloc.read.meanings.at_sea import refuse_misreading
from facloc.read.meanings.coordinates import AXES, Located, locate, no_coordinates
from facloc.read.meanings.faults import Fault, blank_cells, usable_rows
from facloc.read.meanings.figures import OWN, figure_columns, own_figures, refuse_unused_money
from facloc.read.meanings.ids import find_id, ids_of, misspelt_pair
from facloc.read.meanings.lookup import are_all_known, looked_up, refuse_bare_list
from facloc.read.meanings.sites import SiteTable, numeric_columns
from facloc.read.meanings.totals import totals_rows
from facloc.records import record
from facloc.settings import TOWN_SIZE, Origin, Settings

if TYPE_CHECKING:
    from facloc.read.meanings.matrix import Matrix
    from facloc.read.roads import Roads

_NO_BEARING = {*terms("k near sites utilisation town_distance in_water"), *ROLES["demand"].names}


@record
class PlaceReader:
    """Reads facilities in the terms of the sites: the same geometry, and the scenario's defaults."""

    settings: Settings
    sites: SiteTable
    matrix: Matrix | None
    costs: Costs
    rules: Rules
    keeps_coordinates: bool  # Without them on the sites, only the way from the sources needs them.
    roads: Roads | None = None
    notes: list[str] = field(default_factory=list)

    def groups(
        self,
        source: Any,
        origin: Origin,
        prefix: str,
        known: Places | None = None,
        keys: Sequence[str] = OWN,
        is_built: bool = False,
    ) -> tuple[Table, dict[int | None, Places]]:
        """The facilities, by the table's k column if it has one. Rows with only an id are looked up in `known`.

        `keys` are what a row that is typed into a scenario may have beside its id and coordinates.
        """
        source = _split_ids(source, known, self.sites, self.matrix) if isinstance(source, list) else source
        return self._grouped(self.table(source, origin, keys), prefix, known, is_built)

    def one_group(self, source: Any, key: str, prefix: str, known: Places | None = None) -> Places:
        is_built = key == "existing"
        keys = [role for role in OWN if is_built or role != "closing_cost"]
        table, groups = self.groups(source, self.settings.origin(key), prefix, known, keys, is_built)
        if len(groups) > 1:
            raise table.error(f"it holds the options k = {listing(list(map(str, groups)))}; keep only one of them.")
        self._account_for_unused(table, is_built)
        return next(iter(groups.values()))

    def candidates(self) -> Places | None:
        source = self.settings.candidates
        if source is None:
            return None if self.matrix is None else self.one_group(self.matrix.facility_ids, "distances", "")
        if isinstance(source, str) and source == "sites":
            places = self._at_sites()
        elif isinstance(source, str):
            places = self._in_towns()
        else:
            places = self.one_group(source, "candidates", "C")
        if self.matrix is not None and not any(name in self.matrix.column_of for name in places.ids):
            raise self.matrix.lacks(list(places.ids), str(self.settings.origin("candidates")))
        return places

    def table(self, source: Any, origin: Origin, keys: Sequence[str]) -> Table:
        if isinstance(source, list | tuple) and source and all(isinstance(item, str | int) for item in source):
            source = {"id": [str(item) for item in source]}
        elif isinstance(source, list | tuple) and any(isinstance(item, str) for item in source):
            raise InputError(f"{origin}: the list mixes ids and rows; write each id as {{id: A}}.")
        given = [getattr(self.settings, axis) for axis in AXES]
        axes = ("lat", "lon") if self.sites.globe else ("x", "y")
        expected = Expected(lambda names: numeric_columns(names, given, None))
        table = read_table(source, origin, self.settings, expected, array_names=axes)
        allowed = _known_names(keys)
        strange = [column for column, name in table.names.items() if name not in allowed]
        if table.row_word == "line" and strange:
            address = ADDRESS_PARTS if self.sites.globe else ()
            takes = listing([*axes, *address, *keys], most=len(allowed))
            raise table.error(f"unknown key {quoted(strange[0])}; a row takes id, {takes}.")
        return table

    def _grouped(
        self, table: Table, prefix: str, known: Places | None, is_built: bool
    ) -> tuple[Table, dict[int | None, Places]]:
        located, addressed = self._placed(table, known)
        id_column = self._id_column(table, located, known)
        faults = [totals_rows(table, id_column, None, list(located.values) if located else [])]
        faults += located.faults if located else [blank_cells(table, id_column or "", "the id")]
        faults += self.roads.faults(located.values) if self.roads and located else []
        columns = figure_columns(table, self.costs, is_built)
        figures, figure_faults = self._figures(table, ids_of(table, id_column), columns, known, is_built)
        keep = usable_rows(table, faults + figure_faults, id_column, None)[0]
        self.notes.extend([addressed.note(table, keep)] if addressed else [])
        table = table.kept(keep)
        ids = ids_of(table, id_column, prefix)
        coordinates = located.values[:, keep] if located and self.keeps_coordinates else None
        if coordinates is None:
            coordinates = looked_up(table, ids.to_list(), self.sites, self.matrix, known, self.settings, self.notes)
        counts = table.numbers(column) if (column := table.find("k")) else np.full(len(table), np.nan)
        by_count = not np.isnan(counts).any()
        identity = [*([ids] if id_column else []), *([counts] if by_count else [])]
        identity += list(coordinates) if coordinates is not None and self.matrix is None else []
        fix = "Keep one row" + ("" if id_column or self.matrix else ", or give the two different ids")
        usable_rows(table, [Fault(_repeats(identity), "a place is listed a second time", fix)], id_column, None)
        places = self._places(table.label, ids, {role: figures[role][keep] for role in OWN}, coordinates, known)
        return table, {int(k): places[counts == k] for k in np.unique(counts)} if by_count else {None: places}

    def _placed(self, table: Table, known: Places | None) -> tuple[Located | None, Addressed | None]:
        """Ids of the study's own places win over addresses, which are coarser."""
        given, sites = self.located(table), self.sites
        if not (sites.globe and self.keeps_coordinates) or (self.matrix is not None and sites.addressed is None):
            return given, None
        if given is not None and not self.settings.lat and (is_whole := np.isfinite(given.values).all(axis=0)).any():
            refuse_misreading(table, given, given.values[:, is_whole], sites.sites.coordinates)
        id_column = None if given else find_id(table, None, [])
        is_address = id_column is not None and id_column in address_columns(table, self.settings).values()
        if id_column and not (is_address and sites.addressed) and are_all_known(ids_of(table, id_column), sites, known):
            return None, None
        return with_addresses(table, given, self.settings, sites.home)

    def _in_towns(self) -> Places:
        from facloc.gazetteer.surroundings import towns_around

        settings, sites = self.settings, self.sites
        if self.matrix is not None or not sites.globe or sites.sites.coordinates is None:
            raise settings.error(
                "candidates", "towns needs sites with latitude and longitude or addresses, and no matrix."
            )
        size = settings.town_size or TOWN_SIZE
        towns = towns_around(sites.sites.coordinates, size, sites.addressed.countries if sites.addressed else ())
        if self.roads is not None:
            towns = towns.filter(self.roads.gaps(towns["lat", "lon"].to_numpy().T) <= self.roads.max_snap)
        if not len(towns):
            raise settings.error("candidates", f"no town around the sites has {size:,} people; lower town_size.")
        self.notes.append(f"The candidates are {counted(len(towns), 'town')} of at least {size:,} people.")
        figures = shared_figures(self.costs, self.rules)
        return Places.unlisted(
            towns["label"].to_numpy(), np.ascontiguousarray(towns["lat", "lon"].to_numpy().T), **figures
        )

    def _at_sites(self) -> Places:
        sites, table = self.sites.sites, self.sites.table
        figures, faults = self._figures(table, sites.ids, figure_columns(table, self.costs, hints=False))
        if faults:
            usable_rows(table, faults, None, None)
        places = self._places(table.label, sites.ids, figures, sites.coordinates, None)
        # The order lines of one customer are several sites, but one place to build.
        position = [] if sites.coordinates is None or self.matrix else list(sites.coordinates)
        repeats = _repeats([sites.ids, *position])
        return places[~repeats] if repeats.any() else places

    def located(self, table: Table) -> Located | None:
        present = set(table.names.values())
        named = {axis: name for axis in AXES if (name := getattr(self.settings, axis)) and plain_name(name) in present}
        located = locate(table, named if len(named) == 2 else {}, self.sites.globe)
        if located and self.keeps_coordinates and located.globe != self.sites.globe:
            theirs, ours = ("lat/lon", "x/y") if located.globe else ("x/y", "lat/lon")
            raise table.error(f"it has {theirs} but the sites have {ours}; give both the same kind of coordinates.")
        return located

    def _id_column(self, table: Table, located: Located | None, known: Places | None) -> str | None:
        column = find_id(table, None, list(located.columns.values()) if located else [], self.matrix is not None)
        if column is None and self.matrix is not None:
            raise table.error("with a distance matrix, facilities need an id column that matches it.")
        if column is None and located is None:
            raise no_coordinates(table, "Add them, or an id column")
        if column is not None and located is None:
            other_ids = [*(known.ids if known else []), *(self.matrix.facility_ids if self.matrix else [])]
            refuse_bare_list(table, column, self.sites, other_ids)
        return column

    def _figures(
        self, table: Table, ids: pl.Series, columns: dict[str, str], known: Places | None = None, is_built: bool = False
    ) -> tuple[dict[str, Floats], list[Fault]]:
        """A figure comes from the row, the known place of that id, the margin of the matrix, or the scenario."""
        defaults: dict[str, Floats | float] = {**shared_figures(self.costs, self.rules)}
        if self.matrix is not None and self.matrix.margins is not None:
            margins = self.matrix.margins
            own = own_figures(margins, figure_columns(margins, self.costs), defaults)[0]
            # The default stands last, where the -1 of an unknown id finds it.
            at = [self.matrix.column_of.get(name, -1) for name in ids]
            defaults = {role: np.append(own[role], defaults[role])[at] for role in OWN}
        if is_built:
            closing = self.settings.closing_cost
            defaults |= {"plant_cost": np.nan, "closing_cost": np.nan if closing is None else closing}
        if known:
            position_of = dict(zip(known.ids, range(len(known)), strict=True))
            found = np.array([position_of.get(name, -1) for name in ids])
            defaults = {role: np.where(found < 0, defaults[role], getattr(known, role)[found]) for role in OWN}
        figures, faults = own_figures(table, columns, defaults)
        if (np.isfinite(figures["capacity"]) & (figures["capacity"] != self.rules.capacity)).any():
            self.sites.require_demand("a facility's own capacity")
        return figures, faults

    def _places(
        self, label: str, ids: pl.Series, figures: dict[str, Floats], coordinates: Floats | None, known: Places | None
    ) -> Places:
        places = Places.unlisted(ids.to_numpy(), coordinates, **figures)
        if self.matrix is None:
            return places
        return replace(places, matrix_row=self._matrix_rows(self.matrix, ids.to_list(), label, known))

    def _matrix_rows(self, matrix: Matrix, ids: list[str], label: str, known: Places | None) -> Ints:
        missing = [name for name in ids if name not in matrix.column_of]
        # A cut-off matrix omits a facility that reaches no site. A plan may name one only if it is a known one.
        strangers = [name for name in missing if not matrix.is_cut_off or (known is not None and name not in known.ids)]
        if strangers:
            raise matrix.lacks(strangers, label)
        if pair := misspelt_pair(missing, set(matrix.facility_ids) - set(ids)):
            raise InputError(f"{label}: {quoted(pair[0])} is {quoted(pair[1])} in {matrix.label}. Make the ids match.")
        if missing and known is None:
            self.notes.append(f"{matrix.label} has no route to {listing(list(map(quoted, missing)))} of {label}.")
        return np.array([matrix.column_of.get(name, UNLISTED) for name in ids])

    def _account_for_unused(self, table: Table, is_built: bool) -> None:
        located = self.located(table)
        used = {*figure_columns(table, self.costs, is_built).values(), *(located.columns.values() if located else [])}
        expected = _known_names(OWN) | _NO_BEARING
        unused = [c for c, name in table.names.items() if c not in used and name not in expected]
        unused = [column for column in unused if table.is_numeric(column) and not is_identifier(column)]
        if self.costs.transport_rate is not None or self.costs.budget < np.inf:
            refuse_unused_money(table, unused)
        if unused:
            self.notes.append(
                f"In {table.label}, {listing([quoted(shown(column)) for column in unused])} had no part in the "
                f"answer. A facility's own figures go in columns called {listing(OWN)}."
            )


def _known_names(figures: Sequence[str]) -> set[str]:
    """The headers for a facility's id and position, and for these figures."""
    return {name for role in (*AXES, *ADDRESS_PARTS, "id", *figures) for name in ROLES[role].names}


def _split_ids(items: list[Any], known: Places | None, sites: SiteTable, matrix: Matrix | None) -> list[Any]:
    """'Reno,Boise' is two ids, unless a place has that very name. 'Reno, NV' is one town."""
    names = {*(known.ids if known else ()), *(matrix.facility_ids if matrix else ())}

    def is_id(name: str) -> bool:
        return name in names or name in sites.sites.ids

    def parts(item: Any) -> list[Any]:
        if not isinstance(item, str) or "," not in item or is_id(item):
            return [item]
        ids = [part.strip() for part in item.split(",")]
        return [item] if sites.globe and not all(map(is_id, ids)) and is_town_with_region(item) else ids

    return [part for item in items for part in parts(item)]


def _repeats(identity: list[pl.Series | Floats]) -> Mask:
    """Which rows equal an earlier one in all of these columns."""
    frame = pl.DataFrame({str(index): column for index, column in enumerate(identity)})
    return ~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
