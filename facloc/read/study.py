"""From settings to a stated problem. A setting that could have no effect is refused here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from facloc import values
from facloc.errors import InputError, counted, quoted
from facloc.model.costs import Costs
from facloc.model.distances import DistanceMatrix, Distances, StraightLines
from facloc.model.objectives import DISTANCE, KMEANS, OBJECTIVES
from facloc.model.places import Places, PlaceStatus
from facloc.model.problem import Problem, Rules, places_at
from facloc.read.files import STDIN, file_of
from facloc.read.meanings.facilities import PlaceReader
from facloc.read.meanings.matrix import read_matrix
from facloc.read.meanings.sites import read_sites
from facloc.settings import Settings, keywords
from facloc.spatial.geometry import EARTH_RADIUS, Geometry, Plane, Sphere
from facloc.values import Percent

_NEEDS = {
    "service_share": "service_distance",
    "loan_rate": "budget",
    "matrix_site": "distances",
    "matrix_facility": "distances",
    "matrix_distance": "distances",
    "matrix_rows": "distances",
}


@dataclass(frozen=True)
class Study:
    problem: Problem
    settings: Settings
    reader: PlaceReader
    notes: list[str]

    @property
    def columns(self) -> dict[str, str | None]:
        """The columns used, by role, and how a matrix was read."""
        matrix = self.reader.matrix
        if matrix is None:
            return self.reader.sites.columns
        size = counted(len(matrix.facility_ids), "facility", "facilities")
        return self.reader.sites.columns | {"distances": f"a {matrix.form} matrix of {size}"}


def gather_settings(sites: Any, scenario: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> Settings:
    """The scenario's settings, overridden by the others."""
    merged = {}
    if scenario is not None:
        from facloc.read.scenario import read_scenario

        merged = read_scenario(values.source(scenario))
    settings = Settings.parse(merged | keywords({**given, **({} if sites is None else {"sites": sites})}))
    if [*map(file_of, input_paths(settings)), scenario and Path(scenario)].count(STDIN) > 1:
        raise InputError("only one input can come from standard input ('-'); save the others as files.")
    return settings


def input_paths(settings: Settings) -> list[Path]:
    sources = (settings.sites, settings.existing, settings.candidates, settings.distances)
    return [source for source in sources if isinstance(source, Path)]


def read_study(settings: Settings) -> Study:
    _check_combination(settings)
    site_table = read_sites(settings)
    sites = site_table.sites
    capacity = settings.capacity
    if settings.transport_rate is not None or isinstance(capacity, float):
        site_table.require_demand("a capacity" if settings.transport_rate is None else "pricing transport")
    rules = Rules(
        capacity.fraction * sites.total_demand if isinstance(capacity, Percent) else capacity or np.inf,
        settings.split,
        settings.max_distance or np.inf,
        settings.service_distance or np.inf,
        settings.service_share or 0.0,
        routes_optional=settings.objective == "coverage",
    )
    costs = Costs(
        settings.plant_cost,
        settings.overhead,
        settings.transport_rate,
        settings.trips_per_year,
        settings.years,
        settings.discount_rate,
        np.inf if settings.budget is None else settings.budget,
        settings.loan_rate,
    )
    matrix = None if settings.distances is None else read_matrix(settings, site_table)
    if matrix is not None and isinstance(settings.candidates, str):
        matrix = matrix.with_sites_as_facilities(sites.ids)
    reader = PlaceReader(settings, site_table, matrix, costs, rules)
    places, anywhere = _listed_places(settings, reader), settings.candidates is None and matrix is None
    by_distance = not anywhere or costs.transport_rate is not None
    objective = OBJECTIVES[settings.objective] if settings.objective else DISTANCE if by_distance else KMEANS
    geometry, units = _geometry(settings, site_table.globe)
    distances: Distances
    if matrix is None:
        assert sites.coordinates is not None
        distances = StraightLines(geometry, sites.coordinates, sites.demand)
    else:
        distances, units = DistanceMatrix(matrix.distances), units or matrix.units
    problem = Problem(sites, geometry, distances, objective, places, anywhere, rules, costs, units)
    if settings.split and not problem.capacitated:
        raise settings.error("split", "has no effect without a capacity; add one, or remove split.")
    notes = [*site_table.notes, *(matrix.notes if matrix else ()), *reader.notes]
    if problem.has_own_costs and not problem.minimises_total_cost:
        notes.append(
            "Candidates' own costs are reported, but steer the choice only with transport_rate and objective distance."
        )
    return Study(problem, settings, reader, notes)


def _check_combination(settings: Settings) -> None:
    for key, needed in _NEEDS.items():
        if getattr(settings, key) is not None and getattr(settings, needed) is None:
            raise settings.error(key, f"has no meaning without {needed}; set that too, or remove it.")
    if settings.objective == "coverage" and settings.service_distance is None:
        raise settings.error("objective", "coverage needs a service_distance to cover demand within; set one.")
    if settings.distances is not None and settings.circuity != 1:
        raise settings.error("circuity", "applies to straight lines, not to your own distances; remove it.")


def _geometry(settings: Settings, globe: bool) -> tuple[Geometry, str | None]:
    if not globe:
        return Plane(settings.circuity), settings.units
    if settings.distances is not None:
        return Sphere(), settings.units
    units = settings.units or "km"
    if units not in EARTH_RADIUS:
        raise settings.error("units", f"{quoted(units)} is not known for latitude and longitude; use km or mi.")
    return Sphere(EARTH_RADIUS[units] * settings.circuity), units


def _listed_places(settings: Settings, reader: PlaceReader) -> Places:
    """The existing facilities, then the candidates that are not among them, numbered."""
    places = places_at(np.empty((2, 0)), reader.costs, reader.rules)
    if settings.existing is not None and not (isinstance(settings.existing, list) and not settings.existing):
        places = reader.one_group(settings.existing, "existing", "E").with_status(PlaceStatus.KEPT)
        places = replace(places, plant_cost=np.zeros(len(places)))
    if (candidates := reader.candidates()) is not None:
        places += _not_among(candidates, places, reader.matrix is not None)
    return replace(places, index=np.arange(len(places)))


def _not_among(places: Places, others: Places, by_id_alone: bool) -> Places:
    is_among = np.zeros(len(places), bool)
    for index, name in enumerate(others.ids):
        same = places.ids == name
        if not by_id_alone and places.coordinates is not None and others.coordinates is not None:
            same &= (places.coordinates == others.coordinates[:, index, None]).all(axis=0)
        is_among |= same
    return places[~is_among] if is_among.any() else places
