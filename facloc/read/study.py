"""From settings to a stated problem. A setting that could have no effect is refused here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facloc import values
from facloc.arrays import Ints
from facloc.errors import InputError, counted, quoted
from facloc.model.costs import Costs
from facloc.model.distances import DistanceMatrix, Distances, StraightLines
from facloc.model.objectives import DISTANCE, KMEANS, OBJECTIVES
from facloc.model.problem import Problem, Rules
from facloc.parallel.runner import Progress
from facloc.read.files import STDIN, file_of
from facloc.read.limits import Limits
from facloc.read.meanings.facilities import PlaceReader
from facloc.read.meanings.goods_sources import NO_COORDINATES, read_sources, with_geometry_of_sources
from facloc.read.meanings.network import is_given, read_places
from facloc.read.meanings.site_columns import Grouping, flows_today, grouping
from facloc.read.meanings.sites import SiteTable, read_sites
from facloc.records import record
from facloc.settings import Settings, keywords
from facloc.spatial.geometry import EARTH_RADIUS, Geometry, Plane, Sphere
from facloc.values import Percent

if TYPE_CHECKING:
    from facloc.read.meanings.matrix import Matrix
    from facloc.read.roads import Roads
    from facloc.roads.router import Router

_NEEDS = {
    "service_share": "service_distance",
    "loan_rate": "budget",
    "max_snap": "roads",
    "inbound_rate": "sources",
    "closing_cost": "existing",
    "served_by": "existing",
    "matrix_site": "distances",
    "matrix_facility": "distances",
    "matrix_distance": "distances",
    "matrix_rows": "distances",
}


@record
class Study:
    problem: Problem
    settings: Settings
    reader: PlaceReader
    notes: list[str]
    flows_today: Ints | None  # Each site's facility among the existing ones, or -1 for its cheapest.
    grouping: Grouping | None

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
    sources = (
        settings.sites,
        settings.existing,
        settings.candidates,
        settings.distances,
        settings.sources,
        settings.must_open,
        settings.roads,
    )
    return [source for source in sources if isinstance(source, Path)]


def read_study(settings: Settings, progress: Progress | None = None, router: Router | None = None) -> Study:
    """`router` is one that is already open on the study's roads."""
    check_combination(settings)
    roads = None if settings.roads is None else _opened_roads(settings, progress, router)
    site_table = read_sites(settings, roads)
    sites, costs = site_table.sites, _costs(settings, site_table)
    matrix = None if settings.distances is None else _matrix(settings, site_table)
    limits = Limits(settings, site_table.globe, settings.units or (matrix.units if matrix else None))
    rules = _rules(settings, site_table, limits)
    has_sources = is_given(settings.sources)
    reader = PlaceReader(settings, site_table, matrix, costs, rules, sites.coordinates is not None, roads)
    if has_sources and sites.coordinates is None:
        reader = with_geometry_of_sources(reader)
    places, anywhere = read_places(reader), settings.candidates is None and matrix is None
    if has_sources and places.coordinates is None:
        raise settings.error("sources", f"the matrix's facilities have no coordinates. {NO_COORDINATES}")
    by_distance = not anywhere or roads is not None or costs.transport_rate is not None
    objective = OBJECTIVES[settings.objective] if settings.objective else DISTANCE if by_distance else KMEANS
    geometry, units = _geometry(settings, reader.sites.globe)
    distances: Distances
    if matrix is None:
        assert sites.coordinates is not None
        distances = StraightLines(geometry, sites.coordinates, sites.demand, sites.tariff)
    else:
        distances, units = DistanceMatrix(matrix.distances), units or matrix.units
    sources = read_sources(reader) if has_sources else None
    problem = Problem(
        sites, geometry, distances, objective, places, anywhere, rules, costs, units, sources, limits.speed
    )
    problem, road_notes = (problem, []) if roads is None else _by_road(problem, roads, settings)
    if settings.split and not problem.capacitated:
        raise settings.error("split", "has no effect without a capacity; add one, or remove split.")
    flows, flow_notes = _flows(problem, site_table)
    groups = grouping(site_table.table, site_table.named["by"]) if "by" in site_table.named else None
    notes = [*site_table.notes, *(matrix.notes if matrix else ()), *reader.notes, *road_notes, *flow_notes]
    return Study(problem, settings, reader, [*notes, *_cost_notes(problem)], flows, groups)


def _matrix(settings: Settings, site_table: SiteTable) -> Matrix:
    from facloc.read.meanings.matrix import read_matrix

    matrix = read_matrix(settings, site_table)
    return matrix.with_sites_as_facilities(site_table.sites.ids) if settings.candidates_are("sites") else matrix


def _opened_roads(settings: Settings, progress: Progress | None, router: Router | None) -> Roads:
    from facloc.read.roads import open_roads

    return open_roads(settings, progress, router)


