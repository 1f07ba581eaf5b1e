"""The one schema behind scenario keys, command-line flags and library keywords."""

import re
from collections.abc import Callable, Mapping
from dataclasses import Field, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from facloc import values
from facloc.errors import InputError, inert, quoted, suggestion
from facloc.model.objectives import OBJECTIVES
from facloc.records import record
from facloc.solvers.effort import EFFORTS
from facloc.values import Measure, Percent, Server

_DECLINABLE = ("demand", "postcode", "city", "region")  # For these, none says to use no column.
TOWN_SIZE = 25_000
MAX_SNAP_KM = 2.0
_UNSET = ("none", "null", "~")


def _key(parse: Callable[[Any], Any], group: str, shape: str, meaning: str, default: Any = None) -> Any:
    return field(default=default, metadata={"parse": parse, "group": group, "shape": shape, "help": meaning})


@record
class Origin:
    """Where a setting was given: as a flag or keyword called `name`, or on a `line` of a scenario `file`."""

    name: str
    file: str | None = None
    line: int | None = None

    @property
    def in_scenario(self) -> bool:
        return self.file is not None

    @property
    def prefix(self) -> str:
        return f"{self.file}, line {self.line}: " if self.in_scenario else ""

    def __str__(self) -> str:
        return self.prefix + inert(self.name)


@record
class Given:
    """A raw value, and where the user gave it."""

    value: Any
    origin: Origin