def _by_road(problem: Problem, roads: Roads, settings: Settings) -> tuple[Problem, list[str]]:
    from facloc.read.roads import on_roads
    from facloc.read.shortlist import shortlisted

    problem, notes = shortlisted(problem, roads, settings) if problem.anywhere else on_roads(problem, roads)
    return problem, [roads.router.note, *notes]


def _rules(settings: Settings, site_table: SiteTable, limits: Limits) -> Rules:
    capacity = settings.capacity
    if isinstance(capacity, float):
        site_table.require_demand("a capacity")
    return Rules(
        capacity.fraction * site_table.sites.total_demand if isinstance(capacity, Percent) else capacity or np.inf,
        settings.split,
        limits.distance("max_distance"),
        limits.distance("service_distance"),
        settings.service_share or 0.0,
        routes_optional=settings.objective == "coverage",
        range_minutes=limits.minutes("max_distance"),
        service_minutes=limits.minutes("service_distance"),
    )


def _costs(settings: Settings, site_table: SiteTable) -> Costs:
    rate = settings.transport_rate
    if rate is None and site_table.rates is not None:
        # Every site has its own, so this only sets the solvers' unit.
        rate = float(np.average(site_table.rates, weights=site_table.sites.demand)) or 1.0
    if rate is not None:
        site_table.require_demand("pricing transport")
    elif key := next((key for key, is_set in _per_lane(settings).items() if is_set), None):
        raise settings.error(key, "has no meaning without transport_rate; set that too, or remove it.")
    return Costs(
        settings.plant_cost,
        settings.overhead,
        rate,
        settings.trips_per_year,
        settings.years,
        settings.discount_rate,
        np.inf if settings.budget is None else settings.budget,
        settings.loan_rate,
        settings.handling_cost,
        settings.min_charge,
        settings.inventory_cost,
    )


def _per_lane(settings: Settings) -> dict[str, float]:
    return {
        "sources": is_given(settings.sources),
        "min_charge": settings.min_charge,
        "handling_cost": settings.handling_cost,
    }


def _flows(problem: Problem, site_table: SiteTable) -> tuple[Ints | None, list[str]]:
    if "served_by" not in site_table.named:
        return None, []
    id_column = site_table.columns["id"]
    return flows_today(
        site_table.table,
        site_table.named["served_by"],
        id_column if id_column in site_table.table.names else None,
        problem.places.existing,
    )


def _cost_notes(problem: Problem) -> list[str]:
    notes = []
    if problem.costs.transport_rate is None and problem.places.handling_cost.any():
        notes.append("Handling costs are counted only with a transport_rate.")
    if problem.objective is not DISTANCE and problem.sources is not None:
        notes.append("The inbound cost is reported, but steers the choice only with objective distance.")
    if problem.has_own_costs and not problem.minimises_total_cost:
        whose = "Closing costs and facilities'" if len(problem.places.closable) else "Candidates'"
        notes.append(
            f"{whose} own costs are reported, but steer the choice only with transport_rate and objective distance."
        )
    if (
        problem.on_matrix
        and not problem.on_roads
        and problem.sources is not None
        and isinstance(problem.geometry, Sphere)
    ):
        units = problem.units if problem.units in EARTH_RADIUS else "km"
        notes.append(f"The way from the sources is not in the matrix, so it is measured in straight {units}.")
    return notes


def check_combination(settings: Settings) -> None:
    for key, needed in _NEEDS.items():
        if getattr(settings, key) is not None and not is_given(getattr(settings, needed)):
            raise settings.error(key, f"has no meaning without {needed}; set that too, or remove it.")
    if settings.town_size is not None and not settings.candidates_are("towns"):
        raise settings.error("town_size", "has no meaning without candidates: towns; set that too, or remove it.")
    if settings.objective == "coverage" and settings.service_distance is None:
        raise settings.error("objective", "coverage needs a service_distance to cover demand within; set one.")
    for key in ("distances", "speed", "circuity") if settings.roads is not None else ():
        if getattr(settings, key) != Settings.specs()[key].default:
            raise settings.error(key, "has no part where roads give the distances and times; remove one of the two.")
    if settings.distances is not None and settings.sources is None and settings.circuity != 1:
        raise settings.error("circuity", "applies to straight lines, not to your own distances; remove it.")


def _geometry(settings: Settings, globe: bool) -> tuple[Geometry, str | None]:
    if not globe:
        return Plane(settings.circuity), settings.units
    if settings.distances is not None:
        return Sphere(EARTH_RADIUS.get(settings.units or "", EARTH_RADIUS["km"]) * settings.circuity), settings.units
    units = settings.units or "km"
    if units not in EARTH_RADIUS:
        raise settings.error("units", f"{quoted(units)} is not known for latitude and longitude; use km or mi.")
    return Sphere(EARTH_RADIUS[units] * settings.circuity), units