@record
class Schema:
    """The keys that every command has."""

    origins: Mapping[str, Origin] = field(default_factory=dict, compare=False, repr=False)

    k: tuple[int, ...] | Literal["auto"] | None = _key(
        values.counts, "Study", "K...", "Counts to compare: 3 4, 3,4, 2-10 or auto."
    )
    seed: int = _key(values.whole(0, 2**53), "Search", "N", "Random seed.", 0)
    effort: str = _key(
        values.one_of(*EFFORTS), "Search", "|".join(EFFORTS), "How hard to search and to prove.", "normal"
    )
    id: str | None = _key(values.text, "Reading", "COLUMN", "The column that names each row.")
    sheet: str | None = _key(
        values.text, "Reading", "NAME", "The worksheet, by name or number. Any input takes FILE#SHEET."
    )
    encoding: str | None = _key(values.encoding, "Reading", "NAME", "Text encoding, if it is detected wrongly.")
    decimal: str | None = _key(
        values.decimal_mark, "Reading", "point|comma", "The decimal mark, where 1,250 is ambiguous."
    )
    skip_invalid: bool = _key(values.flag, "Reading", "", "Leave out unusable rows, and say how many.", False)

    @classmethod
    def specs(cls) -> dict[str, Field[Any]]:
        return {key.name: key for key in fields(cls) if key.metadata}

    @classmethod
    def parse(cls, given: Mapping[str, Given]) -> Self:
        keys, parsed, origins = cls.specs(), {}, {}
        for name, entry in given.items():
            if name not in keys:
                hint = suggestion(name, keys) or " See facloc solve --help for the keys."
                raise InputError(f"{entry.origin.prefix}unknown key {quoted(name)}.{hint}")
            only = entry.value[0] if isinstance(entry.value, tuple) and len(entry.value) == 1 else entry.value
            word = only.strip().lower() if isinstance(only, str) else None
            if entry.value is None or (word in _UNSET and not (word == "none" and name in _DECLINABLE)):
                continue
            try:
                if word == "":
                    raise ValueError("has no value; give one, or remove it")
                parsed[name], origins[name] = keys[name].metadata["parse"](entry.value), entry.origin
            except ValueError as error:
                raise InputError(f"{entry.origin}: {error}") from None
        return cls(origins=origins, **parsed)

    def origin(self, key: str) -> Origin:
        return self.origins.get(key, Origin(key))

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.origin(key)}: {problem}")

    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON values. Files go by their names, so that results are the same on any machine."""
        return {name: _plain(getattr(self, name)) for name in self.specs()}


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return value.name
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, list) and len(value) <= 1000 and all(isinstance(row, Mapping) for row in value):
        return [{str(key): str(cell) for key, cell in row.items()} for row in value]
    if isinstance(value, list) and len(value) <= 1000 and all(isinstance(name, str) for name in value):
        return value
    if isinstance(value, Percent | Measure | Server):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else "(data)"


def key_name(typed: str) -> str:
    return re.sub(r"[\s-]+", "_", typed.strip().lower())


def keywords(given: Mapping[str, Any]) -> dict[str, Given]:
    return {name: value if isinstance(value, Given) else Given(value, Origin(name)) for name, value in given.items()}


@record
class Settings(Schema):
    """A location study."""

    name: str | None = _key(values.text, "Study", "TEXT", "A label for the study.")
    sites: Any = _key(values.source, "Study", "FILE", "The table of sites.")
    objective: str | None = _key(
        values.one_of(*OBJECTIVES),
        "Study",
        "NAME",
        "kmeans, distance, worst or coverage. Default: distance with candidates, roads or a rate; else kmeans.",
    )
    units: str | None = _key(
        values.units, "Distances", "km|mi", "Units for lat/lon (default km); otherwise only a label."
    )
    circuity: float = _key(values.at_least(1), "Distances", "RATIO", "Road distance over straight distance.", 1.0)
    by: str | None = _key(values.text, "Study", "COLUMN", "Break the figures down by this column of the sites.")
    prove: bool = _key(values.flag, "Search", "", "Find a lower bound at any size.", False)

    x: str | None = _key(values.text, "Reading", "COLUMN", "The x column.")
    y: str | None = _key(values.text, "Reading", "COLUMN", "The y column.")
    lat: str | None = _key(values.text, "Reading", "COLUMN", "The latitude column.")
    lon: str | None = _key(values.text, "Reading", "COLUMN", "The longitude column.")
    postcode: str | None = _key(values.text, "Reading", "COLUMN", "The postcode column, for rows without coordinates.")
    city: str | None = _key(values.text, "Reading", "COLUMN", "The column of towns, likewise.")
    region: str | None = _key(values.text, "Reading", "COLUMN", "The column of states or provinces.")
    country: str | None = _key(values.text, "Reading", "COLUMN|NAME", "The column of countries, or the one country.")
    demand: str | None = _key(values.text, "Reading", "COLUMN", "The demand column; none weighs every site 1.")
    matrix_site: str | None = _key(values.text, "Reading", "COLUMN", "In a long matrix, the column of site ids.")
    matrix_facility: str | None = _key(
        values.text, "Reading", "COLUMN", "In a long matrix, the column of facility ids."
    )
    matrix_distance: str | None = _key(values.text, "Reading", "COLUMN", "In a long matrix, the column of distances.")
    matrix_rows: str | None = _key(
        values.one_of("sites", "facilities"),
        "Reading",
        "KIND",
        "Whether a matrix's rows are sites or facilities. Default: sites.",
    )

    existing: Any = _key(values.file_or_ids, "Network", "FILE|PLACE", "Today's facilities. k counts those that stay.")
    must_open: Any = _key(values.file_or_ids, "Network", "FILE|PLACE", "New facilities that are built in any case.")
    served_by: str | None = _key(values.text, "Network", "COLUMN", "The sites' column that names today's facility.")
    sources: Any = _key(
        values.file_or_ids, "Network", "FILE|PLACE", "Where the goods come from, each with a share or none."
    )
    candidates: Any = _key(
        values.places, "Network", "FILE", "Build only at the places in this file, or at: sites, towns."
    )
    town_size: int | None = _key(
        values.whole(1, 10**8), "Network", "PEOPLE", f"The smallest of the towns. Default: {TOWN_SIZE:,}."
    )
    distances: Any = _key(values.source, "Distances", "FILE", "Your own distance matrix, wide or long.")
    roads: Path | Server | None = _key(
        values.file_or_server, "Distances", "FILE|URL", "Go by road: an .osm.pbf extract, or your own OSRM server."
    )
    max_snap: float | Measure | None = _key(
        values.length,
        "Distances",
        "DISTANCE",
        f"The farthest a place may be from a road. Default: {MAX_SNAP_KM:g} km.",
    )
    speed: float | Measure | None = _key(
        values.speed, "Distances", "SPEED", "Without roads, the speed for drive times."
    )
    capacity: float | Percent | None = _key(
        values.amount_or_share,
        "Constraints",
        "AMOUNT",
        "Most demand a facility serves: 500, or 20% of the total.",
    )
    split: bool = _key(values.flag, "Constraints", "", "Let several facilities share a site.", False)
    max_distance: float | Measure | None = _key(
        values.length_or_time, "Constraints", "LIMIT", "No site may be farther than this: 400, or 8h."
    )
    service_distance: float | Measure | None = _key(
        values.length_or_time, "Constraints", "LIMIT", "Report the share of demand within this: 50, or 45min."
    )
    service_share: float | None = _key(
        values.share, "Constraints", "SHARE", "Require this share within the service distance."
    )

    plant_cost: float = _key(values.at_least(0), "Money", "AMOUNT", "One-off cost of each new facility.", 0.0)
    overhead: float = _key(values.at_least(0), "Money", "AMOUNT", "Yearly cost of each open facility.", 0.0)
    transport_rate: float | None = _key(
        values.positive, "Money", "AMOUNT", "Cost per unit of demand, unit of distance and trip."
    )
    min_charge: float = _key(values.at_least(0), "Money", "AMOUNT", "The least that one trip to a site costs.", 0.0)
    inbound_rate: float | None = _key(values.at_least(0), "Money", "AMOUNT", "Rate from source to facility.")
    handling_cost: float = _key(values.at_least(0), "Money", "AMOUNT", "Cost per unit through a facility.", 0.0)
    inventory_cost: float = _key(
        values.at_least(0),
        "Money",
        "AMOUNT",
        "Yearly inventory cost with one facility; k cost sqrt(k) times that.",
        0.0,
    )
    closing_cost: float | None = _key(values.number, "Money", "AMOUNT", "Let existing facilities close, at this cost.")
    trips_per_year: float = _key(values.positive, "Money", "N", "Trips a year.", 1.0)
    years: int = _key(values.whole(1, 1000), "Money", "N", "The horizon.", 1)
    discount_rate: float = _key(values.rate, "Money", "RATE", "Yearly discount rate, such as 8%.", 0.0)
    budget: float | None = _key(values.at_least(0), "Money", "AMOUNT", "Cash for building.")
    loan_rate: float | None = _key(values.rate, "Money", "RATE", "Interest on a loan for what exceeds the budget.")
    currency: str | None = _key(values.text, "Money", "TEXT", "A label for money.")

    def candidates_are(self, kind: str) -> bool:
        return isinstance(self.candidates, str) and self.candidates == kind


@record
class ClusterSettings(Schema):
    """A segmentation of a numeric table."""

    columns: tuple[str, ...] | None = _key(
        values.names, "Study", "A,B", "The columns to use. The default is the numeric ones that are not ids."
    )
    scale: bool = _key(values.flag, "Study", "", "Standardise each column first.", False)
    outliers: float = _key(values.share, "Study", "SHARE", "Set this share of the most atypical rows aside.", 0.0)
    kernel: str | None = _key(
        values.one_of("rbf"), "Study", "rbf", "Separate shapes that are not round, such as rings."
    )
    width: float | None = _key(
        values.positive, "Study", "DISTANCE", "The kernel's width. The default follows the rows' spacing."
    )
